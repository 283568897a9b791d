"""Find out what a sandbox can read, by trying it in a real one."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import anyio

from sandbox.base import SandboxBackend, SandboxError, SandboxSpec

_FILES_PER_FOLDER = 1000

# The device number tells the real file from a mask or another /proc at the same path. A virtual
# machine has devices of its own, so there the size and the modification time are compared.
_PROBE = """
import json, os, sys

def opens(path, device, size, modified):
    try:
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    seen = os.fstat(fd)
    os.close(fd)
    return seen.st_dev == device or (0 < size == seen.st_size and modified == int(seen.st_mtime))

print(json.dumps([any(opens(*each) for each in samples) for samples in json.load(sys.stdin)]))
"""


async def readable(backend: SandboxBackend, spec: SandboxSpec, paths: Sequence[Path]) -> list[Path]:
    """Return those of `paths` that a sandbox can open. A folder counts if any file in it does."""
    samples = await anyio.to_thread.run_sync(lambda: [_samples(path) for path in paths])
    async with backend.open(spec) as sandbox:
        argv = [str(backend.python), "-I", "-S", "-c", _PROBE]
        result = await sandbox.run(argv, stdin=json.dumps(samples).encode(), timeout=60)
    if result.returncode != 0:
        stderr = result.stderr.decode(errors="replace").strip()
        raise SandboxError(f"the probe exited {result.returncode}: {stderr}")
    return [path for path, opens in zip(paths, json.loads(result.stdout), strict=True) if opens]


def _samples(path: Path) -> list[tuple[str, int, int, int]]:
    """Return the name, device, size and time of `path`, or of some of the files under it."""
    real = os.path.realpath(path)
    samples = []
    for name in list(islice(_files(real), _FILES_PER_FOLDER)) or [real]:
        with suppress(OSError):  # what the host cannot reach, a sandbox cannot
            status = os.stat(name)
            samples.append((name, status.st_dev, status.st_size, int(status.st_mtime)))
    return samples


def _files(folder: str) -> Iterator[str]:
    for parent, _, names in os.walk(folder):
        paths = (os.path.join(parent, name) for name in names)
        yield from (path for path in paths if not os.path.islink(path))
