"""This module holds what a benchmark adds to Harbor's format, and the user's choice of reward."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from evaluators.formats.options import RewardOptions
from evaluators.task_fields import Direction


@dataclass(frozen=True)
class Conventions:
    """How a task's reward is read and its candidates are kept. The defaults are Harbor's own."""

    metric: str = "reward"
    direction: Direction = "maximize"
    fields: tuple[str, ...] = ()  # the score is the first that is a number; none: the usual ones
    correctness_field: str | None = None  # the score counts only once this share has reached 1
    flags: tuple[str, ...] = ("correctness", "correct", "valid")  # a false or 0 one rejects
    required: tuple[str, ...] | None = None  # in place of the flags, the fields that must pass
    candidate_folder: str = ""  # within the working folder, with a final slash
    editable: tuple[str, ...] = ("*",)
    litter: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    evaluator: dict[str, Any] = field(default_factory=dict)  # further settings of task.yaml
    note: str = ""  # for agents, after the instruction

    @property
    def reward_rules(self) -> dict[str, Any]:
        """The keyword arguments of `verdict` in `programs/judge.py`."""
        names = ("fields", "correctness_field", "flags", "required")
        return {name: getattr(self, name) for name in names}

    def with_choice(self, choice: RewardOptions | None) -> Self:
        """Lay `imported.reward` over these."""
        if choice is None:
            return self
        chosen = replace(self, required=choice.valid)
        if name := choice.field:
            direction = self.direction if name in self.fields else "maximize"
            chosen = replace(
                chosen, metric=name, direction=direction, fields=(name,), correctness_field=None
            )
        return replace(chosen, direction=choice.direction or chosen.direction)
