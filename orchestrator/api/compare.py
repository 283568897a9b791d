"""Compares runs, and writes the HTML report on them."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from evaluators.settings import InputError, suggestion
from orchestrator.analysis.comparison import Comparison, compare_records
from orchestrator.search.patch import patch
from orchestrator.store import experiments as experiment_store
from orchestrator.store.database import Database
from orchestrator.store.read.run import RunBrowser
from orchestrator.store.read.summary import read_record, run_summary

_LONGEST_DIFF = 100_000


def compare(
    runs: Sequence[str] = (),
    *,
    experiments: Sequence[str] = (),
    variants: Sequence[str] = (),
    at: Sequence[str | int] = (),
    target: float | None = None,
    each: bool = False,
    mix: bool = False,
    db: str | Path | None = None,
) -> Comparison:
    """Compare the named runs, and the started runs of the named experiments and variants.

    Each of `at` is tokens, such as `"5M"`, or a share of the budget, such as `"25%"`. Runs of one
    variant are grouped, unless `each`.
    """
    runs, experiments, variants = _as_list(runs), _as_list(experiments), _as_list(variants)
    at = [at] if isinstance(at, str) else at
    if not (runs or experiments or variants):
        raise InputError("name some runs, an --experiment or a --variant")
    with closing(Database(db)) as database, database.reading() as connection:
        found: list[str] = []
        for name in experiments:
            if not experiment_store.find_experiment(connection, name):
                known = experiment_store.experiment_names(connection)
                hint = suggestion(name, known) if known else "this database has none"
                raise InputError(f"there is no experiment named {name!r}; {hint}")
            found += [member.run for member in experiment_store.spend_of_members(connection, name)]
        for name in variants:
            if not (of_variant := experiment_store.runs_of_variant(connection, name)):
                raise InputError(f"no run is of a variant named {name!r}; v_runs lists them")
            found += of_variant
        waiting = {
            n for n in found if n not in runs and not experiment_store.has_started(connection, n)
        }
        names = [name for name in dict.fromkeys([*runs, *found]) if name not in waiting]
        records = [read_record(connection, database.content, name) for name in names]
    comparison = compare_records(records, at=at, target=target, by_variant=not each, mix=mix)
    left_out = [f"runs that have not started are left out: {len(waiting)}"] if waiting else []
    return replace(comparison, notes=[*comparison.notes, *left_out])


def report(
    runs: Sequence[str],
    file: str | Path,
    *,
    at: Sequence[str | int] = (),
    db: str | Path | None = None,
) -> None:
    """Write a self-contained HTML file of the curves, the winning lineage and its verification.

    Several runs are compared too, at the points in `at` as for `compare`.
    """
    from orchestrator.analysis.report import render  # plotly is slow to import

    names, target = list(dict.fromkeys(_as_list(runs))), Path(file)
    if not names:
        raise InputError("name a run to report on")
    with closing(Database(db)) as database, database.reading() as connection:
        if target.resolve() in database.files:
            raise InputError(f"{target} is the database; choose another file for the report")
        browsers = [RunBrowser(connection, database.content, name) for name in names]
        comparison = None
        if len(names) > 1 or at:
            records = [read_record(connection, database.content, name) for name in names]
            comparison = compare_records(records, at=[at] if isinstance(at, str) else at)
        summaries = [run_summary(browser) for browser in browsers]
        html = render(summaries, [_diff_from_seed(browser) for browser in browsers], comparison)
    try:
        target.write_text(html, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from None


def _as_list(names: Sequence[str]) -> Sequence[str]:
    """Wrap a single string in a list."""
    return [names] if isinstance(names, str) else names


def _diff_from_seed(browser: RunBrowser) -> str:
    """Return the patch from the seed to the best candidate, cut if it is too long."""
    ends = ("seed", browser.history.best().id)
    whole = patch(*(browser.report.tree(browser.report.summary(end)) for end in ends))
    if len(whole) <= _LONGEST_DIFF:
        return whole
    return f"{whole[:_LONGEST_DIFF]}\n\n(Cut here; `sla diff` prints all of it.)"
