"""The settings of verification, and which tasks need one."""

from pydantic import Field

from evaluators.settings import Duration, SettingsModel
from evaluators.task_spec import TaskSpec

FEWEST_ROUNDS, ROUNDS, MOST_ROUNDS = 6, 20, 1000


class VerifyConfig(SettingsModel):
    """The `verify` section, which says how the result is measured afresh against the seed."""

    auto: bool = Field(
        default=True,
        description="Whether a run verifies its result as it ends, if the task is noisy or "
        "measures processor time or instructions.",
    )
    rounds: int | None = Field(
        default=None,
        ge=FEWEST_ROUNDS,
        le=MOST_ROUNDS,
        description="The number of rounds in a verification. The default is 20, or 6 for "
        "instruction counts and for scores that are not noisy.",
    )
    time: Duration | None = Field(
        default=None,
        description="The longest that the verification at the end of a run may take, on top of "
        "`budget.time`. The default is a tenth of the run's active time, and at least 5 minutes.",
    )


def needs_verifying(spec: TaskSpec) -> bool:
    """Return whether a task's scores are noisy, or only a proxy for the time that is wanted."""
    return spec.evaluator.noisy or uses_proxy(spec)


def uses_proxy(spec: TaskSpec) -> bool:
    return spec.evaluator.measure not in (None, "wall")
