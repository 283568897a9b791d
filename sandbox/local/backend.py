"""Open sandboxes on this machine's kernel, with bubblewrap, Landlock, both or neither."""

import os
import shutil
import signal
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from sandbox import descriptors
from sandbox.base import (
    DockerOptions,
    Limits,
    Sandbox,
    SandboxBackend,
    SandboxError,
    SandboxSpec,
    SandboxUnavailable,
)
from sandbox.client.connection import GatewayRelay
from sandbox.client.sandbox import SupervisedSandbox, new_first_mark, process_ceiling
from sandbox.directories import (
    SandboxDirs,
    remove_folder,
    sandbox_dirs,
    spare_uids,
    unprivileged_uids,
)
from sandbox.gpus import device_nodes, system_paths
from sandbox.local.bubblewrap_advice import advice
from sandbox.local.launcher import ForkedConnection, LauncherClient
from sandbox.local.subprocess_connection import SubprocessConnection
from sandbox.local.tier import Tier
from sandbox.mounts import SYSTEM, MountPlan, resolved
from sandbox.runtime import SupervisorInstall, install_runtime
from sandbox.supervisor import landlock, processes, seccomp
from sandbox.supervisor.namespaces import ROOT_CAPABILITIES

if TYPE_CHECKING:
    from sandbox.supervisor.confinement import SupervisorSettings

_PID_1 = ("--unshare-pid", "--as-pid-1", "--chdir", "/")
_RESOLVER = Path("/etc/resolv.conf")  # often a link out of /etc
_PROCESSES_FOR_OTHER_SANDBOXES = 2048  # where all count against one user
_ANY_PORT = 20_000
_USE_A_SOCKET = """
from _socket import AF_UNIX, socket
server = socket(AF_UNIX)
server.bind("socket")
server.listen()
socket(AF_UNIX).connect("socket")
"""


async def try_bubblewrap(scratch: Path, hide: Sequence[Path], _: DockerOptions) -> SandboxBackend:
    """Return a backend that uses namespaces, and Landlock too where the kernel has it."""
    if not processes.LINUX:
        raise SandboxUnavailable("needs Linux")
    program = shutil.which("bwrap")
    if program is None:
        raise SandboxUnavailable(
            "not installed (`apt install bubblewrap`, `dnf install bubblewrap`)"
        )
    # The first ABI forbids moving a file between folders, which costs more than it adds here.
    abi = landlock.kernel_abi()
    tier = Tier(program, abi if abi >= landlock.ABI_RENAME else 0, unprivileged_uids())
    with suppress(SandboxUnavailable):
        return await try_tier(tier, scratch=scratch, hide=hide)
    # On an old kernel, or under AppArmor, only bubblewrap itself may be able to make the mounts.
    return await try_tier(replace(tier, forked=False), scratch=scratch, hide=hide)


async def try_landlock(scratch: Path, hide: Sequence[Path], _: DockerOptions) -> SandboxBackend:
    """Return a backend that uses Landlock and seccomp, without namespaces."""
    abi = landlock.kernel_abi() if processes.LINUX else 0
    if not abi:
        raise SandboxUnavailable("needs Linux 5.13 or later, with `landlock` in its `lsm=` list")
    if os.uname().machine not in seccomp.MACHINES:
        raise SandboxUnavailable(f"without bubblewrap, needs {' or '.join(seccomp.MACHINES)}")
    return await try_tier(Tier(None, abi, unprivileged_uids()), scratch=scratch, hide=hide)


async def try_unconfined(scratch: Path, hide: Sequence[Path], _: DockerOptions) -> SandboxBackend:
    """Return a backend that supervises commands but does not isolate them."""
    return await try_tier(Tier(uids=spare_uids()), scratch=scratch, hide=hide)


async def try_tier(tier: Tier, *, scratch: Path, hide: Sequence[Path]) -> SandboxBackend:
    """Return a backend for `tier`, without its socket broker if the machine forbids that."""
    if tier.has_broker:
        with suppress(SandboxUnavailable):
            return await _try_script(tier, _USE_A_SOCKET, scratch, hide)
    return await _try_script(replace(tier, may_broker=False), "", scratch, hide)


async def _try_script(
    tier: Tier, script: str, scratch: Path, hide: Sequence[Path]
) -> SandboxBackend:
    """Install the supervisor, run a Python script on `tier`, and return the backend if it works."""
    scratch = scratch.resolve()
    install = partial(
        install_runtime, other_uid=tier.uids is not None, namespaces=bool(tier.bubblewrap)
    )
    try:
        runtime = await anyio.to_thread.run_sync(install, scratch)
        workspace = Path(tempfile.mkdtemp(prefix="probe-", dir=scratch))
    except OSError as error:
        raise SandboxError(f"cannot write to the scratch folder: {error}") from error
    backend = LocalBackend(tier, runtime, scratch, hide)
    try:
        port = _ANY_PORT if tier.has_broker else None  # an agent has the broker at every ABI
        async with backend.open(SandboxSpec(workspace, gateway_port=port)) as sandbox:
            result = await sandbox.run([str(backend.python), "-I", "-S", "-c", script], timeout=60)
        if result.returncode != 0:
            stderr = result.stderr.decode(errors="replace").strip()
            raise SandboxError(f"a first command exited {result.returncode}: {stderr}")
    except SandboxError as error:
        remove_folder(runtime.folder)
        cure = f". {advice(tier.bubblewrap, str(error))}" if tier.bubblewrap else ""
        raise SandboxUnavailable(f"{str(error).rstrip('.')}{cure}") from error
    finally:
        remove_folder(workspace)
    return backend


class LocalBackend:
    """The `SandboxBackend` of the kinds `bubblewrap`, `landlock` and `none`."""

    image = None

    def __init__(
        self, tier: Tier, runtime: SupervisorInstall, scratch: Path, hide: Sequence[Path]
    ) -> None:
        self.name = tier.name
        self.gaps = tier.gaps
        self.why_no_sockets = tier.why_no_sockets
        self.has_aliases = bool(tier.bubblewrap)
        self.has_layers = bool(tier.bubblewrap) and tier.forked
        self.python = runtime.python
        self._tier = tier
        self._runtime = runtime
        self._scratch = scratch
        self._hide = [Path(os.path.realpath(path)) for path in (scratch, *hide)]
        self._system = resolved([*filter(Path.exists, SYSTEM), *runtime.read])
        argv = runtime.launcher_argv(namespaces=bool(tier.bubblewrap))
        self._launcher = LauncherClient([*_bwrap_for_launcher(tier), *argv])

    @asynccontextmanager
    async def open(self, spec: SandboxSpec) -> AsyncIterator[Sandbox]:
        new_root = bool(self._tier.bubblewrap)
        async with sandbox_dirs(spec, self._scratch, self._tier.uids, new_root=new_root) as dirs:
            first_mark = new_first_mark()
            settings = self._settings(spec, dirs, first_mark)
            connection = self._new_connection(settings)
            relay = GatewayRelay(connection, spec.gateway_port)
            try:
                await connection.launch()
                await connection.set_up(settings)
                variables = {"PATH": self._runtime.path, **dirs.variables}
                yield SupervisedSandbox(connection, spec, dirs, first_mark, variables)
            finally:
                with anyio.CancelScope(shield=True):
                    await connection.close()
                    await relay.close()
                    orphan_mark = None if connection.returncode == 0 else first_mark
                    if processes.LINUX and (orphan_mark or not new_root):
                        await anyio.to_thread.run_sync(self._clean_up, dirs.uid, orphan_mark)

    def _settings(
        self, spec: SandboxSpec, dirs: SandboxDirs, first_mark: int
    ) -> "SupervisorSettings":
        tier, namespaces = self._tier, bool(self._tier.bubblewrap)
        write = resolved([spec.workspace, dirs.home, dirs.temporary, *spec.write])
        resolver = [_RESOLVER] if spec.network and _RESOLVER.exists() else []
        read = self._system | resolved([*spec.read, *system_paths(spec.gpus), *resolver])
        nodes = device_nodes(spec.gpus)
        plan = MountPlan(
            read=read, write=write, hide=self._hide, aliases=dirs.aliases, gpu_nodes=nodes
        )
        brokered = tier.has_broker and _needs_broker(spec, tier.landlock_abi)
        return {
            "workspace": str(dirs.starting_folder),
            "uid": dirs.uid,
            "namespaces": namespaces,
            "mounts": plan.mounts() if namespaces else [],
            "overlays": [
                (str(folder), list(map(str, layers)), str(dirs.overlay_work(folder)))
                for folder, layers in dirs.layers.items()
            ],
            "ids": (os.geteuid(), os.getegid()),
            "landlock_abi": tier.landlock_abi,
            "paths": plan.rules(namespaces=namespaces) if tier.landlock_abi else [],
            "gateway_port": spec.gateway_port,
            "network": spec.network,
            "socket_folders": list(write.values()) if brokered else [],
            "has_gpus": bool(spec.gpus),
            "memory_folders": plan.memory_folders if namespaces else [],
            "own_cgroup": False,
            "first_mark": first_mark,
            "memory": spec.limits.memory,
            "processes": spec.limits.processes,
            "threads": spec.limits.threads,
            "process_ceiling": self._process_ceiling(spec.limits),
            "file_size": spec.limits.file_size,
            "open_files": descriptors.ordinary_limit(),
        }

    def _new_connection(
        self, settings: "SupervisorSettings"
    ) -> ForkedConnection | SubprocessConnection:
        if self._tier.forked:
            return ForkedConnection(self._launcher)
        wrapper = _bwrap_for_supervisor(self._tier, settings)
        return SubprocessConnection([*wrapper, *self._runtime.argv])

    def _process_ceiling(self, limits: Limits) -> int | None:
        """Return the commands' RLIMIT_NPROC, which may count all of the user's processes."""
        if self._tier.counts_own_processes:
            return process_ceiling(limits)
        if not processes.LINUX:
            return None
        on_the_machine = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
        return on_the_machine + limits.threads + _PROCESSES_FOR_OTHER_SANDBOXES

    def _clean_up(self, uid: int | None, orphan_mark: int | None) -> None:
        """Kill the processes that outlived the supervisor, and clear the uid's shared memory."""
        try:
            if orphan_mark is not None:
                _kill_marked(range(orphan_mark, orphan_mark + processes.MARKS_PER_SANDBOX))
            if uid is not None and not self._tier.bubblewrap:
                _remove_shared_memory(uid)
        except OSError as error:
            raise SandboxError(f"cannot clear up after a sandbox: {error}") from error


def _needs_broker(spec: SandboxSpec, abi: int) -> bool:
    """Return whether Landlock alone could not give a sandbox the sockets that it needs."""
    lacks_unix = abi < landlock.ABI_UNIX_SOCKETS
    if spec.network:  # the broker would slow each download's start
        return lacks_unix and bool(spec.gpus)
    return lacks_unix or spec.gateway_port is not None


def _bwrap_for_launcher(tier: Tier) -> list[str]:
    """Return the bubblewrap command to put before the launcher's, if the tier has one.

    The launcher sees what the host sees and may make namespaces, all of which end when it does.
    """
    if not tier.bubblewrap:
        return []
    user = ["--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL"]
    return [tier.bubblewrap, *_PID_1, *(user if tier.uids is None else ()), "--dev-bind", "/", "/"]


def _bwrap_for_supervisor(tier: Tier, settings: "SupervisorSettings") -> list[str]:
    """Return the bubblewrap command that makes one whole sandbox, if the tier has one.

    It makes what `supervisor.namespaces` makes for a fork of the launcher.
    """
    if not tier.bubblewrap:
        return []
    argv = [tier.bubblewrap, *_PID_1, "--unshare-ipc", "--unshare-uts", "--die-with-parent"]
    argv += [] if settings["network"] else ["--unshare-net"]
    if tier.uids is None:
        argv += ["--unshare-user"]
    else:
        argv += ["--cap-drop", "ALL"]
        argv += [word for name in ROOT_CAPABILITIES for word in ("--cap-add", name)]
    return [*argv, *chain.from_iterable(settings["mounts"])]


def _kill_marked(marks: range) -> None:
    """Kill every process that has one of these marks, on behalf of a supervisor that was killed."""
    killed: set[int] = set()
    while True:
        pids = {int(name) for name in os.listdir("/proc") if name.isdigit()} - killed
        marked = {pid for pid in pids if processes.mark_of(pid) in marks}
        if not marked:
            return
        for pid in marked:
            processes.send_signal(pid, signal.SIGKILL)
        killed |= marked


def _remove_shared_memory(uid: int) -> None:
    for path in Path("/dev/shm").glob("*"):
        with suppress(FileNotFoundError):
            if path.lstat().st_uid == uid:
                remove_folder(path)
