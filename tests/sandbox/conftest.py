"""Every test that takes `box`, `confined` or `tier` runs once on each tier."""

import dataclasses
import secrets
import shutil
import time
from pathlib import Path

import anyio
import pytest

from sandbox import DockerOptions, SandboxSpec, SandboxUnavailable, own_packages, select_backend
from sandbox.directories import spare_uids
from sandbox.local.backend import try_tier
from sandbox.local.tier import Tier
from sandbox.supervisor.landlock import kernel_abi
from tests.support.docker import BASE
from tests.support.outside import missing

# Masked to each ABI below the kernel's at which the rules or the denied syscalls change.
OLDER = [f"landlock-{abi}" for abi in (1, 3, 4, 6) if abi < kernel_abi()]
TIERS = [
    "bubblewrap+landlock",
    "bubblewrap",
    "unforked bubblewrap+landlock",
    "landlock",
    *OLDER,
    "docker",
]


async def backend_for(tier, scratch, hide=()):
    """Return a backend for a value of the `tier` fixture."""
    if isinstance(tier, DockerOptions):
        return await select_backend("docker", scratch=scratch, hide=hide, containers=tier)
    return await try_tier(tier, scratch=scratch, hide=[*hide, *own_packages()])


@pytest.fixture(params=TIERS)
def tier(request):
    if request.param == "docker":
        request.getfixturevalue("engine")
        return DockerOptions(BASE)
    name, _, mask = request.param.partition("-")
    tier = Tier(uids=spare_uids(), forked="unforked" not in name)
    if "bubblewrap" in name:
        program = shutil.which("bwrap") or missing("bubblewrap is not installed")
        tier = dataclasses.replace(tier, bubblewrap=program)
    if "landlock" in name:
        abi = int(mask or kernel_abi()) or missing("this kernel has no Landlock")
        tier = dataclasses.replace(tier, landlock_abi=abi)
    return tier


@pytest.fixture
def folder(scratch):
    """Make folders with files that any uid may read, so that only the sandbox can refuse."""

    def make(name, files=(), *, under=scratch):
        root = under / name
        root.mkdir()
        for relative in files:
            (root / relative).parent.mkdir(parents=True, exist_ok=True)
            (root / relative).write_text("canary")
        for path in (root, *root.rglob("*")):
            path.chmod(0o755 if path.is_dir() else 0o644)
        return root

    return make


@pytest.fixture
def workspace(folder):
    return folder("work space")


@pytest.fixture
def confine(tier, scratch):
    async def make(hide=()):
        try:
            return await backend_for(tier, scratch, hide)
        except SandboxUnavailable as error:
            missing(str(error))

    return make


@pytest.fixture
async def confined(confine):
    return await confine()


@pytest.fixture
async def box(confined, workspace):
    async with confined.open(SandboxSpec(workspace)) as sandbox:
        yield sandbox


class Sleepers:
    """Processes that can be told from all others on the machine, by how long they sleep."""

    def __init__(self):
        self.seconds = f"100.{secrets.randbelow(10**12)}"
        self.detached = f"(trap '' TERM HUP; setsid sleep {self.seconds} &)"

    def count(self):
        return sum(line == f"sleep\0{self.seconds}\0".encode() for line in _command_lines())

    async def reach(self, count):
        """Wait until exactly `count` of them are running."""
        deadline = time.monotonic() + 20
        while self.count() != count:
            assert time.monotonic() < deadline, f"{self.count()} sleepers, not {count}"
            await anyio.sleep(0.01)


def _command_lines():
    for path in Path("/proc").iterdir():
        try:
            yield (path / "cmdline").read_bytes()
        except OSError:
            continue


@pytest.fixture
def sleepers():
    return Sleepers()
