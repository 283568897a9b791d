"""This format reads Frontier-CS's problems: a readme and an evaluator.py."""

import ast
import subprocess
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

import structlog
from pydantic import Field, PositiveFloat

from evaluators.files.tree import File, Tree
from evaluators.formats.convert import ImportedTask
from evaluators.formats.source_folder import ForeignConfig, SourceFolder, parse_python, read_folder

JUDGE_PATHS: tuple[str, ...] = ("evaluator.py",)
_TIMEOUT = 1800.0
_ABOUT_APP = (
    "\n\nHere, /app means your working folder. There are no scripts for submitting: "
    "the solution file that you leave there is scored."
)
_ABOUT_SOLVERS = (
    " Programs that you leave beside it are kept only if it scores better, so keep your solvers "
    "in `$SLA_TOOLBOX` too, if that is set."
)
_ABOUT_LEDGER = " Give add_solution.py the option `--ledger solution.json`."
# Structured-LWE's answer, in which each record solves one instance.
_LEDGER = {
    "file": "solution.json",
    "field": "solutions",
    "key": "instance_id",
    "accepted": "solved_ids",
}
_EMPTY_LEDGER = File(b'{"schema_version":1,"solutions":[]}\n')
_APT_PACKAGE = r"^[a-z0-9][\w.+:=~*-]*$"
_RUNS_ANSWERS = "evaluators of the research track may run code that a solution returns"
log = structlog.get_logger()


class _Runtime(ForeignConfig):
    timeout_seconds: PositiveFloat | None = None
    language: str | None = None
    pip_packages: tuple[str, ...] | None = None
    apt_packages: tuple[Annotated[str, Field(pattern=_APT_PACKAGE)], ...] | None = None


class _Config(ForeignConfig):
    runtime: _Runtime = _Runtime()


def recognises(folder: Path) -> bool:
    names = {path.name for path in folder.iterdir()}  # exactly: `README` is everyone's
    return {"readme", "evaluator.py"} <= names and not any(folder.glob("initial_program.*"))


def describe(source: SourceFolder) -> ImportedTask:
    config = source.settings(source.config(r"config\.yaml"), _Config)
    start = source.program(r"reference\.\w+")
    suffix = ".json" if config.runtime.language == "json" else ".py"
    program = f"solution{Path(start).suffix if start else suffix}"
    files, script = source.files, None
    if "evaluate.sh" in files and not _takes_a_path(source):
        files, script = _with_common_folders(source)
    workspace = source.files.under("harbor/app")
    statement = source.text("readme") + (_ABOUT_APP if workspace else "")
    answer = source.files[start] if start else workspace.get(program, File(b""))
    settings: dict[str, Any] = {}
    if program.endswith(".json"):
        statement += _ABOUT_SOLVERS
        settings = {"editable": ["*", "!/public/**"], "ignore": [f"/{program}.lock"]}
        if all(f'"{name}"' in statement for name in (_LEDGER["field"], _LEDGER["key"])):
            statement += _ABOUT_LEDGER * ("add_solution.py" in workspace)
            settings["unite"] = [_LEDGER]
            answer = answer if answer.content else _EMPTY_LEDGER
    _warn_of_missing(config.runtime.apt_packages or ())
    return ImportedTask(
        "frontier",
        {"program": program, "script": script},
        statement,
        Tree({**workspace, program: answer}),
        files,
        config.runtime.timeout_seconds or _TIMEOUT,
        "score",
        obstacle=_RUNS_ANSWERS if script else None,
        requirements=config.runtime.pip_packages or (),
        settings=settings,
    )


def _warn_of_missing(packages: tuple[str, ...]) -> None:
    """Name the system's packages that this machine lacks. Only root could install them."""
    listed = ""
    with suppress(OSError):
        query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}\\n"]
        listed = subprocess.run(query, capture_output=True, text=True).stdout if packages else ""
    installed = listed.splitlines()
    if missing := [name for name in packages if f"installed {name}" not in installed]:
        log.warning(
            "the problem lists system packages that this machine may lack; "
            f"install them with `sudo apt-get install {' '.join(missing)}`"
        )


def _takes_a_path(source: SourceFolder) -> bool:
    """Return whether `evaluate(solution_path)` returns a tuple, as in the 2.0 track."""
    return any(
        isinstance(node, ast.FunctionDef)
        and node.name == "evaluate"
        and len(node.args.args) == 1
        and "dict" not in (ast.unparse(node.returns) if node.returns else "")[:4].lower()
        for node in parse_python(source.files["evaluator.py"].content).body
    )


def _with_common_folders(source: SourceFolder) -> tuple[Tree, str]:
    """Return the problem's files with the `common` folders above it, and its script's path.

    The variants of a problem share code in those folders.
    """
    folder = source.folder
    above = list(takewhile(lambda parent: parent.name != "problems", folder.parents))
    if len(above) == len(folder.parents):
        above = []
    root = (above[-1] if above else folder).parent
    parts = {folder: source.files}
    parts |= {p / "common": read_folder(p / "common") for p in above if (p / "common").is_dir()}
    files = {
        str(part.relative_to(root) / path): file
        for part, tree in parts.items()
        for path, file in tree.items()
    }
    return Tree(files), str(folder.relative_to(root) / "evaluate.sh")
