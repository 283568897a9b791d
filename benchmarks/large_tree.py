"""Time a one-line edit in a tree of 5,000 files and 50 MB: prepare, snapshot and store."""

import random
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from pathlib import Path

import anyio

from evaluators.environment.environment import prepare_environment
from evaluators.files.tree import File, Tree
from orchestrator.store.content import BlobStore
from orchestrator.store.database import Database
from sandbox import SandboxSpec, select_backend
from tests.evaluators.tasks import make_task

FILES, FILE_BYTES, EDITS = 5000, 10_000, 3
EDITED = "src/7/7/module_77.py"


def large_tree() -> Tree:
    source = random.Random(0)
    paths = (f"src/{n % 10}/{n // 10 % 10}/module_{n}.py" for n in range(FILES))
    return Tree({path: File(source.randbytes(FILE_BYTES // 2).hex().encode()) for path in paths})


class Stopwatch:
    """The wall and CPU times of named steps."""

    def __init__(self) -> None:
        self.readings = defaultdict(list)

    @contextmanager
    def timing(self, step: str):
        wall, cpu = time.monotonic(), time.process_time()
        yield
        self.readings[step].append((time.monotonic() - wall, time.process_time() - cpu))


async def edit(watch, task, environment, database, content, parent: Tree) -> Tree:
    workspace = environment.workspace(parent)
    with watch.timing("prepare"):
        folder = await workspace.__aenter__()
    with watch.timing("open and close a sandbox"):
        async with environment.backend.open(SandboxSpec(folder)) as sandbox:
            await sandbox.run(["sh", "-c", f"echo one more line >> {EDITED}"])
    with watch.timing("snapshot"):
        tree = task.snapshot(folder, parent, frozenset()).tree
    with watch.timing("store"), database.writing() as connection:
        content.put(connection, tree, parent)
    with watch.timing("remove"):
        await workspace.__aexit__(None, None, None)
    assert tree.changes_from(parent) == [EDITED]
    return tree


async def main() -> None:
    watch, content, tree, task = Stopwatch(), BlobStore(), large_tree(), make_task()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        scratch.chmod(0o711)
        backend = await select_backend("auto", scratch=scratch)
        environment = await prepare_environment(task, backend, scratch)
        with closing(Database(scratch / "sla.db", create=True)) as database:
            with watch.timing("(once: store the seed)"), database.writing() as connection:
                content.put(connection, tree)
            for _ in range(EDITS):
                tree = await edit(watch, task, environment, database, content, tree)
    medians = {
        step: [statistics.median(each) for each in zip(*readings, strict=True)]
        for step, readings in watch.readings.items()
    }
    counted = [medians[step] for step in ("prepare", "snapshot", "store")]
    medians["prepare + snapshot + store"] = list(map(sum, zip(*counted, strict=True)))
    print(f"{f'Seconds, median of {EDITS} edits':28}  wall   CPU")
    for step, (wall, cpu) in medians.items():
        print(f"{step:28}{wall:6.2f}{cpu:6.2f}")


if __name__ == "__main__":
    anyio.run(main)
