"""Reads what a run's latest trials and plans have cost, for estimates of what a budget buys."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, Row, select

from orchestrator.store.content import BlobStore
from orchestrator.store.run.history import COUNTED
from orchestrator.store.run.rows import RowReader
from orchestrator.store.schema import search as t
from orchestrator.usage import Usage

_INVOCATIONS = 100  # the latest, since contexts grow and the code changes
RECENT_EVALUATIONS = 20
_RUNS_SEARCHED = 50
_SECTIONS = {"advisor": "advisor", "worker": "workers"}  # of the settings, by role


@dataclass(frozen=True)
class MeanSpend:
    """What one plan or one counted trial has taken on average, with the attempts that failed."""

    samples: int
    tokens: int
    call: Usage  # the mean call


@dataclass(frozen=True)
class PastSpend:
    """A run's recent spend, and how much of each limit it has used."""

    run: str
    means: Mapping[tuple[str, str, str], MeanSpend]  # by role, agent and model
    used: Mapping[str, float]  # by the limit's key in `budget`; empty if it is another run's
    evaluations: Sequence[tuple[int, float]] = ()  # as `SpendReader.evaluations` gives them


class SpendReader(RowReader):
    """Reads a run's `PastSpend`."""

    def past_spend(self) -> PastSpend:
        run = self._one(t.runs)
        used = {"tokens": run.tokens, "usd": run.usd, "trials": run.counted_trials}
        used["epochs"] = self._largest(t.epochs, "epoch")
        invocations = self._latest_invocations() if run.tokens else []
        means: dict[tuple[str, str, str], MeanSpend] = {}
        for role in _SECTIONS:
            agent, since = self._agent_of(role)
            own = [each for each in invocations if each.role == role and each.seq > since]
            means |= {(role, agent, model): mean for model, mean in self._means(own).items()}
        has_judge = self._find(t.spend, role="judge")  # or the search for one would read them all
        return PastSpend(run.name, means, used, self.evaluations() if has_judge else ())

    def evaluations(self) -> list[tuple[int, float]]:
        """Return the tokens and dollars of the latest evaluations' calls, the latest last."""
        latest = self._find(t.invocations, ("-seq",), RECENT_EVALUATIONS, role="judge")
        calls = [self._find(t.calls, invocation=each.seq) for each in reversed(latest)]
        known = [[call for call in own if not call.estimated] or own for own in calls if own]
        return [(sum(c.tokens for c in own), sum(c.usd or 0 for c in own)) for own in known]

    def _latest_invocations(self) -> list[Row[Any]]:
        of = t.invocations.c
        query = select(of.seq, of.role, of.epoch, of.trial).where(
            self._visible(t.invocations), of.role != "judge"
        )
        return list(self.connection.execute(query.order_by(of.seq.desc()).limit(_INVOCATIONS)))

    def _agent_of(self, role: str) -> tuple[str, int]:
        """Return a role's agent, and the seq from which it has had that one."""
        rows = self._find(t.settings, ("-seq",))
        agents = [_agent_in(json.loads(row.config), role) for row in rows]
        changes = (rows[n - 1].seq for n, agent in enumerate(agents) if agent != agents[0])
        return agents[0], next(changes, 0)

    def _means(self, invocations: list[Row[Any]]) -> dict[str, MeanSpend]:
        """Return each model's spend for a trial or, if these are the Advisor's, for an epoch."""
        ids = {each.trial for each in invocations} - {None}
        ended = [row for row in self._find_each(t.trials, "id", ids) if row.end_seq is not None]
        # A trial that the run's end cut short says too little, unless there is no other.
        whole = [row for row in ended if row.end_reason != "run_stopped"] or ended
        counts = {row.id: row.outcome in COUNTED for row in whole}
        usable = {i.seq: i for i in invocations if i.trial is None or i.trial in counts}
        calls, samples = defaultdict(list), defaultdict(set)
        for call in self._find_each(t.calls, "invocation", usable):
            invocation = usable[call.invocation]
            if call.tokens and call.settled_seq is not None:
                calls[call.model].append(call)
                if counts.get(invocation.trial, True):
                    samples[call.model].add(invocation.trial or invocation.epoch)
        return {model: _mean_of(calls[model], len(each)) for model, each in samples.items()}


def _agent_in(config: Mapping[str, Any], role: str) -> str:
    return str(config.get(_SECTIONS[role], {}).get("agent", "builtin"))


def _mean_of(calls: list[Row[Any]], samples: int) -> MeanSpend:
    parts = ("uncached", "cached", "cache_write", "output")
    totals = [sum(getattr(call, part) for call in calls) for part in parts]
    mean_call = Usage(*(-(-total // len(calls)) for total in totals))
    return MeanSpend(samples, round(sum(totals) / samples), mean_call)


def latest_spend_on(connection: Connection, content: BlobStore, task: str) -> PastSpend | None:
    """Return the spend of the latest run of a task in which a model has done a trial."""
    runs, settings = t.runs.c, t.settings.c
    latest = select(runs.id).where(runs.tokens > 0).order_by(runs.id.desc()).limit(_RUNS_SEARCHED)
    for run in connection.scalars(latest).all():
        configs = (
            select(settings.config).where(settings.run_id == run).order_by(settings.seq.desc())
        )
        if json.loads(connection.execute(configs.limit(1)).scalar_one())["task"] == task:
            past = SpendReader(connection, content, run).past_spend()
            if any(role == "worker" for role, _, _ in past.means):
                return replace(past, used={})
    return None
