"""Warns, for `sla check`, of a `focus` or a `profile` that would show agents nothing."""

from evaluators.environment.environment import Environment
from evaluators.judge.evaluator import Evaluator
from evaluators.task import Task
from orchestrator.search.contexts.excerpt import focus_files, with_public


def focus_warnings(task: Task) -> list[str]:
    """Name each `focus` pattern that matches no file."""
    files = with_public(task.seed, task.public)
    return [
        f"`focus` has {pattern!r}, which matches no file in seed/ or public/."
        for pattern in task.spec.focus
        if not focus_files(files, [pattern.removeprefix("!")])
    ]


async def profile_warnings(task: Task, environment: Environment) -> list[str]:
    """Profile the seed as a run would, and say why if that fails."""
    if not task.spec.profile:
        return []
    failure = (await Evaluator(task, environment).profile(task.seed)).failure
    return [f"The task's `profile` fails on the seed. {failure}"] if failure else []
