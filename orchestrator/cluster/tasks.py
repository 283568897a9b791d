"""These are the functions that Dask runs on a node.

Dask's scheduler loads this module too, so the rest is imported only when they are called. Nothing
here raises: Dask would pickle the exception, and the run process opens no pickle.
"""

import asyncio
import hashlib
import logging
from functools import cache
from pathlib import Path

from distributed import get_worker, secede

from orchestrator.cluster.ticket import Ticket

_PACKAGES = ("orchestrator", "evaluators", "sandbox")


@cache
def code_digest() -> str:
    """Return a digest of sla's code, which must be the same wherever a run's work is done."""
    root, digest = Path(__file__).parents[2], hashlib.sha256()
    for path in sorted(file for name in _PACKAGES for file in (root / name).rglob("*.py")):
        if "data" not in path.relative_to(root).parts:  # which only a wheel has
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


async def has_code(digest: str) -> bool:
    return await asyncio.to_thread(code_digest) == digest


def check_node(ticket: Ticket) -> str:
    """Check this node and prepare it for a run. Return any error that the run has not been told."""
    secede()
    try:
        from orchestrator.cluster.runtime import join_run

        join_run(ticket, get_worker())
    except Exception as error:
        return str(error) or repr(error)
    return ""


def run_job(ticket: Ticket) -> str:
    """Run one trial or evaluation. If this worker has lost the run, return its address.

    Dask finds the least busy worker by the tasks that hold threads. But one that has taken the last
    thread gives it back, so that trials that wait for the judge cannot keep it from starting.
    """
    worker = get_worker()
    if worker.state.executing_count >= worker.state.nthreads:
        secede()
    try:
        from orchestrator.cluster.runtime import claim_and_run

        if not claim_and_run(ticket, worker):
            return str(worker.address)
    except Exception:
        logging.getLogger("distributed.worker").exception("sla's job failed on this node")
    return ""
