"""Turn a fork of the supervisor into a confined command."""

from __future__ import annotations

import os
import resource

from . import landlock, seccomp, syscalls
from .processes import LINUX, RLIMIT_LOCKS, signal
from .socket_broker import SocketBroker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn, TypedDict

    class SupervisorSettings(TypedDict):
        """What the host sends to a supervisor in the SETUP frame."""

        workspace: str
        uid: int | None  # the sandbox's own, when the host runs as root
        namespaces: bool
        mounts: list[tuple[str, ...]]  # as bubblewrap's options, for a supervisor that makes them
        overlays: list[tuple[str, list[str], str]]  # the arguments of `overlayfs.mount`
        ids: tuple[int, int]  # the host's user and group
        landlock_abi: int  # 0: none
        paths: list[tuple[str, int]]  # Landlock's rules
        gateway_port: int | None
        network: bool  # whether it shares the machine's network
        socket_folders: list[str]  # where the broker lets it connect; none if there is no broker
        has_gpus: bool
        memory_folders: list[str]  # private, and held in memory
        own_cgroup: bool  # whether it has a cgroup, whose memory limit the kernel enforces
        first_mark: int  # plus a command's channel, this is its mark: see processes.RLIMIT_LOCKS
        memory: int
        processes: int
        threads: int
        process_ceiling: int | None  # RLIMIT_NPROC, for a fork bomb between two measurements
        file_size: int
        open_files: int | None  # the soft RLIMIT_NOFILE, if the host has raised its own


CANNOT_START = 127


class Confinement:
    """The limits, uid, Landlock ruleset and seccomp filter that every command of a sandbox gets."""

    def __init__(self, settings: SupervisorSettings) -> None:
        self._settings = settings
        self._ruleset: landlock.Ruleset | None = None
        self._filter: seccomp.Filter | None = None
        self.broker: SocketBroker | None = None
        abi = settings["landlock_abi"]
        namespaces = settings["namespaces"]
        port = settings["gateway_port"]
        network = settings["network"]
        if abi:
            ports = None if namespaces or network else ([] if port is None else [port])
            # The scope also blocks signals between commands, so it is the last resort.
            scope_signals = not namespaces and settings["uid"] is None
            scope_sockets = network or not namespaces
            self._ruleset = landlock.Ruleset(
                abi, settings["paths"], ports, scope_signals, scope_sockets
            )
        machine = os.uname().machine
        if (abi or namespaces) and machine in seccomp.MACHINES:
            self._filter = rules = seccomp.Filter(machine)
            seccomp.deny_on_every_tier(rules)
            if folders := settings["socket_folders"]:
                self.broker = SocketBroker(folders, port, network, rules.number_of("listen"))
            if not namespaces:
                seccomp.deny_without_namespaces(rules, abi)
                seccomp.deny_sockets(
                    rules,
                    abi,
                    tcp=port is not None and not network,
                    network=network,
                    brokered=bool(self.broker),
                    gpus=settings["has_gpus"],
                )

    def exec_command(
        self, argv: list[bytes], env: dict[bytes, bytes], streams: list[int], mark: int
    ) -> NoReturn:
        """Confine this process and replace it with the command, or exit with `CANNOT_START`."""
        try:
            for standard, fd in enumerate(streams):
                os.dup2(fd, standard)
            os.setsid()
            self._set_rlimits(mark)
            self._drop_privileges()
            _execvpe(argv, env)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            os.write(2, argv[0][:1024] + f": {reason}\n".encode())
        finally:
            os._exit(CANNOT_START)

    def _set_rlimits(self, mark: int) -> None:
        _lower_rlimit(resource.RLIMIT_CORE, 0)
        _lower_rlimit(resource.RLIMIT_FSIZE, self._settings["file_size"])
        if self._settings["process_ceiling"] is not None:
            _lower_rlimit(resource.RLIMIT_NPROC, self._settings["process_ceiling"])
        if LINUX:
            _lower_rlimit(RLIMIT_LOCKS, mark)
        if (soft := self._settings["open_files"]) is not None:
            hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))

    def _drop_privileges(self) -> None:
        """Switch to the sandbox's uid and workspace, then apply Landlock and seccomp."""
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
            syscalls.prctl(syscalls.PR_SET_NO_NEW_PRIVS, 1)
        if self._ruleset:
            self._ruleset.enter()
        if self._filter and self.broker:
            self.broker.register(self._filter.enter_with_listener(self._settings["landlock_abi"]))
        elif self._filter:
            self._filter.enter()


def _lower_rlimit(limit: int, value: int) -> None:
    hard = resource.getrlimit(limit)[1]
    if hard != resource.RLIM_INFINITY:
        value = min(value, hard)
    resource.setrlimit(limit, (value, value))


def _execvpe(argv: list[bytes], env: dict[bytes, bytes]) -> NoReturn:
    """Do what `os.execvpe` does, without its import of `warnings` for every command."""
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
