"""A sandbox can see and reach only what the table in docs/reference/sandbox.md says."""

import os
import secrets
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

import sandbox
from sandbox import SandboxSpec, readable
from tests.sandbox.programs import output, shell, succeeding

pytestmark = pytest.mark.anyio


def admits(confined, words):
    """Return whether the backend declares a gap that has these words in it."""
    return any(words in gap for gap in confined.gaps)


async def test_only_the_named_paths_can_be_read(confine, folder, workspace, scratch):
    data = folder("data", ["open", "task/judge", "task/public/given", "runs.db"])
    elsewhere = folder("elsewhere", ["file"])
    (scratch / "alias").symlink_to(data)
    confined = await confine(hide=[data / "task", data / "runs.db", Path("/etc/group")])
    spec = SandboxSpec(workspace, read=[scratch / "alias", data / "task/public"])
    allowed = [data / "open", scratch / "alias/open", data / "task/public"]
    allowed += [] if confined.image else [Path("/etc/passwd")]  # an image has its own
    forbidden = [
        *(data / "task/judge", data / "runs.db", elsewhere, Path("/etc/group")),
        *(Path(sandbox.__file__).parent, Path(pytest.__file__)),
        Path(f"/proc/{os.getpid()}/environ"),
    ]
    assert await readable(confined, spec, forbidden + allowed) == allowed

    async with confined.open(spec) as box:
        assert await succeeding(
            box,
            read=f"open('{scratch}/alias/open').read()",
            write=f"open('{data}/open', 'a')",
            create=f"open('{data}/new', 'w')",
            truncate=f"os.truncate('{elsewhere}/file', 0)",
            empty=f"os.open('{data}/open', os.O_RDONLY | os.O_TRUNC)",
            delete=f"os.unlink('{data}/open')",
            symlink=f"os.symlink('{data}/task/judge', 'a'); open('a')",
            by_alias=f"open('{scratch}/alias/task/judge')",
            hard_link=f"os.link('{data}/task/judge', 'b'); open('b')",
            through_proc=f"open('/proc/{{}}/root{data}/task/judge'.format(os.getppid()))",
        ) == {"read"}


async def test_metadata_is_open_only_where_admitted(confined, box, folder):
    path = folder("elsewhere", ["file"]) / "file"
    worked = await succeeding(
        box,
        stat=f"os.stat('{path}')",
        chmod=f"os.chmod('{path}', 0o600)",
        cmdline=f"open('/proc/{os.getpid()}/cmdline').read()",
    )
    assert ("stat" in worked) == admits(confined, "sizes and times")
    assert ("cmdline" in worked) == admits(confined, "command lines")
    assert ("chmod" in worked) == admits(confined, "change the permissions")


async def test_sandboxes_cannot_see_each_other(confined, box, workspace, folder):
    await output(box, shell("echo x | tee mine ~/mine $TMPDIR/mine; chmod -R a+rX . ~ $TMPDIR"))
    temporary = Path(await output(box, shell("echo $TMPDIR")))
    other = SandboxSpec(folder("other"))
    assert await readable(confined, other, [workspace, box.home, temporary]) == []
    async with confined.open(other) as second:
        uids = {int(await output(each, ["id", "-u"])) for each in (box, second)}
    assert 0 not in uids
    assert len(uids) == (2 if os.geteuid() == 0 else 1)
    status = await output(box, ["grep", "-E", "CapPrm|NoNewPrivs", "/proc/self/status"])
    assert status.split() == ["CapPrm:", "0" * 16, "NoNewPrivs:", "1"]


async def test_nothing_reaches_the_next_sandbox(confined, workspace):
    name = f"sla-test-{secrets.token_hex(8)}"
    places = "~ $TMPDIR /tmp /var/tmp /dev /dev/shm"
    look = shell(f"for place in {places}; do test -e $place/{name} && echo $place; done; true")
    try:
        async with confined.open(SandboxSpec(workspace)) as box:
            await box.run(shell(f"for place in {places}; do echo x > $place/{name}; done"))
            assert str(box.home) in await output(box, look)
        async with confined.open(SandboxSpec(workspace)) as box:
            left = await output(box, look)
    finally:
        Path("/dev/shm", name).unlink(missing_ok=True)
    shared = admits(confined, "/dev/shm") and os.geteuid() != 0
    assert left == ("/dev/shm" if shared else "")


@pytest.mark.parametrize("with_gateway", [False, True], ids=["candidate", "worker"])
async def test_no_server_but_the_gateway_is_reached(confined, workspace, folder, with_gateway):
    with ExitStack() as stack:

        def serve(family, kind, address):
            server = stack.enter_context(socket.socket(family, kind))
            server.bind(address)
            if kind == socket.SOCK_STREAM:
                server.listen()
            server.setblocking(False)
            return server

        sockets = folder("sockets")
        gateway = serve(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)).getsockname()
        twin = serve(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.2", gateway[1])).getsockname()
        tcp = serve(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)).getsockname()
        udp = serve(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0))
        abstract = serve(socket.AF_UNIX, socket.SOCK_STREAM, f"\0{sockets}").getsockname()
        serve(socket.AF_UNIX, socket.SOCK_STREAM, f"{sockets}/stream")
        serve(socket.AF_UNIX, socket.SOCK_DGRAM, f"{sockets}/datagram")
        for path in sockets.iterdir():
            path.chmod(0o777)

        spec = SandboxSpec(workspace, gateway_port=gateway[1] if with_gateway else None)
        async with confined.open(spec) as box:
            worked = await succeeding(
                box,
                gateway=f"socket.socket().connect({gateway})",
                twin=f"socket.socket().connect({twin})",
                tcp=f"socket.socket().connect({tcp})",
                mptcp=f"socket.socket(proto=262).connect({tcp})",
                fast_open=f"socket.socket().sendto(b'x', socket.MSG_FASTOPEN, {tcp})",
                udp=f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
                abstract=f"socket.socket(socket.AF_UNIX).connect({abstract!r})",
                stream=f"socket.socket(socket.AF_UNIX).connect('{sockets}/stream')",
                datagram="socket.socketpair(type=socket.SOCK_DGRAM)[0]"
                f".sendto(b'x', '{sockets}/datagram')",
            )
        with pytest.raises(BlockingIOError):
            udp.recv(1)

    expected = set()
    if with_gateway:
        expected.add("gateway")
        if admits(confined, "on any host"):
            expected.add("twin")
        if admits(confined, "to anywhere"):
            expected |= {"twin", "tcp"}
    assert worked - {"udp"} == expected  # in a network namespace a datagram is sent, to nobody


async def test_other_processes_are_out_of_reach(confined, box):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"KEY": "canary"}) as bystander:
        worked = await succeeding(
            box,
            signal=f"os.kill({bystander.pid}, 0)",
            environ=f"open('/proc/{bystander.pid}/environ').read()",
            limits=f"resource.prlimit({bystander.pid}, resource.RLIMIT_NOFILE, (9, 9))",
            supervisor_pipe="open(f'/proc/{os.getppid()}/fd/1', 'wb')",
            supervisor_memory="open(f'/proc/{os.getppid()}/mem', 'rb')",
            supervisor_limits="resource.prlimit(os.getppid(), resource.RLIMIT_NOFILE, (9, 9))",
        )
    assert worked == ({"signal"} if admits(confined, "signal your processes") else set())
    assert await output(box, shell("kill -INT $PPID; kill -KILL $PPID; echo alive")) == "alive"
    assert await output(box, shell("ls /proc/self/fd")) == "0\n1\n2\n3"  # the last is ls's own
