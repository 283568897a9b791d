"""Turning a fork of the supervisor into a confined command."""

from __future__ import annotations

import os
import resource

from . import landlock, seccomp, syscalls
from .processes import LINUX, RLIMIT_LOCKS, signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn, TypedDict

    class Settings(TypedDict):
        workspace: str
        uid: int | None  # the sandbox's own, when the daemon is root
        namespaces: bool
        mounts: list[tuple[str, ...]]  # as bubblewrap's options, for a supervisor that makes them
        ids: tuple[int, int]  # the daemon's user and group
        landlock_abi: int  # 0: none
        paths: list[tuple[str, int]]  # Landlock's rules
        gateway_port: int | None
        network: bool  # the machine's own
        memory_folders: list[str]  # private, and held in memory
        own_cgroup: bool  # whose ceiling on memory the kernel holds
        first_mark: int
        memory: int
        processes: int
        process_ceiling: int | None  # the kernel's, for a fork bomb between two measurements
        file_size: int


CANNOT_START = 127


class Confinement:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._layers: list[landlock.Ruleset | seccomp.Filter] = []
        abi, alone, port = (
            settings["landlock_abi"],
            not settings["namespaces"],
            settings["gateway_port"],
        )
        network = settings["network"]
        if abi:
            ports = ([] if port is None else [port]) if alone and not network else None
            # The scope also parts one command from the next, so it is the last resort.
            scope_signals = alone and settings["uid"] is None
            self._layers.append(
                landlock.Ruleset(abi, settings["paths"], ports, scope_signals, alone or network)
            )
        machine = os.uname().machine
        if (abi or not alone) and machine in seccomp.MACHINES:
            calls = seccomp.Filter(machine)
            seccomp.on_every_tier(calls)
            if alone:
                seccomp.without_namespaces(calls, abi, gateway=port is not None, network=network)
            self._layers.append(calls)

    def become(
        self, argv: list[bytes], env: dict[bytes, bytes], streams: list[int], mark: int
    ) -> NoReturn:
        try:
            for standard, fd in enumerate(streams):
                os.dup2(fd, standard)
            os.setsid()
            self._limit(mark)
            self._enter()
            _execute(argv, env)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            os.write(2, argv[0][:1024] + f": {reason}\n".encode())
        finally:
            os._exit(CANNOT_START)

    def _limit(self, mark: int) -> None:
        _lower(resource.RLIMIT_CORE, 0)
        _lower(resource.RLIMIT_FSIZE, self._settings["file_size"])
        if self._settings["process_ceiling"] is not None:
            _lower(resource.RLIMIT_NPROC, self._settings["process_ceiling"])
        if LINUX:
            _lower(RLIMIT_LOCKS, mark)

    def _enter(self) -> None:
        uid = self._settings["uid"]
        if uid is not None:
            os.setgroups([])
            os.setgid(uid)
            os.setuid(uid)
        os.chdir(self._settings["workspace"])
        os.umask(0o022)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        if LINUX:
            syscalls.prctl(syscalls.SET_NO_NEW_PRIVS, 1)
        for layer in self._layers:
            layer.enter()


def _lower(limit: int, value: int) -> None:
    hard = resource.getrlimit(limit)[1]
    if hard != resource.RLIM_INFINITY:
        value = min(value, hard)
    resource.setrlimit(limit, (value, value))


def _execute(argv: list[bytes], env: dict[bytes, bytes]) -> NoReturn:
    """`os.execvpe`, which would import `warnings` for every command."""
    if b"/" in argv[0]:
        os.execve(argv[0], argv, env)
    failure = OSError("command not found")
    for folder in env[b"PATH"].split(b":"):
        path = os.path.join(folder, argv[0])
        try:
            os.execve(path, argv, env)
        except OSError as error:
            if os.path.isfile(path):
                failure = error
    raise failure
