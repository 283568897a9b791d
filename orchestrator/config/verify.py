"""The settings of verification, and which tasks need one."""

from pydantic import Field

from evaluators.settings import Duration, SettingsModel
from evaluators.task_spec import TaskSpec

FEWEST_ROUNDS, ROUNDS, MOST_ROUNDS = 6, 20, 1000


class VerifyConfig(SettingsModel):
    """The `verify` section, which says how the result is measured afresh against the seed."""

    auto: bool = True  # at the end of a run that needs it
    rounds: int | None = Field(default=None, ge=FEWEST_ROUNDS, le=MOST_ROUNDS)
    time: Duration | None = None  # at the end of a run


def needs_verifying(spec: TaskSpec) -> bool:
    """Return whether a task's scores are noisy, or only a proxy for the time that is wanted."""
    return spec.evaluator.noisy or uses_proxy(spec)


def uses_proxy(spec: TaskSpec) -> bool:
    return spec.evaluator.measure not in (None, "wall")
