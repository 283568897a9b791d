"""Sandboxes on the daemon's own kernel: bubblewrap, Landlock, both or neither."""

import os
import secrets
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from sandbox import bubblewrap
from sandbox.folders import remove_folder
from sandbox.forked_link import ForkedLink, Launcher
from sandbox.gpus import device_nodes, system_paths
from sandbox.inside import processes
from sandbox.interface import Limits, Sandbox, SandboxError, Spec
from sandbox.premises import Premises, premises_for
from sandbox.process_link import ProcessLink
from sandbox.relay import Relay
from sandbox.runtime import Runtime
from sandbox.supervised import SupervisedSandbox, process_ceiling
from sandbox.tier import Tier
from sandbox.view import SYSTEM, View, resolved

if TYPE_CHECKING:
    from sandbox.inside.confinement import Settings

_RESOLVER = Path("/etc/resolv.conf")  # often a link out of /etc
_ROOM_FOR_OTHER_SANDBOXES = 2048  # processes, where all count against one user


class LocalIsolation:
    image = None

    def __init__(self, tier: Tier, runtime: Runtime, scratch: Path, hide: Sequence[Path]) -> None:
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
        self._launcher = Launcher([*bubblewrap.around_launcher(tier), *argv])

    @asynccontextmanager
    async def open(self, spec: Spec) -> AsyncIterator[Sandbox]:
        new_root = bool(self._tier.bubblewrap)
        async with premises_for(spec, self._scratch, self._tier.uids, new_root=new_root) as own:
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

    def _settings(self, spec: Spec, own: Premises, first_mark: int) -> "Settings":
        tier, namespaces = self._tier, bool(self._tier.bubblewrap)
        write = resolved([spec.workspace, own.home, own.temporary])
        resolver = [_RESOLVER] if spec.network and _RESOLVER.exists() else []
        read = self._system | resolved([*spec.read, *system_paths(spec.gpus), *resolver])
        nodes = device_nodes(spec.gpus)
        view = View(read=read, write=write, hide=self._hide, aliases=own.aliases, gpu_nodes=nodes)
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

    def _link(self, settings: "Settings") -> ForkedLink | ProcessLink:
        if self._tier.forked:
            return ForkedLink(self._launcher)
        wrapper = bubblewrap.around_supervisor(self._tier, settings)
        return ProcessLink([*wrapper, *self._runtime.argv])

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
