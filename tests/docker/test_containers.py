"""Test what only Docker does. All that it shares with other sandboxes is in tests/sandbox."""

import socket

import pytest

from sandbox import (
    MIB,
    DockerOptions,
    Limits,
    SandboxError,
    SandboxSpec,
    SandboxUnavailable,
    select_backend,
)
from sandbox.docker import backend as docker_backend
from sandbox.docker.images import DEFAULT_IMAGE
from sandbox.supervisor import landlock
from tests.docker.conftest import build
from tests.sandbox.programs import output, python, shell, succeeding
from tests.support.docker import BASE, containers_under

pytestmark = pytest.mark.anyio


@pytest.fixture
def spec(scratch):
    (scratch / "workspace").mkdir()
    return SandboxSpec(scratch / "workspace", limits=Limits(memory=64 * MIB, processes=10))


async def containers_of(scratch, image=BASE, **settings):
    return await select_backend(
        "auto", scratch=scratch, containers=DockerOptions(image, **settings)
    )


async def test_the_engine_holds_the_limits_whatever_the_image_asks(engine, scratch, spec):
    asks = ["USER root", 'ENTRYPOINT ["false"]', 'CMD ["x"]', "ENV OWN=1", "RUN mkdir -m 777 /open"]
    backend = await containers_of(scratch, build(engine, "sla-test-asking", *asks), cpus=0.5)
    async with backend.open(spec) as box:
        [container] = containers_under(engine, scratch)
        host = engine.inspect_container(container)["HostConfig"]
        status = await output(box, shell("grep -E '^(Uid|CapBnd|NoNewPrivs)' /proc/1/status"))
        assert await output(box, shell("echo $OWN; ls /sys/class/net")) == "1\nlo"
        worked = await succeeding(box, root="open('/open/new', 'w')", tmp="open('/tmp/new', 'w')")
    assert worked == {"tmp"}
    uids, bounding_set, no_new_privileges = (line.split()[1:] for line in status.splitlines())
    assert "0" not in uids
    assert (bounding_set, no_new_privileges) == (["0" * 16], ["1"])
    assert (host["NanoCpus"], host["Memory"]) == (500_000_000, 192 * MIB)
    assert host["PidsLimit"] == spec.limits.threads + 10 + 16  # the kernel counts threads too
    assert host["LogConfig"]["Type"] == "none"
    assert containers_under(engine, scratch) == []


async def test_a_kill_by_the_kernel_is_named_as_memory(engine, scratch, spec, monkeypatch):
    # A ceiling below the limit stands for an allocation too quick for any measurement.
    monkeypatch.setattr(docker_backend, "_MEMORY_MARGIN", -900 * MIB)
    backend = await containers_of(scratch)
    async with backend.open(SandboxSpec(spec.workspace, limits=Limits(memory=1000 * MIB))) as box:
        assert (await box.run(python("b'x' * (200 << 20)"), timeout=60)).limit == "memory"
        assert (await box.run(["false"])).limit is None


async def test_auto_takes_docker_and_the_default_image_last(engine, scratch, monkeypatch):
    engine.tag(BASE, *DEFAULT_IMAGE.split(":"))
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(landlock, "kernel_abi", lambda: 0)
    backend = await select_backend("auto", scratch=scratch)
    assert (backend.name, backend.image) == ("docker", engine.inspect_image(BASE)["Id"])


async def test_an_image_without_python_is_named(engine, scratch):
    image = build(engine, "sla-test-no-python", "RUN rm /usr/bin/python3")
    with pytest.raises(
        SandboxUnavailable, match=r"(?s)sla-test-no-python .*Python 3\.9.*not found"
    ):
        await containers_of(scratch, image)
    assert containers_under(engine, scratch) == []


async def test_an_image_that_cannot_be_pulled_is_named(engine, scratch):
    # A registry on the loopback of the engine, which has no network.
    with pytest.raises(
        SandboxUnavailable, match=r"cannot get the image 127.0.0.1:1/absent: .*dial"
    ):
        await containers_of(scratch, "127.0.0.1:1/absent")


async def test_losing_the_engine_is_the_machines_fault(engine, scratch, spec, monkeypatch):
    import docker

    def disconnect(*_, **__):
        raise ConnectionResetError

    backend = await containers_of(scratch)
    monkeypatch.setattr(docker.APIClient, "wait", disconnect)
    async with backend.open(spec) as box:
        process = await box.start(["cat"])
        box._connection._transport.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
        with pytest.raises(SandboxError, match="engine lost its container"):
            await process.wait()


async def test_an_engine_that_is_absent_or_elsewhere_is_named(scratch, monkeypatch):
    with pytest.raises(SandboxUnavailable, match=r"no engine answers at .*No such file"):
        await select_backend("docker", scratch=scratch)
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.getsockname()[1]}")
        with pytest.raises(SandboxUnavailable, match="must be on this machine"):
            await select_backend("docker", scratch=scratch)
