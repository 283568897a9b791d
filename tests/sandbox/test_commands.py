"""Ordinary programs work in every tier."""

import os
import random
import shutil
import signal

import anyio
import pytest

from sandbox import MIB, ExitStatus, SandboxSpec
from tests.sandbox.conftest import TIERS
from tests.sandbox.programs import output, python, shell
from tests.support.outside import missing

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("tier", [*TIERS, "none"], indirect=True)]


async def test_streams_and_exit_status(box, workspace):
    script = "pwd; cat; echo $WORD > /dev/stderr; exit 3"
    result = await box.run(shell(script), stdin=b"\xff\0", env={"WORD": "né"})
    assert result.stdout == bytes(workspace) + b"\n\xff\0"
    assert (result.returncode, result.stderr, result.limit) == (3, "né\n".encode(), None)
    assert (await box.run(shell("kill -SEGV $$"))).returncode == -signal.SIGSEGV

    for argv in (["no-such-program"], ["./absent"], ["/etc/passwd"], ["echo", "a\0b"]):
        result = await box.run(argv)
        assert result.returncode == 127
        assert argv[0].encode() in result.stderr


async def test_large_input_whether_or_not_it_is_read(box):
    data = random.Random(0).randbytes(3 * MIB)
    assert (await box.run(["cat"], stdin=data)).stdout == data
    assert (await box.run(["true"], stdin=data)).returncode == 0


async def test_a_conversation(box):
    process = await box.start(shell("echo note >&2; cat"))
    await process.send(b"one")
    assert await process.receive() == b"one"
    await process.send(b"two")
    await process.close_input()
    assert await process.wait() == ExitStatus(0)
    await process.send(b"dropped")
    assert [await process.receive(), await process.receive()] == [b"two", b""]
    assert process.stderr == b"note\n"


async def test_unread_output_holds_up_its_command_and_no_other(box, workspace):
    process = await box.start(shell(f"head -c {8 * MIB} /dev/zero; touch done"))
    assert await output(box, shell("sleep 0.1; echo free")) == "free"
    assert not (workspace / "done").exists()
    received = 0
    while data := await process.receive():
        received += len(data)
    assert received == 8 * MIB


async def test_environment_and_home(confined, workspace):
    async with confined.open(SandboxSpec(workspace, env={"GIVEN": "1"})) as box:
        (box.home / ".agent").mkdir(0o700)
        (box.home / ".agent/config").touch(0o600)
        await output(box, shell("echo 1 >> ~/.agent/config && touch ~/.agent/new $TMPDIR/new"))
        names = {line.split("=")[0] for line in (await output(box, ["env"])).splitlines()}
        assert names == {"PATH", "HOME", "TMPDIR", "LANG", "USER", "GIVEN"}
        script = f"realpath $(command -v python) $(command -v python3) {confined.python}"
        python, python3, promised = (await output(box, shell(script))).splitlines()
        assert python == python3 == promised
        assert (await box.run(["env"], env={"PATH": "/nowhere"})).returncode == 127


async def compile_commit_and_run_node(box):
    for program in ("git", "gcc", "node"):
        if not shutil.which(program, path="/usr/local/bin:/usr/bin"):
            missing(f"{program} is not installed")
    script = """set -e
        echo 'int main() { return 0; }' > main.c; gcc main.c -o main; ./main
        git init -q; git add main.c; git -c user.name=a -c user.email=a@b commit -qm first
        node -e 'console.log(require("child_process").execSync("echo child").toString())'
    """
    assert await output(box, shell(script)) == "child"


async def test_everyday_tools(confined, box):
    if not confined.image:  # the tests' image has only Python
        await compile_commit_and_run_node(box)
    await output(
        box,
        python("""
            import multiprocessing, os, socket
            with multiprocessing.get_context("fork").Pool(2) as pool:
                assert pool.map(abs, [-1, -2]) == [1, 2]
            left, right = socket.socketpair()
            left.send(b"x")
            assert right.recv(1) == b"x"
            outer, inner = os.openpty()
            os.write(inner, b"y")
            assert os.isatty(inner) and os.read(outer, 1) == b"y"
        """),
    )


async def test_the_host_can_read_whatever_is_left(confined, workspace):
    (workspace / "seed").touch(0o600)
    async with confined.open(SandboxSpec(workspace)) as box:
        script = "echo 1 > seed; chmod 4755 seed; mkdir d; echo 2 > d/f; chmod 0 d/f d ~ ."
        await output(box, shell(script))
    assert (workspace / "d/f").read_text() == "2\n"
    assert (workspace / "seed").stat().st_mode & 0o7777 == 0o755
    assert {path.stat().st_uid for path in workspace.rglob("*")} == {os.geteuid()}
    assert not box.home.exists()


async def test_the_gateway_answers_many_connections_at_once(confined, workspace):
    async def echo(stream):
        async with stream:
            async for data in stream:
                await stream.send(data)

    client = """
        import os, socket, sys
        from threading import Thread
        def call():
            data = os.urandom(1 << 20)
            peer = socket.create_connection(("127.0.0.1", int(sys.argv[1].split(":")[2])))
            Thread(target=lambda: (peer.sendall(data), peer.shutdown(socket.SHUT_WR))).start()
            os.write(1, b"y" if peer.makefile("rb").read() == data else b"n")
        for _ in range(8):
            Thread(target=call).start()
    """
    listener = await anyio.create_tcp_listener(local_host="127.0.0.1")
    port = listener.extra(anyio.abc.SocketAttribute.local_port)
    async with listener, anyio.create_task_group() as tasks:
        tasks.start_soon(listener.serve, echo)
        async with confined.open(SandboxSpec(workspace, gateway_port=port)) as box:
            assert await output(box, [*python(client), box.gateway_url]) == "y" * 8
        tasks.cancel_scope.cancel()
