"""Find the machine's NVIDIA GPUs, and what a sandbox needs in order to use one."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from sandbox.base import Gpu, SandboxUnavailable

DEVICES = Path("/dev")
_CONTROL_NODES = ("nvidiactl", "nvidia-uvm", "nvidia-uvm-tools")
# Where the driver's libraries look for its modules' state and for the machine's topology.
_SYSTEM = ("/sys/module/nvidia", "/sys/module/nvidia_uvm", "/sys/bus/pci", "/sys/devices")
_QUERY_SECONDS = 60


def find_gpus() -> list[Gpu]:
    """Return the GPUs that this process's CUDA_VISIBLE_DEVICES leaves, read as CUDA reads it."""
    listed = _list_gpus()
    names = os.environ.get("CUDA_VISIBLE_DEVICES")
    visible = listed if names is None else []
    for name in map(str.strip, names.split(",") if names else ()):
        if name.startswith("MIG-"):
            raise SandboxUnavailable("MIG instances cannot be given to sandboxes, only whole GPUs")
        named = [
            entry
            for index, entry in enumerate(listed)
            if name == str(index)
            or (name.startswith("GPU-") and entry.findtext("uuid", "").startswith(name))
        ]
        if len(named) != 1 or named[0] in visible:
            break
        visible += named
    return [_parse_gpu(entry) for entry in visible]


def device_nodes(gpus: Sequence[Gpu]) -> list[Path]:
    """Return the device nodes that a sandbox with these GPUs must be able to open."""
    control = [DEVICES / name for name in _CONTROL_NODES] if gpus else []
    return [*(gpu.node for gpu in gpus), *control]


def system_paths(gpus: Sequence[Gpu]) -> list[Path]:
    """Return the folders of /sys that a sandbox with these GPUs must be able to read."""
    return [path for path in map(Path, _SYSTEM) if gpus and path.exists()]


def require_nodes(gpus: Sequence[Gpu], *, for_any_user: bool) -> None:
    """Raise SandboxUnavailable unless the GPUs' device nodes exist and sandboxes can open them.

    CUDA makes missing nodes through a setuid program, which no sandbox can run.
    """
    for node in device_nodes(gpus):
        if not node.exists():
            raise SandboxUnavailable(
                f"there is no {node}; run `nvidia-modprobe -u -c 0` to make it"
            )
        open_to_all = node.stat().st_mode & 0o006 == 0o006
        if not (open_to_all if for_any_user else os.access(node, os.R_OK | os.W_OK)):
            raise SandboxUnavailable(f"the permissions of {node} keep sandboxes from using it")


def _list_gpus() -> list[ElementTree.Element]:
    """Return nvidia-smi's entry for each GPU, in the order of their indices."""
    try:
        done = subprocess.run(
            ["nvidia-smi", "-q", "-x"], capture_output=True, timeout=_QUERY_SECONDS
        )
        if done.returncode:
            output = (done.stdout + done.stderr).decode(errors="replace").strip()
            raise SandboxUnavailable(f"nvidia-smi failed: {output:.500}")
        return ElementTree.fromstring(done.stdout).findall("gpu")
    except FileNotFoundError:
        raise SandboxUnavailable("no NVIDIA driver was found: nvidia-smi is not on PATH") from None
    except (OSError, subprocess.TimeoutExpired, ElementTree.ParseError) as error:
        raise SandboxUnavailable(f"nvidia-smi gave no list of GPUs: {error}") from None


def _parse_gpu(entry: ElementTree.Element) -> Gpu:
    """Return the GPU that an entry of nvidia-smi describes.

    Its node is named for its minor number, which need not be its index.
    """
    uuid, minor = entry.findtext("uuid", ""), entry.findtext("minor_number", "")
    if not minor.isdigit() or entry.findtext("mig_mode/current_mig") == "Enabled":
        raise SandboxUnavailable(
            f"{uuid} is split by MIG, or has no device node of its own as under WSL; "
            "leave it out with CUDA_VISIBLE_DEVICES"
        )
    return Gpu(uuid, DEVICES / f"nvidia{minor}")
