"""These functions store an experiment's runs, and read what each has spent and may still spend."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, exists, func, select

from orchestrator.store.content import insert_if_absent
from orchestrator.store.lease import find_run, live_owner, status_of
from orchestrator.store.schema import search as t
from orchestrator.store.schema.experiments import experiment_runs, experiments


@dataclass(frozen=True)
class StoredExperiment:
    """A row of `experiments`: what its runs start from, and what each may spend."""

    name: str
    basis: str
    checkpoint: int | None
    share_tokens: int | None
    share_usd: float | None

    @property
    def shares(self) -> dict[str, float]:
        """Return what a run with no limit of its own may spend, by unit."""
        shares = {"tokens": self.share_tokens, "usd": self.share_usd}
        return {unit: share for unit, share in shares.items() if share}


@dataclass(frozen=True)
class Member:
    """A row of `experiment_runs`: one repeat of one variant."""

    run: str
    experiment: str
    variant: str
    repeat: int
    settings: str


@dataclass(frozen=True)
class ExperimentSpend:
    """The status and spend of one run of an experiment, by unit: `tokens` and `usd`."""

    run: str
    variant: str
    repeat: int
    status: str  # waiting, running, paused or finished
    stop_reason: str | None
    stop_detail: str | None
    spent: dict[str, float]  # by the run itself, with its reservations
    room: dict[str, float]  # left under its own limits, for the units that have one
    priced: bool


def find_experiment(connection: Connection, name: str) -> StoredExperiment | None:
    row = connection.execute(select(experiments).where(experiments.c.name == name)).first()
    return StoredExperiment(*row) if row else None


def experiment_names(connection: Connection) -> list[str]:
    return list(connection.scalars(select(experiments.c.name).order_by(experiments.c.name)))


def members_of(connection: Connection, experiment: str) -> list[Member]:
    query = select(experiment_runs).where(experiment_runs.c.experiment == experiment)
    return [Member(*row) for row in connection.execute(query)]


def enrol(connection: Connection, experiment: StoredExperiment, members: Sequence[Member]) -> None:
    """Store an experiment and its members, leaving any that exist as they are."""
    connection.execute(insert_if_absent(connection, experiments), asdict(experiment))
    for member in members:
        connection.execute(insert_if_absent(connection, experiment_runs), asdict(member))


def spent_so_far(connection: Connection, name: str) -> dict[str, float]:
    run = find_run(connection, name)
    return {"tokens": run.tokens, "usd": run.usd}


def runs_of_variant(connection: Connection, variant: str) -> list[str]:
    query = select(t.runs.c.name).where(t.runs.c.variant == variant)
    return list(connection.scalars(query.order_by(t.runs.c.id)))


def spend_of_members(connection: Connection, experiment: str) -> list[ExperimentSpend]:
    """Return each run's spend, ordered by repeat and then by when the run was created."""
    of = experiment_runs.c
    query = select(experiment_runs).join(t.runs, t.runs.c.name == of.run)
    rows = connection.execute(
        query.where(of.experiment == experiment).order_by(of.repeat, t.runs.c.id)
    )
    return [_spend_of(connection, Member(*row)) for row in rows.all()]


def has_started(connection: Connection, name: str) -> bool:
    """Return whether the run itself has ever started, ignoring events that a fork inherited."""
    run, event = find_run(connection, name), t.events.c
    own = event.seq > (-1 if run.fork_seq is None else run.fork_seq)
    began = exists().where(event.run_id == run.id, event.kind == "running", own)
    return bool(connection.scalar(select(began)))


def _spend_of(connection: Connection, member: Member) -> ExperimentSpend:
    run, call = find_run(connection, member.run), t.calls.c
    own = call.seq > (-1 if run.fork_seq is None else run.fork_seq)
    sums = select(func.sum(call.tokens), func.sum(call.usd), func.count() - func.count(call.usd))
    tokens, usd, unpriced = connection.execute(sums.where(call.run_id == run.id, own)).one()
    latest = select(t.settings.c.config).where(t.settings.c.run_id == run.id)
    config = connection.execute(latest.order_by(t.settings.c.seq.desc()).limit(1)).scalar_one()
    limits, totals = json.loads(config)["budget"], {"tokens": run.tokens, "usd": run.usd}
    state = status_of(run)
    if live_owner(run):
        state = ("running", None, None)
    elif run.status not in ("running", "finished") and not has_started(connection, member.run):
        state = ("waiting", None, None)
    return ExperimentSpend(
        member.run,
        member.variant,
        member.repeat,
        *state,
        spent={"tokens": int(tokens or 0), "usd": usd or 0.0},
        room={unit: max(limits[unit] - totals[unit], 0) for unit in totals if unit in limits},
        priced=not unpriced,
    )
