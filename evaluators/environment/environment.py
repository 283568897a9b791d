"""An environment is what a task gives to Workers, candidates and the judge alike."""

import os
import tempfile
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import anyio
from anyio import to_thread

from evaluators.environment.compile_caches import cache_variables, repoint_triton_cache
from evaluators.environment.file_times import FileTimes
from evaluators.environment.host_paths import HostPaths, environment_error
from evaluators.environment.large_files import PARTS
from evaluators.environment.prepared import BuildCache, PreparedWorkspace, parts_in
from evaluators.environment.virtualenv import cached_virtualenv
from evaluators.errors import InputError
from evaluators.files.repository import add_repository
from evaluators.files.snapshot import write_tree
from evaluators.files.tree import Tree
from evaluators.machine.exclusive import ExclusiveAccess
from evaluators.machine.gpus import GpuPool
from evaluators.task import Task
from sandbox import remove_folder
from sandbox.base import Dockerfile, Gpu, Limits, SandboxBackend, SandboxError, SandboxSpec
from sandbox.disk_watch import DiskWatcher
from sandbox.runtime import copy_modules

_PROGRAMS = Path(__file__).parents[1] / "programs"
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_DEFAULT_LIMITS = Limits()
_FIXED_PLACE = Path("/sla")  # build tools record absolute paths
_LONG_AGO = (1e9, 1e9)


@dataclass(frozen=True)
class Environment:
    """A task's installed software on this machine, which makes workspaces and sandbox specs."""

    backend: SandboxBackend
    scratch: Path
    public: Tree
    virtualenv: Path | None  # None with an image or an interpreter that holds the requirements
    programs: Path  # a copy, as sandboxes cannot see the harness's installation
    host_paths: HostPaths
    disk: DiskWatcher
    prepared: PreparedWorkspace | None = None  # what the task's setup left
    builds: BuildCache = field(default_factory=BuildCache)
    gpus: GpuPool = field(default_factory=GpuPool)
    exclusive_access: ExclusiveAccess = field(default_factory=ExclusiveAccess)
    workdir: Path | None = None  # where every sandbox finds its workspace
    copy_on_write: bool = False  # whether large prepared files are mounted rather than copied
    git_excludes: Sequence[str] | None = None  # None unless workspaces are git repositories
    file_times: FileTimes | None = None  # for an adopted image, whose seed may hold build products
    scoring_backend: SandboxBackend | None = None  # of `environment.scoring`
    scoring_workdir: Path | None = None
    _layers: dict[Path, tuple[Path, ...]] = field(default_factory=dict)  # by open workspace

    @property
    def for_scoring(self) -> "Environment":
        """The environment in which a candidate serves the judge."""
        backend, workdir = self.scoring_backend, self.scoring_workdir or self.workdir
        return replace(self, backend=backend, workdir=workdir) if backend else self

    @asynccontextmanager
    async def workspace(self, tree: Tree) -> AsyncIterator[Path]:
        """Yield a new folder that holds the tree, beside a copy of the task's public files."""
        outer = _new_folder(self.scratch, "work-")
        try:
            await to_thread.run_sync(self._fill, outer, tree)
            yield outer / "workspace"
        finally:
            with anyio.CancelScope(shield=True):
                await to_thread.run_sync(remove_folder, outer)

    def prepared_workspace(
        self, tree: Tree, clear_in_home: Collection[str] = ()
    ) -> AbstractAsyncContextManager[Path]:
        """Open a workspace over a copy of what setup left, with a home that outlives a sandbox."""
        return self._workspace_over(self.prepared, tree, clear_in_home)

    def candidate_workspace(self, tree: Tree) -> AbstractAsyncContextManager[Path]:
        """Open a workspace over a copy of the tree's build, or else of what setup left, if any."""
        start = self.builds.of(tree) or self.prepared
        is_plain = not start and self.git_excludes is None
        return self.workspace(tree) if is_plain else self._workspace_over(start, tree)

    @asynccontextmanager
    async def _workspace_over(
        self, start: PreparedWorkspace | None, tree: Tree, clear_in_home: Collection[str] = ()
    ) -> AsyncIterator[Path]:
        async with self.workspace(Tree() if start else tree) as folder:
            layers: tuple[Path, ...] = ()
            if start:
                layers = await start.copy_to(folder.parent, tree, clear_in_home)
                if self.file_times:
                    written = tree.changes_from(start.tree)
                    await to_thread.run_sync(self.file_times.apply, folder, tree, written)
                if self.gpus.all and not self.backend.has_aliases:
                    await to_thread.run_sync(repoint_triton_cache, folder.parent / "home")
            else:
                (folder.parent / "home").mkdir(0o700)
            if self.git_excludes is not None:
                await to_thread.run_sync(add_repository, folder, tree, self.git_excludes)
            await to_thread.run_sync(_backdate, folder.parent / "public")
            self._layers[folder] = layers
            try:
                yield folder
            finally:
                del self._layers[folder]

    def keep(self, workspace: Path, folder: Path) -> None:
        """Move an open workspace and its home into `folder`, for later ones to start from."""
        if self.git_excludes is not None:  # each of those gets a repository of its own files
            remove_folder(workspace / ".git")
        for part in PARTS:
            (workspace.parent / part).rename(folder / part)

    def layers_of(self, workspace: Path) -> tuple[Path, ...]:
        """Return the layers of prepared files that a sandbox sees beneath an open workspace."""
        return self._layers.get(workspace, ())

    def spec(
        self,
        workspace: Path,
        *,
        limits: Limits = _DEFAULT_LIMITS,
        gateway_port: int | None = None,
        read: Sequence[Path] = (),
        gpus: Sequence[Gpu] = (),
    ) -> SandboxSpec:
        """Return the spec of a sandbox around a folder that `workspace` gave."""
        public = workspace.parent / "public"
        shown, env = [public, self.programs, *read], {"SLA_PUBLIC": str(public)}
        if self.virtualenv:
            shown.append(self.virtualenv)
            env["PATH"] = f"{self.virtualenv / 'bin'}:{_SYSTEM_PATH}"
            env["VIRTUAL_ENV"] = str(self.virtualenv)
        elif interpreter := self.host_paths.interpreter:
            env["PATH"] = f"{interpreter.program.parent}:{self.programs / 'bin'}:{_SYSTEM_PATH}"
            env |= interpreter.variables
        spec = SandboxSpec(workspace, shown, env, limits, gateway_port, gpus=gpus)
        return self.host_paths.added_to(self._with_workdir(self._with_home(spec)))

    def _with_home(self, spec: SandboxSpec) -> SandboxSpec:
        home, public = (spec.workspace.parent / name for name in ("home", "public"))
        if not home.exists():
            return spec
        if not self.backend.has_aliases:
            return replace(spec, home=home, env={**spec.env, **cache_variables(home)})
        aliases = {path: _FIXED_PLACE / path.name for path in (spec.workspace, home, public)}
        env = {**spec.env, **cache_variables(aliases[home]), "SLA_PUBLIC": str(aliases[public])}
        layers = {
            home.with_name(part): [
                layer / part for layer in self.layers_of(spec.workspace) if part in parts_in(layer)
            ]
            for part in PARTS
        }
        return replace(spec, home=home, aliases=aliases, env=env, layers=layers)

    def _with_workdir(self, spec: SandboxSpec) -> SandboxSpec:
        if not self.workdir:
            return spec
        public = self.workdir.parent / "public"
        places = {spec.workspace: self.workdir, spec.workspace.parent / "public": public}
        env = {**spec.env, "SLA_PUBLIC": str(public)}
        return replace(spec, aliases={**spec.aliases, **places}, env=env)

    @property
    def python(self) -> Path:
        if self.host_paths.interpreter:
            return self.host_paths.interpreter.program
        return self.virtualenv / "bin" / "python" if self.virtualenv else self.backend.python

    def program(self, name: str) -> list[str]:
        """Return the command that runs one of `evaluators.programs` in a sandbox."""
        return [str(self.python), "-sB", str(self.programs / "sla_start.py"), name]

    def _fill(self, outer: Path, tree: Tree) -> None:
        for name, files, mode in [("workspace", tree, 0o700), ("public", self.public, 0o755)]:
            (outer / name).mkdir()
            (outer / name).chmod(mode)
            write_tree(files, outer / name)
        if self.file_times:
            self.file_times.apply(outer / "workspace", tree, tree)


def _backdate(folder: Path) -> None:
    """Give the files an old time, so that a new copy of them makes nothing look out of date."""
    for path in (folder, *folder.rglob("*")):
        os.utime(path, _LONG_AGO, follow_symlinks=False)


async def image_of(task: Task, scratch: Path) -> str | Dockerfile | None:
    """Return the task's image or Dockerfile, if it has one.

    A Dockerfile is built from the task's stored files, never from its folder.
    """
    settings = task.spec.environment
    if not settings.dockerfile:
        return settings.image
    return await to_thread.run_sync(write_context, task.build_context, settings.dockerfile, scratch)


def write_context(context: Tree, dockerfile: str, scratch: Path) -> Dockerfile:
    """Write a build context to a new folder in `scratch`, and return its Dockerfile."""
    folder = Path(tempfile.mkdtemp(prefix="context-", dir=scratch))
    write_tree(context, folder)
    return Dockerfile(folder / Path(dockerfile).name, context.digest)


async def prepare_environment(task: Task, backend: SandboxBackend, scratch: Path) -> Environment:
    """Install the task's requirements, unless an earlier run has or the sandbox's image does."""
    scratch = scratch.resolve()
    gpus = GpuPool()
    await gpus.require(task.spec.evaluator.gpus, "evaluator.gpus", backend)
    host_paths = HostPaths.of(task)
    if host_paths.interpreter and backend.image:
        cause = "under Docker, Python is the image's: use environment.image, or another sandbox"
        raise environment_error(task, "python", cause)
    has_python = backend.image or host_paths.interpreter
    virtualenv = None if has_python else await _virtualenv(task, backend.python, scratch)
    programs = await to_thread.run_sync(_copy_programs, scratch)
    if host_paths.interpreter:  # some installations have only `python3`
        (programs / "bin").mkdir()
        (programs / "bin").chmod(0o755)
        (programs / "bin" / "python").symlink_to(host_paths.interpreter.program)
    workdir = Path(path) if (path := task.spec.environment.workdir) else None
    return Environment(
        backend,
        scratch,
        task.public,
        virtualenv,
        programs,
        host_paths,
        DiskWatcher(scratch),
        gpus=gpus,
        workdir=workdir,
        file_times=FileTimes(task.seed, task.build_context) if workdir else None,
        git_excludes=task.patterns_ignored(set()) if task.spec.environment.git else None,
    )


async def _virtualenv(task: Task, python: Path, scratch: Path) -> Path:
    requirements = task.spec.environment.requirements
    cache = persistent_cache(scratch) if requirements or task.spec.setup else scratch
    try:
        return await cached_virtualenv(python, requirements, cache)
    except InputError as error:
        raise InputError(f"{task.settings_file}: environment.requirements: {error}") from None


def persistent_cache(scratch: Path) -> Path:
    """Return the folder for virtual environments and setups that outlive a run.

    It lies beside `scratch`, which ends with its run. Sandboxes can get there, unlike into a closed
    home.
    """
    cache = scratch.parent / f"sla-environments-{os.geteuid()}"
    try:
        cache.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise SandboxError(f"cannot make {cache}: {error.strerror}") from None
    status = cache.lstat()
    if cache.is_symlink() or status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise SandboxError(f"another user could change {cache}; remove it, or set SLA_SCRATCH")
    cache.chmod(0o711)
    return cache


def _copy_programs(scratch: Path) -> Path:
    folder = _new_folder(scratch, "programs-")
    copy_modules(_PROGRAMS.glob("sla_*.py"), folder)
    return folder


def _new_folder(scratch: Path, prefix: str) -> Path:
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=scratch))
    folder.chmod(0o711)  # a sandbox that runs as another user must pass through
    return folder
