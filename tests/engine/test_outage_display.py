"""An outage that the gateway waits out is shown, for as long as a live run waits."""

import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import anyio
import pytest
from prometheus_client import generate_latest
from rich.console import Console
from sqlalchemy import update
from structlog.testing import capture_logs
from typer.testing import CliRunner

import orchestrator
from orchestrator.api.run import resume_with_progress
from orchestrator.cli import app
from orchestrator.cli.live_progress import _panel
from orchestrator.engine import outage_display
from orchestrator.engine.run import LiveProgress
from orchestrator.gateway import Outage
from orchestrator.server.metrics import Metrics
from orchestrator.server.notifications import Notifier
from orchestrator.store.database import Database
from orchestrator.store.lease import Owner, take_lease
from orchestrator.store.schema.search import runs
from tests.support.projects import fenced, wait_until
from tests.support.provider import Reply, ScriptedProvider

SHOWN = "SELECT outage_cause, outage_since FROM v_runs WHERE outage_cause IS NOT NULL"


def sla(project, *words):
    return CliRunner().invoke(app, [*words, "--db", project.db]).stdout


def test_an_outage_is_shown_everywhere_until_it_ends(project, monkeypatch):
    for name in ("SHOWN_AFTER", "EVENT_AFTER", "_POLL_SECONDS"):
        monkeypatch.setattr(outage_display, name, 0.02)
    seen, finish, progress = threading.Event(), threading.Event(), LiveProgress()
    told = project.folder / "told"

    def script(request):
        if len(provider.requests) == 2:
            return Reply("Overloaded [red]\x1b[2J", status=529)
        hold = {3: seen, 4: finish}.get(len(provider.requests))
        return Reply(fenced(0), hold=hold)

    def notify(kind):
        wait_until(lambda: kind in project.column("SELECT kind FROM v_events"))
        anyio.run(Notifier(database, None, f"cat >> {told}").tell)
        return json.loads(told.read_text().splitlines()[-1])

    with (
        ThreadPoolExecutor() as pool,
        ScriptedProvider(script) as provider,
        closing(Database(project.db, create=True)) as database,
        capture_logs() as logs,
    ):
        workers, budget = {"agent": "rewrite", "count": 1}, {"tokens": "1M", "trials": 3}
        config = project.configure(workers=workers, provider=provider, budget=budget)
        orchestrator.submit(config, name="r", db=project.db)
        running = pool.submit(resume_with_progress, progress, "r", db=project.db, overrides=())

        began = notify("outage")
        assert began["text"].startswith("r is waiting for its provider: since 20")
        status = json.loads(sla(project, "status", "r", "--json"))
        assert status["status"] == "running"
        assert datetime.fromisoformat(status["outage_since"]) <= datetime.now(UTC)
        [(cause, _)] = project.rows(SHOWN)
        assert "Overloaded" in cause == status["outage_cause"]
        assert cause in began["detail"]
        console = Console(file=io.StringIO(), width=300)
        console.print(_panel(progress))
        for text in (sla(project, "status", "r"), sla(project, "status"), console.file.getvalue()):
            assert "waiting for the provider since 20" in text
            assert "Overloaded [red]" in text
            assert "\x1b" not in text
        assert b'sla_run_outage_seconds{run="r"} 0.0\n' not in generate_latest(Metrics(database))

        seen.set()
        assert notify("outage-ended")["kind"] == "outage-ended"
        assert (project.rows(SHOWN), progress.outage) == ([], None)
        assert b'sla_run_outage_seconds{run="r"} 0.0\n' in generate_latest(Metrics(database))
        finish.set()
        assert running.result().status == "finished"
    lines = [line["event"] for line in logs]
    assert lines.count("waiting for the provider") == 1
    assert lines.count("no longer waiting for the provider") == 1


@pytest.mark.anyio
async def test_a_blip_writes_nothing_and_a_flapping_provider_brings_one_pair_of_events(monkeypatch):
    monkeypatch.setattr(outage_display, "_POLL_SECONDS", 0)
    rows, events = [], []

    async def write(change):
        kind = change.keywords.get("kind")
        (events if kind else rows).append(kind)

    run = SimpleNamespace(
        gateway=SimpleNamespace(outage=None),
        progress=LiveProgress(),
        control=SimpleNamespace(stop=None),
        store=SimpleNamespace(write=write),
    )

    async def outage_of(seconds):
        since = datetime.fromtimestamp(datetime.now(UTC).timestamp() - seconds, UTC)
        for run.gateway.outage in (Outage("529", since), None):
            for _ in range(10):
                await anyio.lowlevel.checkpoint()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(outage_display.show_outages, run)
        await outage_of(-60)  # it never gets old, however slow this machine is
        assert (rows, events) == ([], [])
        for _ in range(3):
            await outage_of(20)
        assert (len(rows), events) == (6, ["outage", "outage-ended"])
        await outage_of(200)
        assert events == ["outage", "outage-ended"] * 2
        tasks.cancel_scope.cancel()


def test_only_a_live_owner_is_shown_as_waiting(project_on_each_db):
    project = project_on_each_db
    config = project.configure(workers=project.agent("w", ""), budget={"trials": 1})
    orchestrator.submit(config, name="r", db=project.db)
    owner = Owner.this_process(project.scratch)

    def shown_after(**values):
        with database.writing() as connection:
            connection.execute(update(runs).values(values))
        with project.records() as records:
            return bool(records.status("r").outage_since), bool(project.rows(SHOWN))

    with closing(Database(project.db)) as database:
        take_lease(database, "r", owner)
        outage = {"outage_cause": "529", "outage_since": datetime.now(UTC)}
        assert shown_after(status="running", **outage) == (True, True)
        assert shown_after(status="paused") == (False, False)
        assert shown_after(status="running", heartbeat=0) == (False, False)
        take_lease(database, "r", owner)
        assert shown_after(status="running") == (False, False)
