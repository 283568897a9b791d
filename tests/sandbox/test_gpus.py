"""A sandbox gets its own GPUs and no others, and can be frozen while another uses them."""

import anyio
import pytest

from sandbox import DockerOptions, SandboxError, SandboxSpec, SandboxUnavailable
from sandbox.gpus import find_gpus
from tests.support.gpus import CONTROL, install_gpus

pytestmark = pytest.mark.anyio
OPENABLE = 'for n in "$1"/nvidia[0-9c]* "$1"/nvidia-uvm*; do (: <>"$n") && basename "$n"; done'


@pytest.fixture
def devices(scratch, monkeypatch):
    return install_gpus(scratch / "dev", monkeypatch, {"GPU-aa": 2, "GPU-ab": 0, "GPU-c": 1})


@pytest.mark.parametrize(
    ("visible", "minors"),
    [("2,0", "12"), ("GPU-ab, GPU-c", "01"), ("0,-1,1", "2"), ("1,GPU-a,2", "0"), ("", "")],
)
def test_the_hosts_own_variable_limits_the_gpus(devices, monkeypatch, visible, minors):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert [gpu.node for gpu in find_gpus()] == [devices / f"nvidia{minor}" for minor in minors]


def test_mig_instances_are_refused(devices, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-aa")
    with pytest.raises(SandboxUnavailable, match="only whole GPUs"):
        find_gpus()


async def test_a_sandbox_gets_its_own_gpus_and_only_those(tier, confined, workspace, devices):
    spec = SandboxSpec(workspace, env={"CUDA_VISIBLE_DEVICES": "0,1,2"}, gpus=find_gpus()[:1])
    if isinstance(tier, DockerOptions):  # no engine has such a GPU, so the request must be refused
        with pytest.raises(SandboxError, match=r"(?i)nvidia|gpu"):
            async with confined.open(spec):
                pass
        return
    listing = ["sh", "-c", OPENABLE, "sh", "/dev" if tier.bubblewrap else str(devices)]
    if not tier.bubblewrap:  # the folder cannot be listed, but its files can be named
        names = " ".join(path.name for path in devices.glob("nvidia*"))
        listing[2] = f'for n in {names}; do (: <>"$1/$n") && echo $n; done'
    async with confined.open(spec) as box:
        assert sorted((await box.run(listing)).stdout.decode().split()) == sorted(
            ["nvidia2", *CONTROL]
        )
        script = "echo name >/proc/$$/task/$$/comm && echo $CUDA_VISIBLE_DEVICES"
        assert (await box.run(["sh", "-c", script])).stdout == b"GPU-aa\n"
    async with confined.open(SandboxSpec(workspace)) as box:
        assert (await box.run(listing)).stdout == b""


async def test_a_commands_timeout_stands_still_while_it_is_frozen(backend, workspace):
    async def suspend():
        await anyio.sleep(0.05)
        await box.freeze()
        await anyio.sleep(0.5)
        await box.thaw()

    async with backend.open(SandboxSpec(workspace)) as box, anyio.create_task_group() as tasks:
        tasks.start_soon(suspend)
        started = anyio.current_time()
        assert (await box.run(["sleep", "100"], timeout=1)).limit == "time"
        assert anyio.current_time() - started > 1.49
