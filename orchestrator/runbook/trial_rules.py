"""This module pins a runbook for use in trials, where no person can be asked."""

from collections.abc import Iterator

from evaluators.task_spec import TaskSpec
from orchestrator.errors import InputError
from orchestrator.runbook.check_runner import phase_gates, strength_of, summary_of
from orchestrator.runbook.checks import Check
from orchestrator.runbook.state import PinnedRunbook, State

CHECK = "SLA_CHECK"


def pin_for_trials(text: str, source: str, task: TaskSpec) -> PinnedRunbook:
    """Pin a runbook with the task's variables, and refuse one that no Worker could finish."""
    variables = dict(task.environment.env)
    if task.checks:  # the line break ends a command's comment
        variables[CHECK] = " && ".join(f"({command}\n)" for command in task.checks)
    pinned = PinnedRunbook(text=text, source=source, variables=variables, attest_sentences=True)
    for name in pinned.runbook.variables:
        if not variables.get(name, "").strip():
            remedy = f"set `environment.env.{name}` in its task.yaml"
            if name == CHECK:
                remedy = "name its public checks in its task.yaml, as in `checks: make test`"
            raise InputError(f"{source} needs {name}, which the task does not give; {remedy}")
    for phase in pinned.runbook.nodes:
        for check in _checks_of(State(pinned=pinned, phase=phase)):
            if check.blocks and strength_of(check, pinned) == "person":
                raise InputError(
                    f"{source}: in {phase}, only a person can pass {summary_of(check)!r:.200}, and "
                    "none attends a trial. Use a command, `confirmation: agent` or "
                    "`blocking: false`"
                )
    return pinned


def _checks_of(state: State) -> Iterator[Check]:
    yield from (check for _, check in phase_gates(state))
    yield from [*state.node.in_hook, *state.node.out_hook]
    for edge in state.exits:
        yield from [*edge.condition, *edge.hook]
