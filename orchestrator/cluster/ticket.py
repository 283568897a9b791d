"""A ticket is all that a Dask task carries. The scheduler loads it, so it imports nothing else."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Ticket:
    """Where to claim one job, and a secret that is accepted there once.

    Dask shows a task's arguments in its logs and its dashboard, so the secret has no `repr`.
    """

    run: str  # differs for each start of a run
    url: str
    certificate: str = field(repr=False)
    patience: float
    secret: str = field(default="", repr=False)
