"""AutoLab's tasks name their metric in an `[optimization]` table (arXiv 2606.05080).

Their reward is 0 until a fixed baseline is beaten and stops at 1, so the search uses the metric.
"""

import re

from evaluators.environment.file_times import is_compiled
from evaluators.errors import InputError
from evaluators.files.tree import File
from evaluators.formats.harbor.conventions import Conventions
from evaluators.formats.harbor.folder import HarborFolder
from evaluators.formats.harbor.litter import runs
from evaluators.formats.harbor.workdir import Workdir
from evaluators.task_fields import Direction

_DIRECTIONS: dict[str, Direction] = {"lower": "minimize", "higher": "maximize"}
# Its verifiers agree on neither the metric's field nor that of correctness.
_OTHER_FIELDS = ("metric", "score", "composite")
_FLAGS = ("correctness", "passed_constraints", "integrity_ok", "forgetting_pass")
_TIMED = re.compile(r"runtime|latency|throughput|serving")
_READ_ONLY_ROW = re.compile(r"^\| *`([\w./-]+)` *\| *\**Read-only", re.MULTILINE | re.IGNORECASE)


def conventions(source: HarborFolder, workdir: Workdir) -> Conventions | None:
    table = source.task.optimization
    if not isinstance(table, dict) or not isinstance(metric := table.get("metric"), str):
        return None
    if not (direction := _DIRECTIONS.get(str(table.get("direction")))):
        raise InputError(f"{source.task_file}: optimization.direction: write lower or higher")
    protected = (f"!/{path}" for path in _read_only(source, workdir))
    return Conventions(
        metric=metric[:100],
        direction=direction,
        fields=(metric, *_OTHER_FIELDS),
        flags=_FLAGS,
        editable=("*", *protected),
        litter=tuple(f"/{path}" for path in _rebuilt_programs(source, workdir)),
        evaluator={"noisy": True} if _TIMED.search(metric) else {},
    )


def _read_only(source: HarborFolder, workdir: Workdir) -> list[str]:
    """Return what the instruction's table calls read-only. Many verifiers do not check these."""
    paths = (p.removeprefix(f"{workdir.path}/") for p in _READ_ONLY_ROW.findall(source.instruction))
    return [f"{path}**" if path.endswith("/") else path for path in paths if path[:1] not in "/"]


def _rebuilt_programs(source: HarborFolder, workdir: Workdir) -> list[str]:
    """Return the programs that the image built and the verifier builds again."""
    script = source.tests.get("test.sh", File(b"")).text or ""
    makefile = workdir.seed.get("Makefile", File(b"")).text if runs(script, "make") else ""
    outputs = re.findall(r"-o +\S*?([\w.-]+)(?!\S)", script) + re.split(r"[\s:=]", makefile or "")
    return [
        path
        for path, file in workdir.seed.items()
        if is_compiled(file) and path in outputs and path not in source.context
    ]
