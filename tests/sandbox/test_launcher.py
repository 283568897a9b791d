"""Sandboxes that are forked from one launcher are as apart, and as confined, as any others."""

import gc
import json
import os
import signal
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import anyio
import pytest

from sandbox import SandboxError, SandboxSpec, runtime, select_backend
from sandbox.client import connection
from sandbox.local import launcher as local_launcher
from tests.sandbox.conftest import backend_for
from tests.sandbox.programs import output, python, shell, succeeding

pytestmark = pytest.mark.anyio
under_bubblewrap = pytest.mark.parametrize("tier", ["bubblewrap"], indirect=True)
with_and_without = pytest.mark.parametrize("tier", ["bubblewrap", "landlock"], indirect=True)

SURROUNDINGS = """
import json, os, re, socket
def privileges(pid):
    status = open(f"/proc/{pid}/status").read()
    return re.findall(r"^(?:Cap(?:Prm|Eff)|NoNewPrivs|Seccomp|Sig(?:Blk|Ign)):.*", status, re.M)
def mount(line):
    fields, kind = (half.split() for half in line.split(" - "))
    return [fields[4], fields[5], kind[0], os.path.exists(fields[4]) and os.stat(fields[4]).st_mode]
seen = {
    "mounts": sorted(map(mount, open("/proc/self/mountinfo"))),
    "modes": {
        f"{top}/{name}": os.lstat(f"{top}/{name}").st_mode
        for top in ("/", "/dev", "/tmp") for name in os.listdir(top)
    },
    "privileges": [privileges("self"), privileges(1)],
    "processes": [name for name in os.listdir("/proc") if name.isdigit()],
    "interfaces": socket.if_nameindex(),
    "loopback": bool(socket.create_connection((s := socket.create_server(("", 0))).getsockname())),
    "own user": os.stat(".").st_uid == os.getuid() != 0,
}
print(re.sub(r"(sandbox|runtime)-\\w{8}", "", json.dumps(seen)))
"""


def parents(scratch):
    """Map the pid of each launcher, and of each of its forks, to its parent's."""
    found = {}
    for process in filter(str.isdigit, os.listdir("/proc")):
        try:
            line = Path(f"/proc/{process}/cmdline").read_bytes()
            parent = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1]
        except OSError:
            continue
        if b"supervisor.launcher" in line and bytes(scratch) in line and b"--dev-bind" not in line:
            found[int(process)] = int(parent)
    return found


def launchers(scratch):
    found = parents(scratch)
    return [pid for pid, parent in found.items() if parent not in found]


@under_bubblewrap
async def test_a_fork_gets_what_bubblewrap_gives(tier, confined, scratch, workspace, folder):
    data = folder("data", ["open", "task/judge", "runs.db"])
    (scratch / "link").symlink_to(data)
    spec = SandboxSpec(workspace, [scratch / "link"], aliases={workspace: Path("/sla/workspace")})
    seen = []
    for forked in (True, False):
        hide = [data / "task", data / "runs.db"]
        backend = await backend_for(replace(tier, forked=forked), scratch, hide)
        async with backend.open(spec) as box:
            seen.append(json.loads(await output(box, python(SURROUNDINGS))))
    for name, expected in seen[1].items():
        assert seen[0][name] == expected, name


@under_bubblewrap
async def test_a_fork_keeps_nothing_of_the_launcher_or_of_a_neighbour(
    confined, box, folder, scratch
):
    """Only root may list a supervisor's descriptors; anyone can count the launcher's."""
    (launcher,) = launchers(scratch)

    def held(pid):
        links = set()
        for fd in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                links.add(os.readlink(fd))
        return links - {os.devnull}

    await output(box, ["true"])
    before = len(held(launcher))
    async with confined.open(SandboxSpec(folder("other"))):
        if os.geteuid() == 0:
            first, second = (held(pid) for pid, up in parents(scratch).items() if up == launcher)
            assert first.isdisjoint(second)
            assert held(launcher).isdisjoint(first)
            assert not any(link.startswith("/") for link in first | second)  # no way to old root
    with anyio.fail_after(20):
        while len(held(launcher)) > before:
            await anyio.sleep(0.01)


@under_bubblewrap
async def test_no_two_share_a_namespace(confined, box, folder, scratch):
    kinds = ["mnt", "pid", "net", "ipc", "uts", *(["user"] if os.geteuid() else [])]
    links = [f"/proc/self/ns/{kind}" for kind in kinds]
    (launcher,) = launchers(scratch)
    seen = [os.readlink(f"/proc/{launcher}/ns/{kind}") for kind in kinds]
    async with confined.open(SandboxSpec(folder("other"))) as other:
        for each in (box, other):
            seen += (await output(each, ["readlink", *links])).split()
    assert len(set(seen)) == 3 * len(kinds)


@with_and_without
async def test_programs_inherit_no_seed_address_or_descriptor(confined, box, folder):
    program = python("import os, random; print(hash('a'), random.random(), id(os))")
    async with confined.open(SandboxSpec(folder("other"))) as other:
        first, second = [(await output(each, program)).split() for each in (box, other)]
        assert await output(other, shell("ls /proc/self/fd")) == "0\n1\n2\n3"
    assert set(first).isdisjoint(second)


@pytest.mark.parametrize("tier", ["landlock", "landlock-1"], indirect=True)
async def test_the_launcher_is_out_of_reach(box, scratch):
    (launcher,) = launchers(scratch)
    assert not await succeeding(
        box,
        memory=f"open('/proc/{launcher}/mem', 'rb')",
        requests=f"os.readlink('/proc/{launcher}/fd/0')",
        signal=f"os.kill({launcher}, 0)",
    )


@with_and_without
async def test_a_killed_launcher_is_the_machines_fault_and_is_replaced(
    confined, workspace, scratch, sleepers
):
    async with confined.open(SandboxSpec(workspace)) as box:
        process = await box.start(shell(f"{sleepers.detached}; cat"))
        await sleepers.reach(1)
        os.kill(*launchers(scratch), signal.SIGKILL)
        with pytest.raises(SandboxError, match="its launcher ended"):
            await process.wait()
    await sleepers.reach(0)
    async with confined.open(SandboxSpec(workspace)) as box:
        assert await output(box, ["echo", "again"]) == "again"


@with_and_without
@pytest.mark.parametrize("opening", [True, False], ids=["opening", "closing"])
async def test_a_launcher_that_hangs_is_replaced(
    confined, workspace, scratch, monkeypatch, opening
):
    (hung,) = launchers(scratch)
    with monkeypatch.context() as impatient:
        impatient.setattr(local_launcher, "EXIT_TIMEOUT", 0.1)
        impatient.setattr(local_launcher, "_KILL_TIMEOUT", 0.1)
        if opening:
            impatient.setattr(connection, "_REPLY_TIMEOUT", 0.1)
            os.kill(hung, signal.SIGSTOP)
            with pytest.raises(SandboxError, match="its launcher"):
                await confined.open(SandboxSpec(workspace)).__aenter__()
        else:
            async with confined.open(SandboxSpec(workspace)):
                os.kill(hung, signal.SIGSTOP)
    async with confined.open(SandboxSpec(workspace)) as box:
        assert await output(box, ["echo", "again"]) == "again"
    with anyio.fail_after(20):
        while hung in launchers(scratch):
            await anyio.sleep(0.01)


@with_and_without
@pytest.mark.parametrize("hung", [False, True], ids=["well", "hung"])
async def test_the_launcher_ends_with_its_backend(confine, scratch, monkeypatch, hung):
    backend = await confine()
    (launcher,) = launchers(scratch)
    if hung:
        monkeypatch.setattr(local_launcher, "EXIT_TIMEOUT", 0.1)
        os.kill(launcher, signal.SIGSTOP)
    del backend
    with anyio.fail_after(20):
        while launchers(scratch):
            gc.collect()
            await anyio.sleep(0.01)


@under_bubblewrap
@pytest.mark.parametrize(
    "obstacle",
    [
        "raise PermissionError",  # a setuid bubblewrap gives no capabilities
        # AppArmor denies them
        "from supervisor import namespaces; namespaces._keep_capabilities([])",
        # Linux before 5.12 lacks this syscall
        "from supervisor import namespaces; namespaces.SYS_mount_setattr = 9999",
    ],
    ids=["cannot start", "cannot fork", "cannot mount"],
)
async def test_bubblewrap_does_it_all_where_the_launcher_may_not(
    tier, scratch, workspace, monkeypatch, obstacle
):
    hindered = runtime._LAUNCH.replace("from supervisor.l", f"{obstacle}; from supervisor.l")
    monkeypatch.setattr(runtime, "_LAUNCH", hindered)
    backend = await select_backend("auto", scratch=scratch)
    assert backend.name.startswith("bubblewrap")
    async with backend.open(SandboxSpec(workspace)) as box:
        assert "supervisor.main" in await output(box, shell("cat /proc/$PPID/cmdline"))
        assert await output(box, shell("echo $PPID")) == "1"
