"""Tests a task's `commands` and `environment.git`."""

import shutil

import pytest

from evaluators.environment.environment import prepare_environment
from evaluators.environment.setup import set_up
from evaluators.judge.evaluator import Evaluator
from evaluators.settings import InputError
from tests.evaluators.tasks import make_task, tree_of
from tests.support.outside import missing

COMMANDS = {"build": ["cd a", "make"], "test": "true", "bench": "python b.py '{{test}}'"}


def test_references_are_replaced_and_other_braces_stay():
    task = make_task(
        description="Speed up {{ bench }}, not {{this}}.",
        commands=COMMANDS,
        setup=["go list -f {{.Dir}}", "{{build}}"],
        checks="timeout 5 {{test}}",
        profile="{{bench | cProfile}}",
        evaluator={"build": "{{build}}"},
    )
    assert task.spec.setup == ("go list -f {{.Dir}}", "cd a", "make")
    assert (task.spec.evaluator.build, task.spec.checks) == (("cd a", "make"), ("timeout 5 true",))
    assert task.spec.profile == "python -m cProfile -s tottime b.py '{{test}}'"
    assert task.description.startswith("Speed up python b.py '{{test}}', not {{this}}.")
    assert "`build`:\n\n    cd a\n    make\n" in task.description


def test_a_task_without_commands_keeps_its_braces():
    assert make_task(setup="{{build}}").spec.setup == ("{{build}}",)


def test_a_reference_to_no_command_is_refused():
    with pytest.raises(InputError, match=r"checks: `commands` has no 'tests'.*'test'"):
        make_task(commands=COMMANDS, checks="{{tests}}")


def test_a_command_that_its_profiler_cannot_run_fails_only_the_profile():
    task = make_task(commands={"bench": "a | b"}, profile="{{bench | cProfile}}")
    assert "write the profile in full" in task.spec.profile


def test_another_command_is_another_judge():
    assert len({make_task(commands={"bench": each}).judge_version for each in "ab"}) == 2


@pytest.mark.slow
@pytest.mark.anyio
async def test_each_step_has_a_repository_of_its_own_files(backend, scratch):
    if not shutil.which("git"):
        missing("git is not installed")
    show = 'cd "$(git rev-parse --show-toplevel)" && git show HEAD:solution.py'
    task = make_task(
        files={"seed/solution.py": "1"},
        commands={"bench": f"cat set-up built && {show}"},
        environment={"git": True},
        setup=f"{show} > set-up",
        evaluator={
            "build": f"{show} > built",
            "command": ["sh", "-c", 'sla-candidate run sh -c "$SLA_COMMAND_BENCH" | cat'],
        },
    )
    environment = await set_up(task, await prepare_environment(task, backend, scratch))
    evaluation = await Evaluator(task, environment).evaluate(tree_of({"solution.py": "2"}), seed=1)
    assert evaluation.score == 122, evaluation
    assert ".git" not in environment.prepared.made  # so a Worker gets its own, too
