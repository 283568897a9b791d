"""These tests check the configurations that stand for the paper's method."""

from pathlib import Path

import pytest

from orchestrator.config.load import load_run_spec

NAMES = sorted(path.stem for path in (Path(__file__).parents[2] / "configs").glob("paper*.yaml"))


@pytest.mark.parametrize("name", NAMES)
def test_the_search_has_none_of_slas_additions(name):
    search = load_run_spec(name, ["task=count-primes"]).config.search
    assert (search.schedule, search.merge, search.lost_gains) == ("barrier", False, False)
