"""This module converts another tool's task to the files of a task of our own.

The task's judge is a copy of `runtime/`. It follows the plan in private/plan.json, which says how
to call the tool's evaluator and whether that is sealed from the candidate.
"""

import base64
import json
import re
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import yaml

from evaluators.edit_rules import has_blocks
from evaluators.files.tree import File, Tree
from evaluators.formats.runtime.judge import CLOCK
from evaluators.formats.source_folder import SourceFolder, names_defined
from evaluators.judge.result import Evaluation
from evaluators.settings import Document
from evaluators.task import TASK_FILE, Task

PLAN = "private/plan.json"
_LIBRARY = "private/lib/"
_RUNTIME = Path(__file__).parent / "runtime"
_USUAL_PACKAGES = ("numpy", "scipy")
NO_STATEMENT = "Improve the program so that it scores better. Keep its interface as it is."
# The names under which the judge, the candidate's sandbox and evaluators find parts of the runtime.
_ALIASES = {
    "sla_host.py": "from sla_runtime.host import serve",
    "watched/sitecustomize.py": (
        "from sla_runtime import unshared, watch; unshared.start(); watch.start()"
    ),
    "openevolve/evaluation_result.py": "from sla_runtime.tools.openevolve import *",
    "skydiscover/evaluation/evaluation_result.py": "from sla_runtime.tools.openevolve import *",
    "shinka/core/__init__.py": "from sla_runtime.tools.shinka import *",
    "shinka/core/wrap_eval.py": "from sla_runtime.tools.shinka import *",
    "coral/grader/__init__.py": "from sla_runtime.tools.coral import *",
    "coral/grader/task_grader.py": "from sla_runtime.tools.coral import *",
    "coral/config.py": "from sla_runtime.tools.coral import *",
    "coral/types.py": "from sla_runtime.tools.coral import *",
    "sla_imported.py": "from sla_runtime.judge import evaluate",
}
Integrity = Literal["sealed", "shared"]


@dataclass(frozen=True)
class ImportedTask:
    """What a `ToolFormat` found in a folder: the seed, the evaluator and how to call it."""

    tool: str  # the module of `runtime.tools` that calls the evaluator
    call: dict[str, Any]  # its settings; `program` is the one editable file, if there is one
    statement: str | None
    seed: Tree
    evaluator: Tree  # the folder that the evaluator runs in
    timeout: float
    metric: str = "combined_score"
    direction: str = "maximize"
    obstacle: str | None = None  # why it cannot be sealed, if the folder's layout shows that
    requirements: tuple[str, ...] = ()  # that the folder declares
    settings: dict[str, Any] = field(default_factory=dict)  # in place of those of task.yaml


@dataclass(frozen=True)
class SealingDecision:
    """Whether an imported evaluator runs apart from the candidate (sealed) or with it (shared)."""

    integrity: Integrity
    cause: str | None = None  # why it is shared
    noisy: bool = False
    is_insisted: bool = False  # the user chose to seal it, untried
    is_final: bool = True  # else the seed has yet to decide


def package_task(imported: ImportedTask, source: SourceFolder) -> Tree:
    """Return the files of a task whose judge runs the imported evaluator."""
    seed, program = imported.seed, imported.call.get("program")
    candidate = [program] if program else list(seed)
    in_blocks = [path for path in candidate if has_blocks(seed[path])]
    rules = [f"The program to improve is `{program}`."] if program else []
    if in_blocks:
        rules += ["Change a file that has EVOLVE-BLOCK markers only between them, and keep them."]
    # The evaluator's copies of the seed's files are no secret, so must not be taken for a leak.
    shown = {file.digest for file in seed.values()}
    originals = {p: f for p, f in imported.evaluator.items() if f.digest in shown}
    obstacle = imported.obstacle
    if not is_sealable(program):
        obstacle = "the program is not Python, so the evaluator must run it itself"
    plan = {
        "tool": imported.tool,
        "call": imported.call,
        "candidate": {path: names_defined(seed[path].content) for path in candidate},
        "originals": {p: base64.b64encode(f.content).decode() for p, f in originals.items()},
        "obstacle": obstacle,
        "metric": source.options.metric,
    }
    settings = {
        "name": source.folder.name[:100],
        "description": f"{(imported.statement or NO_STATEMENT).strip()}\n\n{' '.join(rules)}",
        "metric": source.options.metric or imported.metric,
        "direction": imported.direction,
        "editable": [re.sub(r"([*?\[\\])", r"\\\1", f"/{program}")] if program else ["*"],
        "evolve_blocks": bool(in_blocks),
        "environment": {"requirements": [*imported.requirements, *_usual_packages(imported)]},
        "evaluator": {"python": "private/lib/sla_imported.py", "timeout": imported.timeout},
    }
    return Tree(
        {
            TASK_FILE: as_yaml(settings | imported.settings),
            PLAN: File(json.dumps(plan, indent=1).encode()),
            **{f"seed/{path}": file for path, file in seed.items()},
            **{f"private/task/{p}": f for p, f in imported.evaluator.items() if p not in originals},
            **{f"{_LIBRARY}{path}": file for path, file in _runtime_files().items()},
        }
    )


def is_sealable(program: str | None) -> bool:
    return program is None or program.endswith((".py", ".json"))


def as_yaml(settings: dict[str, Any]) -> File:
    return File(yaml.safe_dump(settings, sort_keys=False, allow_unicode=True).encode())


def plan_of(task: Task) -> dict[str, Any]:
    """Return the task's plan, which is empty unless its judge runs another tool's evaluator."""
    if PLAN not in task.files or "private/lib/sla_runtime/judge.py" not in task.files:
        return {}
    return dict(json.loads(task.files[PLAN].content))


def sealing_of(task: Task) -> SealingDecision | None:
    """Return the sealing decision in the task's plan, if it has a plan."""
    plan = plan_of(task)
    return SealingDecision(**plan["choice"]) if plan else None


def with_sealing(
    task: Task, choice: SealingDecision, *, probe: bool = False, patience: float | None = None
) -> Task:
    """Return the task with this sealing decision in its plan and its settings.

    With `probe`, the judge also returns the probe.json that `choose_sealing` reads. It gives up
    after `patience` seconds if they have mostly gone into forwarding calls.
    """
    plan = plan_of(task) | {"choice": asdict(choice), "probe": probe, "patience": patience}
    plan |= {"direction": task.spec.direction, "timeout": task.spec.evaluator.timeout}
    settings = Document.from_bytes(task.files[TASK_FILE].content, TASK_FILE).data
    settings["evaluator"]["integrity"] = choice.integrity
    if choice.noisy:
        settings["evaluator"].setdefault("noisy", True)
    changed = {TASK_FILE: as_yaml(settings), PLAN: File(json.dumps(plan, indent=1).encode())}
    chosen = Task.from_files(Tree({**task.files, **changed}), task.folder)
    return replace(chosen, fingerprint=task.fingerprint)


def with_judge_of(stored: Task, fresh: Task) -> Task:
    """Return `fresh` with the runtime and plan of `stored`, if the folder's judge is unchanged.

    Each release has a runtime of its own, and an upgrade alone must not give a run another judge.
    """
    old, new = plan_of(stored), plan_of(fresh)
    if not old or not new or any(new.get(key) != value for key, value in old.items()):
        return fresh
    files = {path: f for path, f in fresh.files.items() if not path.startswith(_LIBRARY)}
    files |= {p: f for p, f in stored.files.items() if p.startswith(_LIBRARY) or p == PLAN}
    kept = Task.from_files(Tree(files), fresh.folder)
    return kept if kept.private.digest == stored.private.digest else fresh


def score_warnings(task: Task, evaluation: Evaluation) -> list[str]:
    """Return a warning if the score is OpenEvolve's mean of all metrics."""
    plan, metrics = plan_of(task), evaluation.metrics
    may_be_mean = plan.get("tool") == "openevolve" and not plan.get("metric")
    if not may_be_mean or evaluation.score is None or "combined_score" in metrics:
        return []
    numbers = [name for name, value in metrics.items() if type(value) in (int, float)]
    names = [name for name in numbers if name not in plan["call"]["features"]] or numbers
    return [
        f"The evaluator returns no combined_score, so the score is the mean of {', '.join(names)}, "
        "and a rise in any of them counts as a gain. Choose one with --set imported.metric=NAME."
    ]


def timing_warnings(task: Task) -> list[str]:
    """Return a warning if a sealed evaluator's score may include the time that forwarding takes.

    The seed's trial cannot rule that out, since a slow seed hides what a fast candidate would lose.
    """
    choice = sealing_of(task)
    if not choice or choice.integrity != "sealed":
        return []
    is_steady = not (task.spec.evaluator.noisy or choice.is_insisted)
    has_calls = any(path.endswith(".py") for path in plan_of(task)["candidate"])
    sources = task.files.under("private/task").items()
    timed = [path for path, f in sources if path.endswith(".py") and CLOCK.search(f.content)]
    if is_steady or not has_calls or not timed:
        return []
    return [
        f"The evaluator reads a clock (in {timed[0]}), and each of its calls to the sealed "
        "candidate is copied to another sandbox and back. If the score depends on that time, it is "
        "worse than in the task's own tool, most of all for fast candidates. To time the calls in "
        "one process, where a candidate can forge its score, use --set imported.integrity=shared."
    ]


def _usual_packages(imported: ImportedTask) -> list[str]:
    """Return NumPy and SciPy if the task mentions either.

    Candidates for a NumPy seed commonly reach for SciPy.
    """
    mention = re.compile("|".join(_USUAL_PACKAGES).encode())
    files = [*imported.seed.items(), *imported.evaluator.items()]
    sources = (f for path, f in files if path.endswith((".py", "requirements.txt", ".toml")))
    return list(_USUAL_PACKAGES) if any(mention.search(f.content) for f in sources) else []


def _runtime_files() -> dict[str, File]:
    runtime = {
        f"sla_runtime/{path.relative_to(_RUNTIME)}": File(path.read_bytes())
        for path in _RUNTIME.rglob("*.py")
    }
    return runtime | {path: File(f"{line}\n".encode()) for path, line in _ALIASES.items()}
