"""What every kind of sandbox offers. Paths are the same inside as outside."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

MIB = 1 << 20
GIB = 1 << 30


class SandboxError(Exception):
    """The machine could not provide or keep a sandbox. Never the confined program's fault."""


class SandboxUnavailable(SandboxError):
    """This kind of isolation cannot be had here; the message says what to install or change."""


class UnusableImage(SandboxUnavailable):
    """Docker works, but the image cannot be had or cannot run a sandbox."""


@dataclass(frozen=True)
class Limits:
    memory: int = 4 * GIB  # of all the sandbox's processes together
    processes: int = 512
    file_size: int = 2 * GIB
    output: int = 16 * MIB  # kept of each stream of a command: its head and its tail


@dataclass(frozen=True)
class Gpu:
    uuid: str
    node: Path


@dataclass(frozen=True)
class SandboxSpec:
    """One sandbox. It also gets the system's programs, and a new home and temporary folder."""

    workspace: Path  # where commands start; all in it becomes the sandbox's, so no hard links
    read: Sequence[Path] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    limits: Limits = Limits()
    gateway_port: int | None = None  # the one port on the daemon's loopback that it may reach
    network: bool = False  # all of the machine's, its loopback included; it then needs no gateway
    home: Path | None = None  # in place of a new one; like the workspace, it outlives the sandbox
    # Second paths for some of the folders above, where `Isolation.has_aliases`. Commands know the
    # workspace and the home by theirs.
    aliases: Mapping[Path, Path] = field(default_factory=dict)
    in_home: Mapping[str, Path] = field(default_factory=dict)  # links to make there, by name
    # Set last, with `$NAME` standing for what the sandbox would otherwise have.
    env_templates: Mapping[str, str] = field(default_factory=dict)
    gpus: Sequence[Gpu] = ()
    # Of a container: its own copy of the image may change, as far as permissions allow. What has
    # an alias is then there alone, out of the way of scripts that clear /tmp.
    writable_image: bool = False


@dataclass(frozen=True)
class Dockerfile:
    path: Path  # its folder is the build context
    digest: str  # of that folder's content, to know it when it was built before


@dataclass(frozen=True)
class DockerOptions:
    """What sandboxes are made of, should they be Docker's."""

    image: str | Dockerfile | None = None  # None: the default
    requirements: Sequence[str] = ()  # Python packages to add to it
    cpus: float | None = None  # for each; None: all that the engine has
    adopt: bool = False  # the image was built for another harness: see containers/adoption

    @property
    def required(self) -> bool:
        """Whether no other kind of sandbox could honour this."""
        return self.image is not None or self.cpus is not None


@dataclass(frozen=True)
class ExitStatus:
    returncode: int  # negative for a signal
    limit: str | None = None  # "time", "memory", "processes" or "file size", if one ended it


@dataclass(frozen=True)
class RunResult:
    returncode: int
    stdout: bytes
    stderr: bytes
    seconds: float  # measured outside the confined command
    limit: str | None = None  # as in Exit
    truncated: bool = False  # the middle of a stream was cut to fit Limits.output


class Process(Protocol):
    """A running command that is talked to over its standard input and output."""

    @property
    def stderr(self) -> bytes:
        """The head and tail of what it has written there so far."""

    async def send(self, data: bytes) -> None:
        """Write to its input. Data for a process that has gone is dropped."""

    async def close_input(self) -> None: ...

    async def receive(self) -> bytes:
        """The next bytes of its output; empty once it has exited and all were delivered."""

    async def wait(self) -> ExitStatus: ...


class Sandbox(Protocol):
    @property
    def home(self) -> Path: ...

    @property
    def gateway_url(self) -> str | None:
        """`http://127.0.0.1:PORT`: where, from inside, `Spec.gateway_port` answers."""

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
    ) -> Process: ...

    async def freeze(self) -> None:
        """Suspend every confined process, detached ones too, until `thaw`. Timeouts stand still."""

    async def thaw(self) -> None: ...


class SandboxBackend(Protocol):
    """A way of making sandboxes that works on this machine."""

    @property
    def name(self) -> str:
        """The tier in force, such as `bubblewrap+landlock`."""

    @property
    def gaps(self) -> Sequence[str]:
        """What this tier cannot stop here, a sentence each."""

    @property
    def image(self) -> str | None:
        """The id of the image whose programs sandboxes get, or None for the machine's own."""

    @property
    def has_aliases(self) -> bool:
        """Whether it can show a folder at another path."""

    @property
    def python(self) -> Path:
        """An interpreter that every sandbox can run, without the harness's packages."""

    def open(self, spec: SandboxSpec) -> AbstractAsyncContextManager[Sandbox]:
        """On leaving, cancelled or not, every process has ended and a new home is gone."""
