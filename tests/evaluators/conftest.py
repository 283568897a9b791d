import pytest

from evaluators.environment.environment import prepare_environment
from evaluators.judge.evaluator import Evaluator
from tests.evaluators.tasks import make_task, tree_of


@pytest.fixture
def evaluator_for(backend, scratch):
    async def evaluator_for(task):
        return Evaluator(task, await prepare_environment(task, backend, scratch))

    return evaluator_for


@pytest.fixture
def evaluate(evaluator_for):
    """Score a solution.py, or several files, with the given judge and evaluator settings."""

    async def evaluate(judge, solution="", files=None, **settings):
        evaluator = await evaluator_for(make_task(judge, files, evaluator=settings))
        texts = solution if isinstance(solution, dict) else {"solution.py": solution}
        return await evaluator.evaluate(tree_of(texts), seed=7)

    return evaluate
