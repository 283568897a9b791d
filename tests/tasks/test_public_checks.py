"""What a description tells Workers to run does run, in a Worker's surroundings."""

import re
import shutil

import pytest

from evaluators.environment.environment import prepare_environment
from tests.evaluators.tasks import tree_of
from tests.support.outside import missing
from tests.tasks.cheats import bundled
from tests.tasks.test_c_kernel import kernel
from tests.tasks.test_interpreter import REFERENCE

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("name", "files", "printed"),
    [
        ("circle-packing", None, "'score': 2.1666"),
        ("erdos-overlap", None, "'score': 0.48"),
        ("bin-packing", None, "% excess bins"),
        ("compression", None, "bits per byte"),
        ("c-kernel", kernel("rows(a, b, c, N);"), "Correct, in"),
        ("interpreter", REFERENCE, "6 of 6 examples passed"),
    ],
    ids=["circles", "overlap", "bins", "compression", "kernel", "interpreter"],
)
async def test_a_worker_can_check_its_work(backend, scratch, name, files, printed):
    if name == "c-kernel" and not shutil.which("cc"):
        missing("cc is not installed")
    task = bundled(name)
    [command] = re.findall(r"`(python \.\./public/.*)`", task.description)
    environment = await prepare_environment(task, backend, scratch)
    async with (
        environment.workspace(tree_of(files) if files else task.seed) as folder,
        backend.open(environment.spec(folder)) as sandbox,
    ):
        result = await sandbox.run(command.split())
    assert result.returncode == 0, result.stderr
    assert printed in result.stdout.decode()
    assert task.spec.checks == (command,)


@pytest.mark.parametrize(
    ("name", "files", "passes"),
    [
        ("count-primes", None, True),
        ("count-primes", {"solution.py": "def count_primes(n): return 0"}, False),
        ("circle-packing", {"solution.py": "def pack(): return [(0.5, 0.5, 0.1)] * 26"}, False),
        ("erdos-overlap", {"solution.py": "def steps(): return [1.0]"}, False),
        ("bin-packing", {"solution.py": "def place(*given): return 0"}, False),
        ("compression", {"codec.py": "compress = decompress = lambda data: b''"}, False),
        ("c-kernel", {"kernel.c": "void multiply(void) {}"}, False),
        ("interpreter", {"pebble.py": "def run(source): return ''"}, False),
    ],
)
async def test_a_check_fails_on_wrong_work(backend, scratch, name, files, passes):
    task = bundled(name)
    environment = await prepare_environment(task, backend, scratch)
    async with (
        environment.workspace(tree_of(files) if files else task.seed) as folder,
        backend.open(environment.spec(folder)) as sandbox,
    ):
        result = await sandbox.run(["sh", "-c", *task.spec.checks])
    assert result.returncode == (0 if passes else 1), result.stderr
