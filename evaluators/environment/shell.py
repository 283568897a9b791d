"""This module runs a task's shell commands in a sandbox, and says why one failed."""

import time
from collections.abc import Sequence

from evaluators.text import clip
from sandbox import Sandbox

_OUTPUT_SHOWN = 3000  # characters; with the command, it must fit in feedback


async def run_commands(
    sandbox: Sandbox, commands: Sequence[str], timeout: float, setting: str
) -> str | None:
    """Run each command in a new shell until one fails, and return why it did, or None.

    The timeout is for all of them together, and `setting` is its name.
    """
    deadline = time.monotonic() + timeout
    for command in commands:
        argv = ["sh", "-ec", f"exec 2>&1; {command}"]
        result = await sandbox.run(argv, timeout=max(0.0, deadline - time.monotonic()))
        if result.limit == "time":
            ending = f"did not finish within {setting} ({timeout:g} s)"
        elif result.limit:
            ending = f"passed the limit on {result.limit}"
        elif result.returncode:
            ending = f"exited with {result.returncode}"
        else:
            continue
        output = clip(result.stdout + result.stderr, _OUTPUT_SHOWN, unit="chars")
        return f"`{clip(command, 300, unit='chars')}` {ending}.\n{output}".strip()
    return None
