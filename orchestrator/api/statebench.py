"""Exports, runs and reports on StateBench sweeps, for `sla statebench`."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from evaluators.statebench.case import Case
from orchestrator.concurrency import block_on
from orchestrator.errors import InputError
from orchestrator.gateway import Upstream
from orchestrator.statebench.config import read_sweep_config, stored_sweep_config
from orchestrator.statebench.report import SweepReport, build_report
from orchestrator.statebench.runner import run_sweep
from orchestrator.store.database import Database
from orchestrator.store.statebench import create_sweep, finished_cases, sweep_names, sweep_status

_LONGEST_NAME = 100
_NO_CASES = "no case falls in token_buckets; widen it, or the range of assignments"


def export_lines(source: str | Path | None, overrides: Sequence[str] = ()) -> Iterator[str]:
    """Return a sweep's cases as JSON Lines. Bad settings raise before the first line is read."""
    config = read_sweep_config(source, overrides)
    if next(config.recipes(), None) is None:
        raise InputError(_NO_CASES)
    return (json.dumps(Case(recipe).record()) + "\n" for recipe in config.recipes())


def run(
    source: str | Path | None,
    *,
    name: str | None = None,
    overrides: Sequence[str] = (),
    resume: bool = False,
    db: str | None = None,
) -> str:
    """Run a sweep until it ends or pauses, and return its name."""
    config = read_sweep_config(source, overrides)
    if name is None:
        name = Path(source).stem if source else "statebench"
    if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise InputError(f"--name: expected 1 to {_LONGEST_NAME} printable characters")
    model = config.priced_model()
    if model.api != "local":
        Upstream.from_config(model)  # a missing key must not use up the name
    if not (planned := sum(1 for _ in config.work())):
        raise InputError(_NO_CASES)
    with closing(Database(db, create=True)) as database:
        is_new = create_sweep(database, name, model.name, config.stored_form(), planned)
        if not (is_new or resume):
            raise InputError(
                f"a sweep named {name!r} exists; continue it with --resume, or give another --name"
            )
        block_on(lambda: run_sweep(database, name, lambda stored: config))
    return name


def resume(name: str, *, overrides: Sequence[str] = (), db: str | None = None) -> None:
    with closing(Database(db)) as database:
        block_on(lambda: run_sweep(database, name, lambda old: stored_sweep_config(old, overrides)))


def report(
    name: str | None = None,
    *,
    depth: str = "assignments",
    threshold: float = 0.5,
    db: str | None = None,
) -> SweepReport:
    """Return the report on the named sweep, or on the newest."""
    if depth not in ("assignments", "tokens"):
        raise InputError(f"--by: expected assignments or tokens, not {depth!r}")
    if not 0 < threshold <= 1:
        raise InputError("--threshold: expected a share above 0 and at most 1, such as 0.9")
    with closing(Database(db)) as database, database.reading() as connection:
        if name is None:
            if not (names := sweep_names(connection)):
                raise InputError("there is no sweep yet; `sla statebench run` starts one")
            name = names[-1]
        status = sweep_status(connection, name)
        return build_report(status, finished_cases(connection, name), depth, threshold)
