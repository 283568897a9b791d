"""Programs can use Unix sockets of their own, as CUDA and PyTorch do, and no others."""

import socket
from dataclasses import replace

import pytest

from sandbox import SandboxSpec
from sandbox.gpus import find_gpus
from sandbox.local import backend as local
from tests.sandbox.conftest import backend_for
from tests.sandbox.programs import output, python, succeeding
from tests.support.gpus import install_gpus

pytestmark = pytest.mark.anyio
LANDLOCK_ALONE = pytest.mark.parametrize("tier", ["landlock-4", "landlock"], indirect=True)

# A DataLoader's worker hands over each batch so: a descriptor, which the parent connects to fetch.
PASS_A_DESCRIPTOR = """
import multiprocessing, os
from multiprocessing.reduction import DupFd

def work(queue, done):
    read, write = os.pipe()
    os.write(write, b"batch")
    queue.put(DupFd(read))
    done.wait()

context = multiprocessing.get_context("fork")
queue, done = context.Queue(), context.Event()
context.Process(target=work, args=(queue, done), daemon=True).start()
print(os.read(queue.get().detach(), 9).decode())
"""
AS_CUDA = (
    "s = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET); "
    "s.bind(b'\\0cuda-uvmfd-' + os.urandom(8).hex().encode()); s.listen()"
)
OWN = "s = socket.socket(socket.AF_UNIX); s.bind('own'); s.listen(); "
CONNECT = "socket.socket(socket.AF_UNIX).connect({!r})"


@pytest.mark.parametrize("port", [None, 20_000], ids=["candidate", "worker"])
async def test_the_sockets_of_cuda_and_of_a_data_loader_work(confined, workspace, port):
    script = f"{PASS_A_DESCRIPTOR}\nimport socket\n{AS_CUDA}"
    async with confined.open(SandboxSpec(workspace, gateway_port=port)) as box:
        assert await output(box, python(script)) == "batch"


@LANDLOCK_ALONE
async def test_the_broker_reaches_no_socket_outside_and_lets_nobody_in(confined, workspace, folder):
    outside = folder("work space 2") / "socket"  # its path starts as the workspace's does
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(outside))
        server.listen()
        outside.chmod(0o777)
        async with confined.open(SandboxSpec(workspace, gateway_port=20_000)) as box:
            worked = await succeeding(
                box,
                own=OWN + CONNECT.format("own"),
                undumpable="import ctypes; ctypes.CDLL(None).prctl(4, 0); " + CONNECT.format("own"),
                outside=CONNECT.format(str(outside)),
                dots=CONNECT.format("../work space 2/socket"),
                link=f"os.symlink('{outside}', 'link'); " + CONNECT.format("link"),
                hard_link=f"os.link('{outside}', 'hard'); " + CONNECT.format("hard"),
                tcp_server="socket.socket().listen()",
                any_name="s = socket.socket(socket.AF_UNIX); s.bind(''); s.listen()",
            )
    assert worked == {"own", "undumpable"}


@pytest.mark.parametrize("tier", ["landlock-4"], indirect=True)
async def test_a_connection_that_must_wait_does_not_stop_the_supervisor(box):
    fill = "s.listen(0); first = socket.socket(socket.AF_UNIX); first.connect('own'); "
    waiting = f"import os, socket, threading; {OWN}{fill}"
    assert (await box.run(python(waiting + CONNECT.format("own")), timeout=0.5)).limit == "time"
    await output(box, ["rm", "own"])
    accept = "threading.Timer(0.1, s.accept).start(); "
    await output(box, python(waiting + accept + CONNECT.format("own")))


@pytest.mark.parametrize("tier", ["landlock-4"], indirect=True)
async def test_setup_with_a_gpu_has_cudas_socket_and_the_network(
    confined, scratch, workspace, monkeypatch
):
    install_gpus(scratch / "dev", monkeypatch, {"GPU-a": 0})
    tcp = "s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
    async with confined.open(SandboxSpec(workspace, network=True, gpus=find_gpus())) as box:
        assert await succeeding(box, cuda=AS_CUDA, tcp=tcp) == {"cuda", "tcp"}


@pytest.mark.parametrize("tier", ["landlock-4"], indirect=True)
async def test_without_the_broker_a_candidates_cuda_may_listen_and_nothing_connects(
    tier, scratch, workspace, monkeypatch
):
    install_gpus(scratch / "dev", monkeypatch, {"GPU-a": 0})
    monkeypatch.setattr(local, "_USE_A_SOCKET", "exit(1)")  # as where ptrace is forbidden
    backend = await backend_for(tier, scratch)
    assert "DataLoader" in backend.why_no_sockets
    assert any("on any host" in gap for gap in backend.gaps)
    spec = SandboxSpec(workspace, gpus=find_gpus())
    attempts = {"cuda": AS_CUDA, "own": OWN + CONNECT.format("own")}
    for each, expected in [(spec, {"cuda"}), (replace(spec, gateway_port=20_000), set())]:
        async with backend.open(each) as box:
            assert await succeeding(box, **attempts) == expected
