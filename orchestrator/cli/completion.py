"""Lists the names that a shell completes. Each function imports what it needs when it is called."""

import re
from collections.abc import Iterable

import typer


def run_names(context: typer.Context) -> list[str]:
    from orchestrator.store.database import peek_run_names

    # A shell would read anything else as its own syntax.
    names = peek_run_names(context.params.get("db"))
    return [name for name in names if re.fullmatch(r"\w[\w.@+-]*", name)]


def task_names(incomplete: str) -> list[str]:
    from evaluators.task import bundled_tasks

    return _unless_a_path(incomplete, bundled_tasks())


def config_names(incomplete: str) -> list[str]:
    from orchestrator.package_data import shipped_folder

    ready = sorted(file.stem for file in shipped_folder("configs").glob("*.yaml"))
    return _unless_a_path(incomplete, ready)


def _unless_a_path(incomplete: str, names: Iterable[str]) -> list[str]:
    """Return no names if a path starts with the word, since only then does a shell offer paths."""
    import glob

    return [] if glob.glob(f"{glob.escape(incomplete)}*") else list(names)
