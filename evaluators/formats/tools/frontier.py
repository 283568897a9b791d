"""This format reads Frontier-CS's problems: a readme and an evaluator.py."""

import ast
from itertools import takewhile
from pathlib import Path

from pydantic import PositiveFloat

from evaluators.files.tree import File, Tree
from evaluators.formats.convert import ImportedTask
from evaluators.formats.source_folder import ForeignConfig, SourceFolder, parse_python, read_folder

JUDGE_PATHS: tuple[str, ...] = ("evaluator.py",)
_TIMEOUT = 1800.0
_ABOUT_APP = (
    "\n\nHere, /app means your working folder. There are no scripts for submitting: "
    "the solution file that you leave there is scored."
)
_RUNS_ANSWERS = "evaluators of the research track may run code that a solution returns"


class _Runtime(ForeignConfig):
    timeout_seconds: PositiveFloat | None = None


class _Config(ForeignConfig):
    runtime: _Runtime = _Runtime()


def recognises(folder: Path) -> bool:
    names = {path.name for path in folder.iterdir()}  # exactly: `README` is everyone's
    return {"readme", "evaluator.py"} <= names and not any(folder.glob("initial_program.*"))


def describe(source: SourceFolder) -> ImportedTask:
    config = source.settings(source.config(r"config\.yaml"), _Config)
    start = source.program(r"reference\.\w+")
    program = f"solution{Path(start).suffix if start else '.py'}"
    files, script = source.files, None
    if "evaluate.sh" in files and not _takes_a_path(source):
        files, script = _with_common_folders(source)
    workspace = source.files.under("harbor/app")
    return ImportedTask(
        "frontier",
        {"program": program, "script": script},
        source.text("readme") + (_ABOUT_APP if workspace else ""),
        Tree({**workspace, program: source.files[start] if start else File(b"")}),
        files,
        config.runtime.timeout_seconds or _TIMEOUT,
        "score",
        obstacle=_RUNS_ANSWERS if script else None,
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
