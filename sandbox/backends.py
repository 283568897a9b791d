"""Finding the strongest isolation that really works on this machine."""

import os
import shutil
import site
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import anyio

from sandbox.base import (
    DockerOptions,
    SandboxBackend,
    SandboxError,
    SandboxSpec,
    SandboxUnavailable,
    UnusableImage,
)
from sandbox.directories import remove_folder, spare_uids
from sandbox.docker.backend import try_docker
from sandbox.local.backend import LocalBackend
from sandbox.local.tier import Tier
from sandbox.runtime import install_runtime
from sandbox.supervisor import landlock, seccomp
from sandbox.supervisor.processes import LINUX


def _bubblewrap() -> Tier:
    if not LINUX:
        raise SandboxUnavailable("needs Linux")
    program = shutil.which("bwrap")
    if program is None:
        raise SandboxUnavailable(
            "not installed (`apt install bubblewrap`, `dnf install bubblewrap`)"
        )
    # The first ABI forbids moving a file between folders, which costs more than it adds here.
    abi = landlock.kernel_abi()
    return Tier(program, abi if abi >= landlock.ABI_RENAME else 0, _unprivileged_uids())


def _landlock() -> Tier:
    abi = landlock.kernel_abi() if LINUX else 0
    if not abi:
        raise SandboxUnavailable("needs Linux 5.13 or later, with `landlock` in its `lsm=` list")
    if os.uname().machine not in seccomp.MACHINES:
        raise SandboxUnavailable(f"without bubblewrap, needs {' or '.join(seccomp.MACHINES)}")
    return Tier(None, abi, _unprivileged_uids())


def _none() -> Tier:
    return Tier(uids=spare_uids())


_TIERS = {"bubblewrap": _bubblewrap, "landlock": _landlock, "none": _none}
_AUTOMATIC = ("bubblewrap", "landlock", "docker")
KINDS = ("auto", *_AUTOMATIC, "none")
_DEFAULT_CONTAINERS = DockerOptions()


async def select_backend(
    kind: str,
    *,
    scratch: Path,
    hide: Sequence[Path] = (),
    containers: DockerOptions = _DEFAULT_CONTAINERS,
) -> SandboxBackend:
    """Isolation of one of `KINDS`, tried out once. It keeps its files under `scratch`.

    No sandbox can read `hide`, the harness's own packages, or the rest of `scratch`.
    """
    if kind not in KINDS:
        raise ValueError(f"unknown kind of sandbox {kind!r}: use one of {', '.join(KINDS)}")
    if containers.required:
        if kind not in ("auto", "docker"):
            raise ValueError(f"an image or a limit on CPUs needs Docker, not {kind}")
        kind = "docker"
    reasons = []
    for name in _AUTOMATIC if kind == "auto" else (kind,):
        try:
            if name == "docker":
                hidden = [*hide, *own_packages()]
                return await try_docker(containers, scratch, hidden, _unprivileged_uids())
            tier = _TIERS[name]()
            if tier.bubblewrap:  # an old kernel, or AppArmor, may leave the mounting to bubblewrap
                with suppress(SandboxUnavailable):
                    return await try_tier(tier, scratch=scratch, hide=hide)
                tier = replace(tier, forked=False)
            return await try_tier(tier, scratch=scratch, hide=hide)
        except UnusableImage:
            raise
        except SandboxUnavailable as error:
            reasons.append(f"\n  {name}: {error}")
    raise SandboxUnavailable("no sandbox is available on this machine:" + "".join(reasons))


async def try_tier(tier: Tier, *, scratch: Path, hide: Sequence[Path] = ()) -> SandboxBackend:
    scratch = scratch.resolve()
    install = partial(
        install_runtime, other_uid=tier.uids is not None, namespaces=bool(tier.bubblewrap)
    )
    try:
        runtime = await anyio.to_thread.run_sync(install, scratch)
        workspace = Path(tempfile.mkdtemp(prefix="probe-", dir=scratch))
    except OSError as error:
        raise SandboxError(f"cannot write to the scratch folder: {error}") from error
    backend = LocalBackend(tier, runtime, scratch, [*hide, *own_packages()])
    try:
        async with backend.open(SandboxSpec(workspace)) as sandbox:
            result = await sandbox.run([str(backend.python), "-I", "-S", "-c", ""], timeout=60)
        if result.returncode != 0:
            complaint = result.stderr.decode(errors="replace").strip()
            raise SandboxError(f"a first command exited {result.returncode}: {complaint}")
    except SandboxError as error:
        remove_folder(runtime.folder)
        advice = (
            " (bubblewrap must be allowed to make namespaces: on Ubuntu give it an AppArmor "
            "profile with `userns`; most containers forbid it)"
        )
        raise SandboxUnavailable(f"{error}{advice if tier.bubblewrap else ''}") from error
    finally:
        remove_folder(workspace)
    return backend


def own_packages() -> list[Path]:
    """Where the harness is installed."""
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    in_use = [folder for folder in folders if folder in sys.path]
    return [Path(__file__).parents[1], *map(Path, (sysconfig.get_path("purelib"), *in_use))]


def _unprivileged_uids() -> range | None:
    uids = spare_uids()
    if uids is None and os.geteuid() == 0:
        raise SandboxUnavailable("root has no other uid to give here; run as an ordinary user")
    return uids
