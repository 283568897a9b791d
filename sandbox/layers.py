"""Try copy-on-write mounts, and read from outside a folder that a sandbox sees over layers.

Such a folder holds what the sandbox has written, and overlayfs's marks for what it has deleted.
"""

import os
import stat
import tempfile
from collections.abc import Sequence
from pathlib import Path

from sandbox.base import SandboxBackend, SandboxError, SandboxSpec
from sandbox.directories import remove_folder

_MAX_LINK_HOPS = 40
_OUTSIDE = "it does not lead to a place inside the folder"
# Some file systems can be mounted, but cannot record that a folder was replaced.
_TRY_CHANGES = "echo >> kept/file && rm -r replaced && mkdir replaced && test ! -e replaced/file"


async def why_no_layers(backend: SandboxBackend, scratch: Path) -> str | None:
    """Try `SandboxSpec.layers` in `scratch`, and return why it cannot be used, or None."""
    if not backend.has_layers:
        return f"the {backend.name} sandbox cannot make the mounts here"
    folder = Path(tempfile.mkdtemp(prefix="probe-", dir=scratch))
    workspace, layer = folder / "workspace", folder / "layer"
    try:
        workspace.mkdir()
        for name in ("kept", "replaced"):
            (layer / name).mkdir(parents=True)
            (layer / name / "file").touch()
        async with backend.open(SandboxSpec(workspace, layers={workspace: [layer]})) as sandbox:
            result = await sandbox.run(["sh", "-c", _TRY_CHANGES], timeout=60)
    except SandboxError as error:
        return f"overlayfs does not work in {scratch.parent}: {error}"
    finally:
        remove_folder(folder)
    stderr = result.stderr.decode(errors="replace").strip()
    return f"overlayfs does not work in {scratch.parent}: {stderr}" if result.returncode else None


def is_whiteout(status: os.stat_result) -> bool:
    """Return whether this is the mark that stands for a file or folder deleted from a layer."""
    return stat.S_ISCHR(status.st_mode) and status.st_rdev == 0


def is_opaque(folder: Path) -> bool:
    """Return whether this folder hides, rather than adds to, those of its name in lower layers."""
    try:
        return os.getxattr(folder, "user.overlay.opaque", follow_symlinks=False) == b"y"
    except OSError:
        return False


def locate(folders: Sequence[Path], path: str) -> tuple[Path, str]:
    """Find `path` in a folder and its layers, following links only while they stay inside.

    It returns the topmost of `folders` that holds the file, and the file's path there.
    """
    reached: list[str] = []
    showing = [list(folders)]  # the folders that show at each step of `reached`
    ahead, hops = _steps(path), 0
    while ahead:
        name = ahead.pop()
        if name == "..":
            if not reached:
                raise ValueError(_OUTSIDE)
            del reached[-1], showing[-1]
            continue
        here = "/".join([*reached, name])
        holders = _holders(showing[-1], here)
        if not (entry := holders[0] / here).is_symlink():
            reached.append(name)
            showing.append(holders)
        elif (hops := hops + 1) <= _MAX_LINK_HOPS:
            ahead += _steps(os.readlink(entry))
        else:
            raise ValueError(_OUTSIDE)
    return showing[-1][0], "/".join(reached)


def _steps(path: str) -> list[str]:
    """Return the names in a relative path, the last first."""
    if path.startswith("/"):
        raise ValueError(_OUTSIDE)
    return [name for name in reversed(path.split("/")) if name not in ("", ".")]


def _holders(folders: Sequence[Path], path: str) -> list[Path]:
    """Return the folders whose entry at `path` shows: one for a file, or several that merge."""
    holders: list[Path] = []
    for folder in folders:
        try:
            status = os.lstat(folder / path)
        except FileNotFoundError:
            continue
        is_folder = stat.S_ISDIR(status.st_mode)
        if is_folder or not (holders or is_whiteout(status)):
            holders.append(folder)
        if not is_folder or is_opaque(folder / path):
            break
    if not holders:
        raise FileNotFoundError(f"there is no {path!r}")
    return holders
