"""Sandboxes on the daemon's own kernel: bubblewrap, Landlock, both or neither."""

import os
import secrets
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from sandbox.base import Limits, Sandbox, SandboxError, SandboxSpec
from sandbox.client.connection import Relay
from sandbox.client.sandbox import SupervisedSandbox, process_ceiling
from sandbox.directories import SandboxDirs, remove_folder, sandbox_dirs
from sandbox.gpus import device_nodes, system_paths
from sandbox.local.launcher import ForkedConnection, LauncherClient
from sandbox.local.subprocess_connection import SubprocessConnection
from sandbox.local.tier import Tier
from sandbox.mounts import SYSTEM, MountPlan, resolved
from sandbox.runtime import SupervisorInstall
from sandbox.supervisor import processes
from sandbox.supervisor.namespaces import POWERS_UNDER_ROOT

if TYPE_CHECKING:
    from sandbox.supervisor.confinement import Settings

_PID_1 = ("--unshare-pid", "--as-pid-1", "--chdir", "/")
_RESOLVER = Path("/etc/resolv.conf")  # often a link out of /etc
_ROOM_FOR_OTHER_SANDBOXES = 2048  # processes, where all count against one user


def around_launcher(tier: Tier) -> list[str]:
    """It sees what the daemon does and may make namespaces, all of which end when it does."""
    if not tier.bubblewrap:
        return []
    user = ["--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL"]
    return [tier.bubblewrap, *_PID_1, *(user if tier.uids is None else ()), "--dev-bind", "/", "/"]


def around_supervisor(tier: Tier, settings: "Settings") -> list[str]:
    """One whole sandbox: what `supervisor.namespaces` makes for a fork of the launcher."""
    if not tier.bubblewrap:
        return []
    argv = [tier.bubblewrap, *_PID_1, "--unshare-ipc", "--unshare-uts", "--die-with-parent"]
    argv += [] if settings["network"] else ["--unshare-net"]
    if tier.uids is None:
        argv += ["--unshare-user"]
    else:
        argv += ["--cap-drop", "ALL"]
        argv += [word for power in POWERS_UNDER_ROOT for word in ("--cap-add", power)]
    return [*argv, *chain.from_iterable(settings["mounts"])]


class LocalBackend:
    image = None

    def __init__(
        self, tier: Tier, runtime: SupervisorInstall, scratch: Path, hide: Sequence[Path]
    ) -> None:
        self.name = tier.name
        self.gaps = tier.gaps
        self.has_aliases = bool(tier.bubblewrap)
        self.python = runtime.python
        self._tier = tier
        self._runtime = runtime
        self._scratch = scratch
        self._hide = [Path(os.path.realpath(path)) for path in (scratch, *hide)]
        self._system = resolved([*filter(Path.exists, SYSTEM), *runtime.read])
        argv = runtime.launcher_argv(namespaces=bool(tier.bubblewrap))
        self._launcher = LauncherClient([*around_launcher(tier), *argv])

    @asynccontextmanager
    async def open(self, spec: SandboxSpec) -> AsyncIterator[Sandbox]:
        new_root = bool(self._tier.bubblewrap)
        async with sandbox_dirs(spec, self._scratch, self._tier.uids, new_root=new_root) as own:
            first_mark = (1 + secrets.randbits(30)) * processes.MARKS_PER_SANDBOX
            settings = self._settings(spec, own, first_mark)
            link = self._link(settings)
            relay = Relay(link, spec.gateway_port)
            try:
                await link.launch()
                await link.set_up(settings)
                variables = {"PATH": self._runtime.path, **own.variables}
                yield SupervisedSandbox(link, spec, own.home, variables, own.give_home)
            finally:
                with anyio.CancelScope(shield=True):
                    await link.close()
                    await relay.close()
                    orphans = None if link.returncode == 0 else first_mark
                    if processes.LINUX and (orphans or not new_root):
                        await anyio.to_thread.run_sync(self._clear, own.uid, orphans)

    def _settings(self, spec: SandboxSpec, own: SandboxDirs, first_mark: int) -> "Settings":
        tier, namespaces = self._tier, bool(self._tier.bubblewrap)
        write = resolved([spec.workspace, own.home, own.temporary])
        resolver = [_RESOLVER] if spec.network and _RESOLVER.exists() else []
        read = self._system | resolved([*spec.read, *system_paths(spec.gpus), *resolver])
        nodes = device_nodes(spec.gpus)
        view = MountPlan(
            read=read, write=write, hide=self._hide, aliases=own.aliases, gpu_nodes=nodes
        )
        return {
            "workspace": str(own.starting_folder),
            "uid": own.uid,
            "namespaces": namespaces,
            "mounts": view.mounts() if namespaces else [],
            "ids": (os.geteuid(), os.getegid()),
            "landlock_abi": tier.landlock_abi,
            "paths": view.rules(namespaces=namespaces) if tier.landlock_abi else [],
            "gateway_port": spec.gateway_port,
            "network": spec.network,
            "memory_folders": view.memory_folders if namespaces else [],
            "own_cgroup": False,
            "first_mark": first_mark,
            "memory": spec.limits.memory,
            "processes": spec.limits.processes,
            "process_ceiling": self._process_ceiling(spec.limits),
            "file_size": spec.limits.file_size,
        }

    def _link(self, settings: "Settings") -> ForkedConnection | SubprocessConnection:
        if self._tier.forked:
            return ForkedConnection(self._launcher)
        wrapper = around_supervisor(self._tier, settings)
        return SubprocessConnection([*wrapper, *self._runtime.argv])

    def _process_ceiling(self, limits: Limits) -> int | None:
        if self._tier.counts_own_processes:
            return process_ceiling(limits)
        if not processes.LINUX:
            return None
        on_the_machine = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
        return on_the_machine + limits.processes + _ROOM_FOR_OTHER_SANDBOXES

    def _clear(self, uid: int | None, orphans: int | None) -> None:
        try:
            if orphans is not None:
                _kill_marked(range(orphans, orphans + processes.MARKS_PER_SANDBOX))
            if uid is not None and not self._tier.bubblewrap:
                _remove_shared_memory(uid)
        except OSError as error:
            raise SandboxError(f"cannot clear up after a sandbox: {error}") from error


def _kill_marked(marks: range) -> None:
    """Do the last duty of a supervisor that was killed."""
    killed: set[int] = set()
    while True:
        pids = {int(name) for name in os.listdir("/proc") if name.isdigit()} - killed
        marked = {pid for pid in pids if processes.mark_of(pid) in marks}
        if not marked:
            return
        for pid in marked:
            processes.send(pid, signal.SIGKILL)
        killed |= marked


def _remove_shared_memory(uid: int) -> None:
    for path in Path("/dev/shm").glob("*"):
        with suppress(FileNotFoundError):
            if path.lstat().st_uid == uid:
                remove_folder(path)
