"""The example tasks in the manual work."""

import re
from pathlib import Path

import pytest

from evaluators.task import Task
from tests.evaluators.tasks import make_task, tree_of

pytestmark = pytest.mark.anyio

DOCS = Path(__file__).parents[2] / "docs"
GUIDE = (DOCS / "guides/write-a-task.md").read_text()
REFERENCE = (DOCS / "reference/judge-api.md").read_text()


async def test_the_example_in_the_manual_is_a_working_task(evaluator_for):
    files = dict(re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", GUIDE, re.MULTILINE | re.DOTALL))
    task = Task.from_files(tree_of(files))
    evaluator = await evaluator_for(task)
    assert (await evaluator.evaluate(task.seed, seed=1)).status == "valid"
    lazy = tree_of({"solution.py": "def sort(numbers): return numbers"})
    assert (await evaluator.evaluate(lazy, seed=1)).status == "invalid"


async def test_the_shell_judge_in_the_manual_works(evaluator_for):
    (script,) = re.findall(r"^```sh\n(set -e.*?)```", REFERENCE, re.MULTILINE | re.DOTALL)
    command = ["sh", "private/judge.sh"]
    task = make_task(files={"private/judge.sh": script}, evaluator={"command": command})
    evaluator = await evaluator_for(task)
    for code, status in [("read n; echo $((n * n))", "valid"), ("echo 0", "invalid")]:
        assert (await evaluator.evaluate(tree_of({"square.sh": code}), seed=12)).status == status
