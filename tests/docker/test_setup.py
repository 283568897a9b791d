"""A task's setup commands work in a container."""

import pytest

from evaluators.environment.environment import prepare_environment
from evaluators.environment.setup import set_up
from evaluators.judge.evaluator import Evaluator
from sandbox import DockerOptions, select_backend
from tests.evaluators.tasks import make_task
from tests.evaluators.test_setup import SHOW
from tests.support.docker import BASE

pytestmark = pytest.mark.anyio


async def test_setup_has_the_engines_network_and_its_paths_hold_later(engine, scratch):
    (scratch / "run").mkdir()
    (scratch / "run").chmod(0o711)
    backend = await select_backend("auto", scratch=scratch / "run", containers=DockerOptions(BASE))
    where = "echo $PWD $HOME $(readlink /proc/self/ns/net)"
    files = {"seed/show.sh": f"cat ~/setup built; {where}"}
    task = make_task(
        SHOW, files, setup=f"{where} > ~/setup", evaluator={"build": f"{where} > built"}
    )
    environment = await set_up(task, await prepare_environment(task, backend, scratch / "run"))

    evaluation = await Evaluator(task, environment).evaluate(task.seed, seed=1)

    setup, build, candidate = (line.split() for line in evaluation.feedback.splitlines())
    assert setup[:2] == build[:2] == candidate[:2] == ["/sla/workspace", "/sla/home"]
    # The engine's own namespace lasts, so no other is given its number.
    assert setup[2] not in (build[2], candidate[2])
