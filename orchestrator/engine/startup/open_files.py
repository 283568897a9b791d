"""Says whether a run's Workers fit within the limit on open files."""

from orchestrator.config.run import RunConfig
from sandbox import descriptors

_FOR_THE_RUN = 64  # it holds 12; the rest is for the Advisor, evaluations and snapshots
_FOR_A_WORKER = 8  # 6 during a model call, and some for a slot of `sla serve` and for `submit`


def raise_open_files(config: RunConfig) -> str | None:
    """Raise this process's limit on open files, and return a warning if it is still too low."""
    count, limit = config.workers.count, descriptors.raise_limit()
    needed = _FOR_THE_RUN + _FOR_A_WORKER * count
    if needed <= limit:
        return None
    return (
        f"workers.count: {count} needs up to {needed} open files (file descriptors), but the hard "
        f"limit is {limit}. {descriptors.CURE}"
    )
