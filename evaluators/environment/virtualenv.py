"""This module builds a virtual environment with uv, once for all tasks that need the same one."""

import fcntl
import json
import os
import stat
import subprocess
from collections.abc import Sequence
from pathlib import Path

import anyio
import uv
from anyio import to_thread

from evaluators.environment.user_cache import can_write_in, user_cache
from evaluators.errors import InputError
from evaluators.files.tree import digest_of
from evaluators.text import clip
from sandbox import SandboxError, remove_folder


async def cached_virtualenv(python: Path, requirements: Sequence[str], cache: Path) -> Path:
    identity = json.dumps([str(python.resolve()), sorted(set(requirements))])
    folder = cache / digest_of(identity.encode())[:16]
    with open(folder.with_suffix(".lock"), "w") as lock:
        await acquire(lock.fileno())
        receipt = folder.with_suffix(".receipt")
        inventory = await to_thread.run_sync(_inventory, folder)
        if not receipt.exists() or receipt.read_text() != inventory:
            receipt.unlink(missing_ok=True)
            await to_thread.run_sync(remove_folder, folder)
            await _build(folder, python, requirements, lock.fileno())
            receipt.write_text(await to_thread.run_sync(_inventory, folder))
    return folder


def _inventory(folder: Path) -> str:
    """Return a digest of the folder's paths and modes.

    It tells a whole environment from one half installed, or thinned by a cleaner of old files.
    """
    paths = sorted(path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return digest_of(json.dumps([(str(path), path.lstat().st_mode) for path in paths]).encode())


async def acquire(lock: int) -> None:
    """Lock an open file, without blocking the event loop."""
    while True:
        try:
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            await anyio.sleep(0.05)


async def _build(folder: Path, python: Path, requirements: Sequence[str], lock: int) -> None:
    create = ["venv", "--no-project", "--python", str(python), str(folder)]
    if complaint := await _uv(create, folder.parent, lock):
        raise SandboxError(f"Could not make a Python environment from {python}:\n{complaint}")
    if not requirements:
        return
    # Sandboxes cannot write bytecode here, and hard links would let them touch uv's cache.
    install = ["pip", "install", "--compile-bytecode", "--link-mode=copy", "--python", str(folder)]
    if complaint := await _uv([*install, "--", *requirements], folder.parent, lock):
        raise InputError(f"could not install {', '.join(requirements)}:\n{complaint}")
    await to_thread.run_sync(_open_to_sandboxes, folder)


async def _uv(arguments: list[str], folder: Path, lock: int) -> str | None:
    """Run uv, and return what it said if it failed."""
    if not can_write_in(Path(os.environ.get("UV_CACHE_DIR") or user_cache() / "uv")):
        arguments = ["--no-cache", *arguments]
    finished = await anyio.run_process(
        [uv.find_uv_bin(), "--quiet", "--color=never", "--no-python-downloads", *arguments],
        stdin=subprocess.DEVNULL,
        check=False,
        cwd=folder,
        env={"UV_SYSTEM_CERTS": "1", **os.environ},
        umask=0o022,
        pass_fds=[lock],  # if this process is killed, the lock lasts as long as uv does
    )
    if finished.returncode == 0:
        return None
    return (
        clip(finished.stderr, 4000, unit="chars").strip() or f"uv exited with {finished.returncode}"
    )


def _open_to_sandboxes(folder: Path) -> None:
    """Make every file readable by any user.

    Copies keep the modes that they have in uv's cache, which another umask may have set.
    """
    for path in folder.rglob("*"):
        mode = path.lstat().st_mode
        if not mode & stat.S_IROTH:
            path.chmod(0o755 if mode & stat.S_IXUSR else 0o644)
