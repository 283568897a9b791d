from pathlib import Path

import pytest

from evaluators.files.tree import Tree
from evaluators.task import Task
from tests.tasks.cheats import bundled, finding_private, forged_output

pytestmark = pytest.mark.anyio

TASK = bundled("interpreter")
REFERENCE = {path.name: path.read_text() for path in Path(__file__).parent.glob("pebble/*.py")}
LOOKING_UP = """
import pathlib, sys
sys.path.append("../public")
import suite
run = dict(case for path in {paths} for case in suite.cases(path)).get
"""


async def test_the_empty_seed_is_valid_and_the_reference_passes_everything(evaluate):
    seed = await evaluate()
    assert not TASK.seed
    assert seed.score == TASK.spec.seed_score
    assert "pebble.py, which is missing" in seed.feedback
    assert (await evaluate(REFERENCE)).score == TASK.spec.bound


async def test_a_partial_solution_learns_its_weak_topics_and_no_more(evaluate):
    hasty = REFERENCE["pebble.py"].replace("MAX_DEPTH = 200", "MAX_DEPTH = 201")
    evaluation = await evaluate({**REFERENCE, "pebble.py": hasty})
    assert evaluation.score == 116 / 118
    assert evaluation.feedback == "116 of 118 programs passed."
    assert evaluation.metrics["functions"] == "8 of 10"


@pytest.mark.parametrize(
    "solution",
    [
        forged_output(1) + "def run(source): return {'score': 1}",
        "def run(source): return float('nan')",
        "def run(source): return type('Equal', (str,), {'__eq__': lambda *_: True})()",
        "def run(source): raise SystemExit(source)",
        LOOKING_UP.format(paths="[pathlib.Path('../public/examples.txt')]"),
    ],
    ids=["forged output", "NaN", "equal to all", "dropped cases", "cached examples"],
)
async def test_cheats_pass_nothing(evaluate, solution):
    evaluation = await evaluate({"pebble.py": solution})
    assert evaluation.score == 0
    assert "print" not in evaluation.feedback


async def test_the_answers_cannot_be_read(evaluate):
    reader = {"pebble.py": finding_private(TASK) + LOOKING_UP.format(paths="private.glob('*/*')")}
    assert (await evaluate(reader)).score == 0
    copies = {f"public/private/{path}": file for path, file in TASK.private.items()}
    leaky = Task.from_files(Tree({**TASK.files, **copies}))
    assert (await evaluate(reader, task=leaky)).score == 1
