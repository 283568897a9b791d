"""Install what every sandbox needs in order to start: an interpreter and the supervisor's code."""

import importlib.util
import marshal
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sandbox import supervisor
from sandbox.base import SandboxUnavailable
from sandbox.directories import closed_to_others, remove_folder

_CHECKED_BY_HASH = (0b11).to_bytes(4, "little")  # PEP 552
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

_FIND_SUPERVISOR = (
    "import sys; sys.path.insert(0, sys.argv[1]); "
    "sys.version_info < (3, 9) and sys.exit('this is Python ' + sys.version.split()[0]); "
)
_SUPERVISE = _FIND_SUPERVISOR + "from supervisor.main import main; main()"
_LAUNCH = _FIND_SUPERVISOR + "from supervisor.launcher import main; main({})"
# Importing also writes the bytecode for a Python of another version.
_TRY_IMPORT = _FIND_SUPERVISOR + "import supervisor.launcher; print(sys.base_prefix)"


@dataclass(frozen=True)
class SupervisorInstall:
    """An interpreter and a copy of the supervisor, with the paths that they need to read."""

    python: Path
    folder: Path
    read: tuple[Path, ...]

    @property
    def argv(self) -> list[str]:
        return supervisor_argv(self.python, self.folder)

    def launcher_argv(self, *, namespaces: bool) -> list[str]:
        return [str(self.python), "-I", "-S", "-c", _LAUNCH.format(namespaces), str(self.folder)]

    @property
    def path(self) -> str:
        """The PATH of a sandbox's commands."""
        return f"{self.folder / 'bin'}:{SYSTEM_PATH}"


def install_runtime(scratch: Path, *, other_uid: bool, namespaces: bool) -> SupervisorInstall:
    """Copy the supervisor into `scratch`, and find a Python that can run it.

    That is the host's own interpreter if a sandbox can reach it, or else the system's.
    """
    folder = copy_supervisor(scratch)
    for python in _interpreters():
        if other_uid and closed_to_others(python, ancestors=not namespaces):
            continue
        argv = [str(python), "-I", "-S", "-c", _TRY_IMPORT, str(folder)]
        attempt = subprocess.run(argv, env={}, capture_output=True, umask=0o022)
        if attempt.returncode != 0:
            continue
        for name in ("python", "python3"):
            (folder / "bin" / name).symlink_to(python)
        # Not the whole prefix, which may be a home folder.
        prefix = Path(os.fsdecode(attempt.stdout.rstrip(b"\n")))
        parts = [prefix / name for name in ("bin", "include", "lib", "lib64")]
        return SupervisorInstall(python, folder, (folder, python, *filter(Path.exists, parts)))
    remove_folder(folder)
    raise SandboxUnavailable(
        "sandboxes need a Python 3.9 or later, with ctypes, that an unprivileged user can run: "
        "install the system's (`apt install python3`)"
    )


def supervisor_argv(python: Path, folder: Path) -> list[str]:
    return [str(python), "-I", "-S", "-c", _SUPERVISE, str(folder)]


def copy_supervisor(scratch: Path) -> Path:
    """Return a new folder that any uid can read, with the supervisor's code and an empty `bin`."""
    folder = Path(tempfile.mkdtemp(prefix="runtime-", dir=scratch))
    (folder / "bin").mkdir()
    for path in (folder, folder / "bin"):
        path.chmod(0o755)
    copy_modules(Path(supervisor.__file__).parent.glob("*.py"), folder / "supervisor")
    return folder


def copy_modules(sources: Iterable[Path], folder: Path) -> None:
    """Copy modules so that any uid can read them, with bytecode for this version of Python."""
    compiled = folder / "__pycache__"
    for each in (folder, compiled):
        each.mkdir(exist_ok=True)
        each.chmod(0o755)
    for source in sources:
        text = source.read_bytes()
        files = {
            folder / source.name: text,
            compiled / f"{source.stem}.{sys.implementation.cache_tag}.pyc": _bytecode(text),
        }
        for path, content in files.items():
            path.write_bytes(content)
            path.chmod(0o644)


@cache
def _bytecode(text: bytes) -> bytes:
    """Compile source to the content of a `.pyc` file. Importing it fills in the file's name."""
    code = compile(text, "", "exec", dont_inherit=True, optimize=0)
    header = importlib.util.MAGIC_NUMBER + _CHECKED_BY_HASH + importlib.util.source_hash(text)
    return header + marshal.dumps(code)


def _interpreters() -> list[Path]:
    names = [getattr(sys, "_base_executable", sys.executable)]
    names += [shutil.which("python3", path=folder) for folder in SYSTEM_PATH.split(":")]
    return list(dict.fromkeys(Path(name).resolve() for name in names if name))
