import pytest

from evaluators.environment.environment import prepare_environment
from evaluators.files.tree import Tree
from evaluators.judge.evaluator import Evaluator
from tests.evaluators.tasks import tree_of


@pytest.fixture
def evaluate(request, backend, scratch):
    """Score the seed of the module's TASK, with the given files laid over it."""

    async def evaluate(files=None, *, task=request.module.TASK, split="search", seed=1):
        evaluator = Evaluator(task, await prepare_environment(task, backend, scratch))
        tree = Tree({**task.seed, **tree_of(files or {})})
        return await evaluator.evaluate(tree, split=split, seed=seed)

    return evaluate
