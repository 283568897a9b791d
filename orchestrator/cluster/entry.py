"""These are the functions that Dask runs on a node.

Dask's scheduler loads this module too, so the rest is imported only when they are called. Nothing
here raises: Dask would pickle the exception, and the run process opens no pickle.
"""

import asyncio
import hashlib
import importlib
import logging
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from orchestrator.cluster.wire import Ticket

_PACKAGES = ("orchestrator", "evaluators", "sandbox")


@cache
def release() -> str:
    """Return a digest of sla's code, which must be the same wherever a run's work is done."""
    root, digest = Path(__file__).parents[2], hashlib.sha256()
    for path in sorted(file for name in _PACKAGES for file in (root / name).rglob("*.py")):
        if "data" not in path.relative_to(root).parts:  # which only a wheel has
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


async def begin_stay(ticket: "Ticket", name: str, daemons_release: str, dask_worker: Any) -> str:
    """Connect this node to a run. Return why that failed, or an empty string.

    The connection then lasts by itself, until the run process closes it.
    """
    if await asyncio.to_thread(release) != daemons_release:
        return "its sla is not the daemon's; install the same version on both"
    try:
        stay = await asyncio.to_thread(importlib.import_module, "orchestrator.cluster.stay")
        await asyncio.wrap_future(stay.begin(ticket, name, dask_worker))
    except Exception as error:
        return str(error) or repr(error)
    return ""


def attend(ticket: "Ticket", stay_name: str) -> None:
    """Run one trial or evaluation, as the Dask task that holds the node's resources for it."""
    from distributed import secede

    from orchestrator.cluster.stay import attend_in

    secede()  # or trials that wait for the judge could fill the threads that it needs
    try:
        attend_in(stay_name, ticket)
    except Exception:
        logging.getLogger("distributed.worker").exception("sla's work failed on this node")
