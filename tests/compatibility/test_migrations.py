"""A released migration has run on users' databases, so an edit would never reach them."""

import pytest

from tests.compatibility import stored


@pytest.mark.parametrize("release", stored.RELEASES)
def test_a_released_migration_is_never_edited(release):
    released, current = stored.read(release, "migrations.json"), stored.migration_hashes()
    assert released
    for name, digest in released.items():
        assert current.get(name) == digest, f"{name} has changed; add a new revision instead"
