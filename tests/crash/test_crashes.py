"""A short version of `python -m benchmarks.crashes`."""

import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from tests.crash.harness import run_to_the_end
from tests.crash.launcher import launcher

SEED, BUDGET, KILLS = 6, {"epochs": 2}, 4


@pytest.fixture(scope="module")
def launch():
    with launcher() as launch:
        yield launch


@pytest.fixture(scope="module")
def undisturbed(launch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    with tempfile.TemporaryDirectory() as name:
        (scratch := Path(name)).chmod(0o711)
        db = str(folder / "sla.db")
        return run_to_the_end(launch, folder, db, scratch, seed=SEED, budget=BUDGET)


def test_a_run_that_is_killed_again_and_again_ends_like_an_undisturbed_one(
    launch, undisturbed, tmp_path, db, scratch
):
    disturbance = {"pace": undisturbed.pace, "most_kills": KILLS}
    killed = run_to_the_end(launch, tmp_path, db, scratch, seed=SEED, budget=BUDGET, **disturbance)
    assert killed.kills
    assert len({trial.outcome for trial in killed.state.counted}) >= 3
    assert "kept" in {merge.outcome for merge in killed.state.offers}
    assert killed.state.lineage() == undisturbed.state.lineage()


def test_kills_do_not_stretch_a_token_budget(launch, undisturbed, tmp_path, scratch):
    # The budget buys about two epochs, and the kills come early, so that it cannot end before them.
    pace = replace(undisturbed.pace, epoch=undisturbed.pace.epoch / 2)
    disturbance, tokens = {"pace": pace, "most_kills": 2}, undisturbed.state.runs[0].tokens
    db, budget = str(tmp_path / "sla.db"), {"tokens": tokens}
    killed = run_to_the_end(launch, tmp_path, db, scratch, seed=SEED, budget=budget, **disturbance)
    assert killed.kills
    assert killed.state.runs[0].stop_reason == killed.state.reason_for("tokens", tokens)


def test_rolling_epochs_lose_nothing_either(launch, undisturbed, tmp_path, scratch):
    disturbance = {"pace": undisturbed.pace, "most_kills": 3, "schedule": "rolling"}
    db, budget = str(tmp_path / "sla.db"), {"trials": 14}
    killed = run_to_the_end(launch, tmp_path, db, scratch, seed=SEED, budget=budget, **disturbance)
    assert killed.kills
    assert len(killed.state.counted) == 14


def test_gains_in_long_trials_outlive_a_kill_and_their_scratch_folder(
    launch, tmp_path, db, scratch
):
    disturbance = {"most_kills": 1, "long": True}
    killed = run_to_the_end(
        launch, tmp_path, db, scratch, seed=1, budget={"trials": 3}, **disturbance
    )
    assert any("trial: after a checkpoint" in phases for phases in killed.kills)
