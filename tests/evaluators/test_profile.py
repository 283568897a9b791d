"""A task's `profile` runs like a candidate, without the judge, and never beside a timing."""

import anyio
import pytest

from evaluators.judge.profile import MAX_PROFILE, shortened
from tests.evaluators.tasks import make_task, tree_of

pytestmark = pytest.mark.anyio


def test_focus_and_profile_leave_the_judges_version_alone():
    assert make_task(focus="a.py", profile="true").judge_version == make_task().judge_version


async def test_it_sees_the_build_and_public_files_and_nothing_private(evaluator_for):
    command = 'cat built ../public/data; echo "$PWD/a.py" >&2; find .. -name secret; python -m m'
    files = {"public/data": "open\n", "private/secret": "hidden"}
    task = make_task(
        files=files, profile=command, import_path="src", evaluator={"build": "echo made > built"}
    )
    result = await (await evaluator_for(task)).profile(tree_of({"src/m.py": "print(1)"}))
    assert (result.output, result.failure) == ("made\nopen\na.py\n1", "")


@pytest.mark.parametrize(
    ("command", "cause"),
    [("echo oops; exit 3", "exited with 3. oops"), ("sleep 99", "timeout"), ("true", "nothing")],
)
async def test_a_failure_is_returned_with_its_cause(evaluator_for, command, cause):
    task = make_task(profile=command, evaluator={"timeout": 1 if "sleep" in command else 60})
    result = await (await evaluator_for(task)).profile(tree_of({}))
    assert cause in result.failure
    assert (result.output, result.is_fault) == ("", False)


async def test_it_waits_for_an_exclusive_evaluation(evaluator_for):
    evaluator = await evaluator_for(make_task(profile="echo x", evaluator={"exclusive": True}))
    async with anyio.create_task_group() as tasks, evaluator._limiter.slot():
        tasks.start_soon(evaluator.profile, tree_of({}))
        await anyio.wait_all_tasks_blocked()
        assert evaluator._limiter._running.statistics().tasks_waiting == 1


@pytest.mark.parametrize(
    ("heading", "row"),
    [
        ("calls", "{} a.py:1(f)"),
        ("   9 function calls in 1 s", "{} {{len}}"),
        ("Ir", "0.{}% ???:f"),
    ],
)
def test_long_output_keeps_the_top_of_the_table(heading, row):
    table = [heading, *map(row.format, range(5000)), "1 a.py:9(cold)"]
    printed = "\n".join([*["the benchmark's own words"] * 5000, *table])
    short = shortened(printed, tree_of({"src/a.py": ""}), MAX_PROFILE)
    assert len(short.encode()) <= MAX_PROFILE
    assert "\n".join(table[:100]) in short
