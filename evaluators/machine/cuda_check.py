"""Start CUDA in a real sandbox, so that a run that cannot use its GPUs ends before it spends."""

import ctypes
from contextlib import suppress

from evaluators.environment.environment import Environment
from evaluators.errors import InputError
from evaluators.files.tree import Tree
from evaluators.text import clip

DRIVER = "libcuda.so.1"
_START_CUDA = """
import ctypes, sys
try:
    driver, name = ctypes.CDLL(sys.argv[1]), ctypes.c_char_p()
except OSError as error:
    sys.exit(f"{error}; put its folder in environment.read and in environment.env.LD_LIBRARY_PATH")
if code := driver.cuInit(0):
    driver.cuGetErrorName(code, ctypes.byref(name))
    sys.exit(f"cuInit returned {code} ({(name.value or b'unknown').decode()})")
"""


async def require_cuda(environment: Environment, key: str, *, for_agents: bool) -> None:
    """Raise an InputError that names the setting `key` unless CUDA starts in such a sandbox."""
    backend = environment.backend
    if for_agents and backend.why_no_sockets:
        raise InputError(
            f"{key} cannot be used: CUDA needs a Unix socket. {backend.why_no_sockets}"
        )
    if not _host_has_driver():  # then only an image can bring one, and the seed's score will tell
        return
    async with environment.workspace(Tree()) as folder:
        # Any gateway gives the sandbox an agent's rules. Nothing connects to it.
        port, gpus = (20_000 if for_agents else None), environment.gpus.all[:1]
        async with backend.open(environment.spec(folder, gateway_port=port, gpus=gpus)) as box:
            argv = [str(backend.python), "-I", "-S", "-c", _START_CUDA, DRIVER]
            result = await box.run(argv, timeout=120)
    if result.returncode:
        cause = clip(result.stderr, 500, unit="chars").strip() or f"exit {result.returncode}"
        raise InputError(
            f"{key} cannot be used: CUDA does not start in the {backend.name} sandbox: {cause}"
        )


def _host_has_driver() -> bool:
    with suppress(OSError):
        return bool(ctypes.CDLL(DRIVER))
    return False
