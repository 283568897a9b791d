"""A run's deadline, and the stretches before it in which an agent winds its work down."""

import time
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

DeadlineMode = Literal["normal", "heavy_work_closed", "handoff_due", "expired"]
_HEAVY_WORK_SECONDS = 240.0
_HANDOFF_SECONDS = 120.0


class Deadline(BaseModel):
    """When a run must be over. Its fields are those of StateM's `deadline.json`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    deadline_at_epoch: float
    heavy_work_buffer_seconds: float = _HEAVY_WORK_SECONDS
    handoff_buffer_seconds: float = _HANDOFF_SECONDS

    @classmethod
    def after(cls, seconds: float) -> Self:
        """Return the deadline so long from now. A short run gets shorter buffers."""
        return cls(
            deadline_at_epoch=time.time() + seconds,
            heavy_work_buffer_seconds=min(_HEAVY_WORK_SECONDS, 0.3 * seconds),
            handoff_buffer_seconds=min(_HANDOFF_SECONDS, 0.15 * seconds),
        )

    @property
    def remaining(self) -> float:
        return max(0.0, self.deadline_at_epoch - time.time())

    @property
    def mode(self) -> DeadlineMode:
        left = self.remaining
        if left <= self.handoff_buffer_seconds:
            return "handoff_due" if left else "expired"
        return "heavy_work_closed" if left <= self.heavy_work_buffer_seconds else "normal"

    @property
    def is_handoff_due(self) -> bool:
        return self.mode in ("handoff_due", "expired")

    @property
    def advice(self) -> str:
        """What to tell an agent now. It is empty until the deadline is near."""
        if self.is_handoff_due:
            return "Time is nearly up. Leave the best working result in place, and hand off now."
        return "" if self.mode == "normal" else "Time is short. Start nothing slow, and finish."
