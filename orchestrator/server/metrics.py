"""Exposes metrics to Prometheus. They are read from the database, so a restart resets none."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from orchestrator.store.database import Database
from orchestrator.store.lease import run_names
from orchestrator.store.queue import queue_entries
from orchestrator.store.read.status import RunInspector, RunStatus

_STATUSES = ("queued", "running", "paused", "finished")
# Gauges: a call's reservation is given back when it is settled, so even the spend can fall.
_RUN_GAUGES: dict[str, tuple[str, Callable[[RunStatus], float | None]]] = {
    "tokens": ("Tokens spent or reserved", lambda run: run.tokens),
    "budget_tokens": ("The token budget", lambda run: run.budget.get("tokens")),
    "usd": ("Dollars spent or reserved", lambda run: run.usd),
    "budget_usd": ("The dollar budget", lambda run: run.budget.get("usd")),
    "best_score": ("The best candidate's score", lambda run: run.best_score),
    "holdout_score": ("Its score on the holdout split", lambda run: run.holdout_score),
    "active_seconds": ("Time spent running", lambda run: run.active_seconds),
    "epochs": ("Epochs begun", lambda run: run.epochs),
    "open_trials": ("Trials that are running", lambda run: run.outcomes.get("running", 0)),
    "estimated_tokens": ("Tokens charged at a reservation", lambda run: run.estimated_tokens),
    "outage_seconds": ("How long it has waited for its provider", lambda run: _waited(run)),
}


class Metrics(Collector):
    """A collector of the queue's length and of each run's status, spend and score."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        database = self._database
        with database.reading() as connection:
            names, queued = run_names(connection), queue_entries(connection)
            runs = [RunInspector(connection, database.content, name).status() for name in names]
        unstarted = sum(entry.daemon is None for entry in queued)
        yield GaugeMetricFamily("sla_queue_waiting", "Runs that wait for a daemon", unstarted)
        statuses = GaugeMetricFamily("sla_run_status", "1 for its status", labels=["run", "status"])
        trials = CounterMetricFamily("sla_run_trials", "Ended trials", labels=["run", "outcome"])
        for run in runs:
            for status in _STATUSES:
                statuses.add_metric([run.run, status], run.status == status)
            for outcome, count in run.outcomes.items():
                if outcome not in ("running", "open"):
                    trials.add_metric([run.run, outcome], count)
        yield from (statuses, trials)
        for name, (meaning, value_of) in _RUN_GAUGES.items():
            gauge = GaugeMetricFamily(f"sla_run_{name}", meaning, labels=["run"])
            for run in runs:
                if (value := value_of(run)) is not None:
                    gauge.add_metric([run.run], value)
            yield gauge


def _waited(run: RunStatus) -> float:
    if run.outage_since is None:
        return 0
    return max((datetime.now(UTC) - datetime.fromisoformat(run.outage_since)).total_seconds(), 0)
