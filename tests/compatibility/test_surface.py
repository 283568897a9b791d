"""The public surface may only grow from that of each release."""

import pytest

from tests.compatibility import stored
from tests.compatibility.comparison import breaks
from tests.compatibility.json_output import COMMANDS, commands_with_json
from tests.compatibility.surface import PARTS


@pytest.mark.parametrize("part", PARTS)
def test_the_surface_has_only_grown(part, project):
    current = PARTS[part](project)
    for release in stored.RELEASES:
        promised = stored.read(release, f"surface/{part}.json")
        assert promised["members"]
        broken = list(breaks(promised, current, [part]))
        assert not broken, "\n".join([f"broken promises of release {release}:", *broken])


def test_every_command_with_json_is_described():
    lacking = [
        command
        for command in commands_with_json()
        if not any(f"{line} ".startswith(f"{command} ") for line in COMMANDS)
    ]
    assert not lacking, f"add a line to COMMANDS in json_output.py for each of {lacking}"
