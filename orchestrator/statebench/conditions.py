"""A condition is a way to put a case to a model: whole, in stretches, or as a multiple choice."""

from collections.abc import Awaitable, Callable
from typing import Any

from evaluators.statebench.case import Case, State
from evaluators.statebench.metrics import CaseOutcome
from evaluators.statebench.parse import read_choice, read_state
from orchestrator.gateway import Prompt

Ask = Callable[[Prompt], Awaitable[str]]


class NoAnswer(Exception):
    """Raised when a case ends without a state to judge."""

    def __init__(self, outcome: CaseOutcome, detail: str) -> None:
        super().__init__(detail)
        self.outcome = outcome


async def final_state(case: Case, condition: str, stretch: int, ask: Ask) -> State:
    """Put a case to the model under a condition, and return the final state that it gives."""
    if condition == "choice":
        options = {"enum": list(range(1, len(case.choices) + 1))}
        reply = await ask(Prompt("", case.choice_prompt(), options))
        return _readable(read_choice(reply, case))
    # Under `history`, all the updates are one stretch. Under `harness`, each stretch starts from
    # the model's last answer, mistakes included, and never from the true state.
    state, schema = case.opening, _schema(case)
    for updates in case.stretches(stretch if condition == "harness" else case.recipe.assignments):
        reply = await ask(Prompt("", case.prompt_from(state, updates), schema))
        state = _readable(read_state(reply, case))
    return state


def _readable(state: State | None) -> State:
    if state is None:
        raise NoAnswer("unreadable", "the reply does not give every variable a value")
    return state


def _schema(case: Case) -> dict[str, Any]:
    values = [word if case.form.words else int(word) for word in case.vocabulary]
    return {
        "type": "object",
        "properties": {name: {"enum": values} for name in case.names},
        "required": case.names,
        "additionalProperties": False,
    }
