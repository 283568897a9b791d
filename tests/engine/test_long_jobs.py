"""The terminal says what is going on during the seed's measurement, duels and the verification."""

import io

import anyio
import pytest
from rich.console import Console
from structlog.testing import capture_logs

import orchestrator.api.run
from orchestrator.cli.live_progress import _panel
from orchestrator.engine import long_jobs
from orchestrator.engine.run import LiveProgress
from tests.engine.test_verify import judge, search  # noqa: F401

pytestmark = pytest.mark.slow


def test_the_panel_and_the_log_follow_long_measurements(project, judge, monkeypatch):  # noqa: F811
    progress, console = LiveProgress(), Console(file=io.StringIO(), width=200)
    monkeypatch.setattr(orchestrator.api.run, "LiveProgress", lambda: progress)
    monkeypatch.setattr(long_jobs, "FIRST_LINE_SECONDS", 0.001)

    async def look(value, **options):
        await anyio.sleep(0.005)
        console.print(_panel(progress))

    judge.before = look
    with capture_logs() as logs:
        search(project, [120], verify={"rounds": 6})
    for stage in [
        "measuring the seed: its first evaluation (0:00:",
        "repeat 6 of 6, for its noise",
        "duel: 1.1.1 against seed, round 1 of at most",
        ", so far +",
        "verifying against the seed: round 6 of 6",
    ]:
        assert stage in console.file.getvalue()
    logged = {line["on"].partition(":")[0] for line in logs if line["event"] == long_jobs.EVENT}
    assert logged >= {"measuring the seed", "duel", "verifying against the seed"}
    assert not progress.jobs.current
