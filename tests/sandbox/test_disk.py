"""A sandbox is held to a limit on what it writes."""

import os

import anyio
import pytest

from sandbox import MIB, OutOfDisk, SandboxSpec, select_backend
from sandbox.disk_watch import DiskWatcher
from tests.sandbox.programs import output, python, shell

pytestmark = pytest.mark.anyio

DELETED = """
import os, time
file = open("held", "wb", buffering=0)
os.remove("held")
file.write(bytes(3 << 20))
time.sleep(100)
"""
WRITERS = {
    "'big' (": shell("head -c 3M /dev/zero > big; sleep 100"),
    "'$HOME/big'": shell('head -c 3M /dev/zero > "$HOME/big"; sleep 100'),
    "'$TMPDIR/big'": shell('head -c 3M /dev/zero > "$TMPDIR/big"'),
    "more like it": shell("mkdir many; cd many; seq 600 | xargs touch"),
    "'(deleted)/held'": python(DELETED),
}


async def run_watched(backend, scratch, workspace, argv):
    async with (
        DiskWatcher(scratch).watch(2 * MIB, "the.setting") as watch,
        backend.open(SandboxSpec(workspace)) as box,
        watch.enforce(box.storage),
    ):
        return await output(box, argv)


async def check_writers(backend, scratch, folder, writers):
    async def check(number, named):
        with pytest.raises(OutOfDisk, match=r"more than the\.setting allows \(2 MiB\)") as ending:
            await run_watched(backend, scratch, folder(f"w{number}"), writers[named])
        assert named in str(ending.value)

    async with anyio.create_task_group() as tasks:
        for number, named in enumerate(writers):
            tasks.start_soon(check, number, named)


@pytest.mark.parametrize("tier", ["bubblewrap+landlock", "landlock", "docker"], indirect=True)
async def test_each_way_of_writing_counts(confined, scratch, folder):
    in_memory = {"'/tmp and /dev/shm'": shell("head -c 3M /dev/zero > /tmp/big")}
    writers = WRITERS | (in_memory if confined.has_aliases else {})
    await check_writers(confined, scratch, folder, writers)


async def test_the_limit_holds_without_confinement(scratch, folder):
    await check_writers(await select_backend("none", scratch=scratch), scratch, folder, WRITERS)


async def test_what_takes_no_new_space_does_not_count(scratch, folder, workspace):
    outside = folder("outside")
    for place in (outside, workspace):
        (place / "prepared").write_bytes(os.urandom(3 * MIB))
    script = f"""set -e
        echo more >> prepared; truncate -s 1G sparse; ln -s {outside} folder
        ln -s {outside}/prepared file; head -c 1M /dev/zero > one; ln one two; ln one three
        echo done
    """
    backend = await select_backend("auto", scratch=scratch)
    assert await run_watched(backend, scratch, workspace, shell(script)) == "done"
