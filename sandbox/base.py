"""Define the interface that every kind of sandbox implements.

A `SandboxBackend` opens a `Sandbox` from a `SandboxSpec`, and a `Sandbox` runs commands. Paths are
the same inside a sandbox as outside.

To add a kind of sandbox:

1. Write a module with a class that implements `SandboxBackend`, and a `BackendFactory`: a function
   that tries the backend once and returns it, or raises `SandboxUnavailable`.
2. Add that function to `BACKENDS` in `backends.py`, under the name that `sandbox.kind` will take.

A backend that can start Python can reuse the supervisor, as `docker/backend.py` does: subclass
`SupervisorConnection`, and `SupervisedSandbox` does the rest. To run the conformance tests on the
new kind, add it to `TIERS` and the `tier` fixture in `tests/sandbox/conftest.py`.
"""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from sandbox.disk_use import SandboxStorage

MIB = 1 << 20
GIB = 1 << 30


class SandboxError(Exception):
    """The machine could not provide or keep a sandbox. It is never the confined program's fault."""


class SandboxUnavailable(SandboxError):
    """This kind of sandbox does not work here. The message says what to install or change."""


class UnusableImage(SandboxUnavailable):
    """Docker works, but the image cannot be had or cannot run a sandbox."""


@dataclass(frozen=True)
class Limits:
    """The resources that one sandbox may use. Sizes are in bytes."""

    memory: int = 4 * GIB  # of all the sandbox's processes together
    processes: int = 512
    file_size: int = 1024 * GIB  # what a sandbox really writes is held by `disk_watch.py`
    output: int = 16 * MIB  # kept of each stream of a command: its head and its tail

    @property
    def threads(self) -> int:
        """The limit on all its threads together. Numerical libraries start some for each core."""
        return 8 * self.processes + 64 * (os.cpu_count() or 1)


@dataclass(frozen=True)
class Gpu:
    """An NVIDIA GPU and its device node."""

    uuid: str
    node: Path


@dataclass(frozen=True)
class SandboxSpec:
    """What one sandbox may read, write, reach and use.

    It also gets the system's programs, and a new home and temporary folder.
    """

    workspace: Path  # where commands start; all in it becomes the sandbox's, so no hard links
    read: Sequence[Path] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    limits: Limits = Limits()
    gateway_port: int | None = None  # the one port on the host's loopback that it may reach
    network: bool = False  # the machine's whole network, with its loopback; no gateway is needed
    home: Path | None = None  # in place of a new one; like the workspace, it outlives the sandbox
    # Second paths for some of the folders above, where `SandboxBackend.has_aliases`. Commands see
    # the workspace and the home at their aliases.
    aliases: Mapping[Path, Path] = field(default_factory=dict)
    # Folders whose files show through the workspace or the home, the topmost first, where
    # `SandboxBackend.has_layers`. They are never written: a file is copied when it is changed.
    layers: Mapping[Path, Sequence[Path]] = field(default_factory=dict)
    in_home: Mapping[str, Path] = field(default_factory=dict)  # links to make there, by name
    # Set last, with `$NAME` standing for what the sandbox would otherwise have.
    env_templates: Mapping[str, str] = field(default_factory=dict)
    gpus: Sequence[Gpu] = ()
    # Whether a container may change its own copy of the image, as far as permissions allow. A
    # folder with an alias is then mounted only there, out of the way of scripts that clear /tmp.
    writable_image: bool = False
    write: Sequence[Path] = ()  # further files that it may write, as far as their modes allow


@dataclass(frozen=True)
class Dockerfile:
    """A Dockerfile to build the sandboxes' image from."""

    path: Path  # its folder is the build context
    digest: str  # of that folder's content, to recognise an image that is built already
    base: "str | Dockerfile | None" = None  # an image that it may start from, as $SLA_IMAGE


@dataclass(frozen=True)
class DockerOptions:
    """The image and CPUs of sandboxes, if they are Docker containers."""

    image: str | Dockerfile | None = None  # None: the default
    requirements: Sequence[str] = ()  # Python packages to add to it
    cpus: float | None = None  # for each sandbox; None: all that the engine has
    adopt: bool = False  # the image was built for another harness: see docker/foreign_image

    @property
    def required(self) -> bool:
        """Whether only Docker can honour these options."""
        return self.image is not None or self.cpus is not None


@dataclass(frozen=True)
class ExitStatus:
    """How a command ended."""

    returncode: int  # negative for a signal
    limit: str | None = None  # what ended it: time, memory, processes, threads or file size


@dataclass(frozen=True)
class RunResult:
    """How a command ended, and what it printed."""

    returncode: int
    stdout: bytes
    stderr: bytes
    seconds: float  # measured outside the confined command
    limit: str | None = None  # as in ExitStatus
    truncated: bool = False  # the middle of a stream was cut to fit Limits.output


@dataclass(frozen=True)
class ResourceUse:
    """What a sandbox used while a `Stopwatch` let it run."""

    seconds: float
    cpu_seconds: float  # of all its processes, in user and kernel mode
    instructions: int | None = None  # of a command that was counted, in user mode


class SandboxBackend(Protocol):
    """A way of making sandboxes that works on this machine."""

    @property
    def name(self) -> str:
        """The tier in force, such as `bubblewrap+landlock`."""

    @property
    def gaps(self) -> Sequence[str]:
        """What this tier cannot stop here, a sentence each."""

    @property
    def why_no_sockets(self) -> str | None:
        """Why agents cannot serve Unix sockets here, and the cure; or None if they can."""

    @property
    def image(self) -> str | None:
        """The id of the image whose programs sandboxes get, or None for the machine's own."""

    @property
    def has_aliases(self) -> bool:
        """Whether it can show a folder at another path."""

    @property
    def has_layers(self) -> bool:
        """Whether it can mount layers, if the kernel and the disk can: see `layers.py`."""

    @property
    def python(self) -> Path:
        """An interpreter that every sandbox can run, without the harness's packages."""

    def open(self, spec: SandboxSpec) -> AbstractAsyncContextManager["Sandbox"]:
        """Open a sandbox.

        On leaving the context, cancelled or not, every process has ended and a new home is gone.
        """


class Sandbox(Protocol):
    """An open sandbox, in which any number of commands can run."""

    @property
    def home(self) -> Path:
        """The home folder, which the host may fill before the first command."""

    @property
    def storage(self) -> SandboxStorage:
        """The places where it can keep data, for `disk_watch.py` to measure."""

    @property
    def gateway_url(self) -> str | None:
        """The `http://127.0.0.1:PORT` at which commands reach `SandboxSpec.gateway_port`."""

    async def run(
        self,
        argv: Sequence[str],
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> RunResult:
        """Run a command to its end. One that cannot be started exits 127, as in a shell."""

    async def start(
        self, argv: Sequence[str], *, env: Mapping[str, str] | None = None
    ) -> "Process":
        """Start a command, and return without waiting for it."""

    async def freeze(self) -> None:
        """Suspend every confined process, detached ones too, until `thaw`. Timeouts stand still."""

    async def thaw(self) -> None: ...

    def stopwatch(self) -> "Stopwatch":
        """Begin to measure the sandbox. Call this once, before its first command."""


class Stopwatch(Protocol):
    """Lets a frozen sandbox run for one request at a time, and measures it from next to it."""

    async def run(self, argv: Sequence[str], *, stdin: bytes, count: bool = False) -> RunResult:
        """Thaw the sandbox until this command has ended. `count` needs `can_count`."""

    async def send(self, process: "Process", data: bytes, *, lines: int) -> None:
        """Write to a process, and thaw the sandbox until that has written this many lines."""

    async def stop(self) -> ResourceUse | None:
        """Freeze the sandbox, and return what it has used since the last call.

        The result is None if the sandbox has been killed.
        """

    async def can_count(self) -> bool:
        """Return whether the kernel gives this sandbox a hardware counter of instructions."""


class Process(Protocol):
    """A running command that is talked to over its standard input and output."""

    @property
    def stderr(self) -> bytes:
        """The head and tail of what it has written to its standard error so far."""

    async def send(self, data: bytes) -> None:
        """Write to its input. Data for a process that has gone is dropped."""

    async def close_input(self) -> None: ...

    async def receive(self) -> bytes:
        """Return the next bytes of its output, or none once it has exited and all were read."""

    async def wait(self) -> ExitStatus: ...


# Takes the scratch folder, the paths that no sandbox may read, and the options for Docker.
BackendFactory = Callable[[Path, Sequence[Path], DockerOptions], Awaitable[SandboxBackend]]
