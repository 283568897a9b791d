"""Open sandboxes as Docker containers: one for each, holding the usual supervisor."""

import os
import tempfile
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio
from anyio import to_thread

from sandbox.base import (
    MIB,
    DockerOptions,
    Sandbox,
    SandboxBackend,
    SandboxError,
    SandboxSpec,
    SandboxUnavailable,
    UnusableImage,
)
from sandbox.client.connection import GatewayRelay
from sandbox.client.sandbox import SupervisedSandbox, new_first_mark, process_ceiling
from sandbox.directories import SandboxDirs, remove_folder, sandbox_dirs, unprivileged_uids
from sandbox.docker import foreign_image
from sandbox.docker.connection import ContainerConnection
from sandbox.docker.engine import SCRATCH_LABEL, Engine
from sandbox.docker.images import Image, obtain_image
from sandbox.mounts import MountPlan, PathAccess, resolved
from sandbox.runtime import SYSTEM_PATH, copy_supervisor, supervisor_argv

if TYPE_CHECKING:
    from sandbox.supervisor.confinement import SupervisorSettings

# Between the limit and the kernel's ceiling: room for the supervisor, and for it to act first.
_MEMORY_MARGIN = 128 * MIB
_FIRST_COMMAND = "import sys; open('written', 'w').close(); print(sys.executable)"


async def try_docker(
    scratch: Path, hide: Sequence[Path], containers: DockerOptions
) -> SandboxBackend:
    """Find the engine, get the image, run one command, and return the backend if that works."""
    uids = unprivileged_uids()
    scratch = scratch.resolve()
    engine = await to_thread.run_sync(Engine.find, abandon_on_cancel=True)
    if engine.rootless:
        raise SandboxUnavailable(
            "under a rootless engine only a container's root could write to its workspace, and "
            "sandboxes are never root"
        )
    image = await to_thread.run_sync(obtain_image, engine, containers, abandon_on_cancel=True)
    try:
        engine.record_address(scratch)
        backend = DockerBackend(engine, image, containers, scratch, hide, uids)
    except OSError as error:
        raise SandboxError(f"cannot write to the scratch folder: {error}") from error
    try:
        await backend.probe()
    except SandboxError as error:
        raise UnusableImage(
            f"{image.title} cannot run a sandbox. It needs Python 3.9 or later, with ctypes, as "
            f"`python3` on its PATH for any user; and the engine must be able to mount {scratch} "
            f"(SLA_SCRATCH moves it).\n{error}"
        ) from error
    return backend


class DockerBackend:
    """The `SandboxBackend` of the kind `docker`."""

    name = "docker"
    has_aliases = True
    has_layers = False
    why_no_sockets = None

    def __init__(
        self,
        engine: Engine,
        image: Image,
        containers: DockerOptions,
        scratch: Path,
        hide: Sequence[Path],
        uids: range | None,
    ) -> None:
        self.gaps = gaps_of(engine)
        self.image = image.id
        # `probe` replaces this with the interpreter's full path.
        self.python = foreign_image.PYTHON if containers.adopt else Path("python3")
        self._engine = engine
        self._cpus = min(containers.cpus or engine.cpus, engine.cpus)
        self._scratch = scratch
        self._hide = [Path(os.path.realpath(path)) for path in (scratch, *hide)]
        self._uids = uids
        self._runtime = copy_supervisor(scratch)
        # Our `python` comes last: a link to a virtual environment's would leave that environment.
        path = f"{image.variables.get('PATH', SYSTEM_PATH)}:{self._runtime / 'bin'}"
        self._variables = {**image.variables, "PATH": path}

    async def probe(self) -> None:
        """Check that a command can write to its workspace, and find the image's Python."""
        workspace = Path(tempfile.mkdtemp(prefix="probe-", dir=self._scratch))
        try:
            async with self.open(SandboxSpec(workspace)) as sandbox:
                argv = [str(self.python), "-I", "-S", "-c", _FIRST_COMMAND]
                result = await sandbox.run(argv, timeout=60)
            if result.returncode != 0 or not (workspace / "written").exists():
                stderr = result.stderr.decode(errors="replace").strip()
                raise SandboxError(f"a first command could not write to its workspace {stderr}")
        finally:
            remove_folder(workspace)
        self.python = Path(os.fsdecode(result.stdout.rstrip(b"\n")))
        (self._runtime / "bin" / "python").symlink_to(self.python)

    @asynccontextmanager
    async def open(self, spec: SandboxSpec) -> AsyncIterator[Sandbox]:
        async with sandbox_dirs(spec, self._scratch, self._uids, new_root=True) as dirs:
            write = [spec.workspace, dirs.home, dirs.temporary, *spec.write]
            read = [self._runtime, *spec.read]
            plan = MountPlan(
                read=resolved(read), write=resolved(write), hide=self._hide, aliases=dirs.aliases
            )
            settings = _settings(spec, dirs, plan)
            connection = ContainerConnection(self._engine)
            relay = GatewayRelay(connection, spec.gateway_port)
            try:
                await connection.launch(self._configuration(spec, dirs, plan))
                await connection.set_up(settings)
                variables = {**self._variables, **dirs.variables}
                yield SupervisedSandbox(connection, spec, dirs, settings["first_mark"], variables)
            finally:
                with anyio.CancelScope(shield=True):
                    try:
                        await connection.close()
                    finally:
                        await relay.close()

    def _configuration(
        self, spec: SandboxSpec, dirs: SandboxDirs, plan: MountPlan
    ) -> dict[str, Any]:
        """Return the body of the Engine API's `POST /containers/create`."""
        memory = spec.limits.memory + _MEMORY_MARGIN
        in_memory = f"exec,nosuid,nodev,mode=1777,size={memory}"
        host_config = {
            "AutoRemove": True,
            "NetworkMode": "host" if spec.network else "none",
            "IpcMode": "private",
            "UsernsMode": "host",  # a remapped uid could not write to the workspace
            "Init": False,  # the supervisor must be pid 1, whatever the engine's default
            "ReadonlyRootfs": not spec.writable_image,
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "Memory": memory,
            "MemorySwap": memory,
            "NanoCpus": 0 if "CPUs" in self._engine.unenforced else round(self._cpus * 1e9),
            "PidsLimit": process_ceiling(spec.limits),
            "LogConfig": {"Type": "none"},  # the streams carry hidden inputs and tokens
            "Tmpfs": dict.fromkeys(plan.memory_folders, in_memory),
            "Mounts": list(_mounts(plan, omit=dirs.aliases if spec.writable_image else ())),
            "DeviceRequests": _device_requests(spec),
        }
        return {
            "Image": self.image,
            "Entrypoint": supervisor_argv(self.python, self._runtime),
            "Cmd": [],
            # CUDA images say `all`, which an engine whose default runtime is NVIDIA's obeys.
            "Env": [f"NVIDIA_VISIBLE_DEVICES={','.join(g.uuid for g in spec.gpus) or 'void'}"],
            "WorkingDir": "/",
            "User": f"{dirs.uid or os.geteuid()}:{dirs.uid or os.getegid()}",
            "Labels": {SCRATCH_LABEL: str(self._scratch)},
            "Healthcheck": {"Test": ["NONE"]},
            "OpenStdin": True,
            "StdinOnce": True,  # so that its input closes when the host process dies
            "HostConfig": host_config,
        }


def gaps_of(engine: Engine) -> list[str]:
    """Return the limits that this engine cannot enforce, a sentence each."""
    conditions = {
        "This engine cannot limit CPUs.": "CPUs" in engine.unenforced,
        "This engine holds no ceiling on memory, so only measurement limits it.": (
            "memory" in engine.unenforced
        ),
        "This engine holds no ceiling on processes: until a fork bomb is killed, forks in other "
        "sandboxes may fail.": "processes" in engine.unenforced,
    }
    return [gap for gap, applies in conditions.items() if applies]


def _device_requests(spec: SandboxSpec) -> list[dict[str, Any]]:
    ids, needs = [gpu.uuid for gpu in spec.gpus], ["gpu", "compute", "utility"]
    return [{"Driver": "nvidia", "DeviceIDs": ids, "Capabilities": [needs]}] if ids else []


def _mounts(plan: MountPlan, omit: Collection[Path]) -> Iterator[dict[str, Any]]:
    for target, (path, access) in plan.places().items():
        if target in omit:
            continue
        if access is not PathAccess.HIDDEN:
            yield _bind(path, target, writable=access is PathAccess.WRITE)
        elif os.path.isdir(path):  # covered by an empty one, which is root's
            yield {"Type": "tmpfs", "Target": str(target), "TmpfsOptions": {"Mode": 0o755}}
        elif os.path.exists(path):
            yield _bind(Path(os.devnull), target, writable=False)


def _bind(path: Path, target: Path, *, writable: bool) -> dict[str, Any]:
    return {
        "Type": "bind",
        "Source": str(path),
        "Target": str(target),
        "ReadOnly": not writable,
        "BindOptions": {"NonRecursive": True},  # older engines leave inner mounts writable
    }


def _settings(spec: SandboxSpec, dirs: SandboxDirs, plan: MountPlan) -> "SupervisorSettings":
    return {
        "workspace": str(dirs.starting_folder),
        "uid": None,  # the whole container has it already
        "namespaces": True,
        "mounts": [],
        "overlays": [],
        "ids": (os.geteuid(), os.getegid()),
        "landlock_abi": 0,
        "paths": [],
        "gateway_port": spec.gateway_port,
        "network": spec.network,
        "socket_folders": [],
        "has_gpus": bool(spec.gpus),
        "memory_folders": plan.memory_folders,
        "own_cgroup": True,
        "first_mark": new_first_mark(),
        "memory": spec.limits.memory,
        "processes": spec.limits.processes,
        "threads": spec.limits.threads,
        "process_ceiling": None,  # the cgroup enforces it
        "file_size": spec.limits.file_size,
        "open_files": None,  # a container has the engine's limit
    }
