"""List the kinds of sandbox, and select the one to use. `base.py` says how to add a kind."""

import site
import sys
import sysconfig
from collections.abc import Callable, Sequence
from pathlib import Path

from sandbox.base import (
    BackendFactory,
    DockerOptions,
    SandboxBackend,
    SandboxUnavailable,
    UnusableImage,
)
from sandbox.docker.backend import try_docker
from sandbox.local.backend import try_bubblewrap, try_landlock, try_unconfined

# By `sandbox.kind`. `auto` tries them in this order, and never picks `none`.
BACKENDS: dict[str, BackendFactory] = {
    "bubblewrap": try_bubblewrap,
    "landlock": try_landlock,
    "docker": try_docker,
    "none": try_unconfined,
}
KINDS = ("auto", *BACKENDS)

_DEFAULT_CONTAINERS = DockerOptions()


async def select_backend(
    kind: str,
    *,
    scratch: Path,
    hide: Sequence[Path] = (),
    containers: DockerOptions = _DEFAULT_CONTAINERS,
    on_unavailable: Callable[[str], None] = lambda _reason: None,
) -> SandboxBackend:
    """Return a backend of one of `KINDS`, after trying it once.

    The backend keeps its files under `scratch`. No sandbox can read `hide`, the harness's own
    packages, or the rest of `scratch`. `on_unavailable` is told of each kind that fails, and why.
    """
    if kind != "auto" and kind not in BACKENDS:
        raise ValueError(f"unknown kind of sandbox {kind!r}: use one of {', '.join(KINDS)}")
    if containers.required:
        if kind not in ("auto", "docker"):
            raise ValueError(f"an image or a limit on CPUs needs Docker, not {kind}")
        kind = "docker"
    names = [name for name in BACKENDS if name != "none"] if kind == "auto" else [kind]
    hidden = [*hide, *own_packages()]
    reasons = []
    for name in names:
        try:
            return await BACKENDS[name](scratch, hidden, containers)
        except UnusableImage:
            raise
        except SandboxUnavailable as error:
            reasons.append(f"\n  {name}: {error}")
            on_unavailable(f"{name} cannot be used: {error}")
    raise SandboxUnavailable("no sandbox is available on this machine:" + "".join(reasons))


def own_packages() -> list[Path]:
    """Return the folders where the harness and its dependencies are installed."""
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    in_use = [folder for folder in folders if folder in sys.path]
    return [Path(__file__).parents[1], *map(Path, (sysconfig.get_path("purelib"), *in_use))]
