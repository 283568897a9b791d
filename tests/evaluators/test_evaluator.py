"""The judge's API works, and each way of going wrong is named."""

from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import pairwise

import anyio
import pytest

from evaluators.environment.environment import prepare_environment
from evaluators.files.tree import Tree
from evaluators.judge.evaluator import Evaluator
from sandbox.base import SandboxError
from tests.evaluators.tasks import make_task, tree_of

pytestmark = pytest.mark.anyio

CALLS_F = "def evaluate(candidate): return candidate.call('solution.py:f')"


async def test_calls_share_a_process_and_prints_disturb_nothing(evaluate):
    judge = """
        import helper

        def evaluate(candidate):
            print("judge talks")
            value = {(1, 2): {b"x"}, "big": 7**99, "text": "é\\n" * 100_000}
            assert candidate.call("solution.py:echo", value, target=2) == (value, 2, 1)
            assert candidate.call("pkg/inner.py:Box.calls") == 1
            metrics = {"seed": candidate.seed, "split": candidate.split}
            assert open("private/answer").read() + open("public/hint").read() == "42hint"
            return {"score": helper.SCORE, "metrics": metrics, "feedback": "fine"}
    """
    solution = {
        "solution.py": """
            import os, sys
            calls = []
            def echo(value, target):
                calls.append(value)
                print("candidate talks", repr(sys.stdin.read()))
                os.write(1, b"\\xff\\0\\n")
                assert open("../public/hint").read() == "hint"
                return value, target, len(calls)
        """,
        "pkg/__init__.py": "from solution import calls",
        "pkg/inner.py": "from . import calls\nclass Box: calls = staticmethod(lambda: len(calls))",
    }
    files = {"private/helper.py": "SCORE = -2", "private/answer": "42", "public/hint": "hint"}
    evaluation = await evaluate(judge, solution, files)
    assert (evaluation.status, evaluation.score) == ("valid", -2), evaluation.log
    assert (evaluation.metrics, evaluation.feedback) == ({"seed": 7, "split": "search"}, "fine")
    assert "judge talks" in evaluation.log
    assert "candidate talks ''" in evaluation.log
    assert "\0" not in evaluation.log


async def test_commands_run_in_the_candidates_folder(evaluate):
    judge = """
        def evaluate(candidate):
            done = candidate.run(["sh", "build.sh"], stdin="abc")
            assert (done.returncode, done.stdout, done.stderr) == (3, b"out\\n", b"err\\n"), done
            assert 0.1 <= done.seconds <= candidate.seconds
            assert candidate.read("built") == b"ABC"
            assert candidate.run(["cat"], stdin=b"\\xff").stdout == b"\\xff"
            return candidate.run(["no-such-program"]).returncode
    """
    script = "tr a-z A-Z > built; sleep 0.1; echo out; echo err >&2; exit 3"
    evaluation = await evaluate(judge, {"build.sh": script})
    assert evaluation.score == 127, evaluation.log


async def test_a_judge_may_catch_an_exception_and_go_on(evaluate):
    judge = """
        def evaluate(candidate):
            try:
                candidate.call("solution.py:f", 0)
            except candidate.Error as error:
                return {"score": candidate.call("solution.py:f", 4), "feedback": str(error)}
    """
    evaluation = await evaluate(judge, "def f(x):\n    return 1 / x")
    assert evaluation.score == 0.25
    assert evaluation.feedback == "The candidate raised ZeroDivisionError at solution.py:2."


@pytest.mark.parametrize(
    ("solution", "feedback"),
    [
        ("x = 1\ndef f(:", "raised SyntaxError at solution.py:2"),
        ("import json\ndef f(): json.loads('')", "raised ValueError at solution.py:2"),
        ("def g(): pass", "calls f, which solution.py does not define"),
        ({}, "needs solution.py, which is missing"),
        ("def f(): return object()", "not plain data"),
        ("def f(): return 'x' * (256 << 20)", "too large"),
        ("import os\ndef f(): os._exit(0)", "exited without answering"),
    ],
)
async def test_a_broken_candidate_has_failed(evaluate, solution, feedback):
    evaluation = await evaluate(CALLS_F, solution)
    assert (evaluation.status, evaluation.judge_crashed) == ("failed", False)
    assert feedback in evaluation.feedback


async def test_crashes_and_limits_are_named_and_the_next_is_scored(evaluator_for):
    task = make_task(CALLS_F, evaluator={"memory": "200MiB", "processes": 16, "timeout": 20})
    evaluator = await evaluator_for(task)
    causes = {
        "import ctypes\nctypes.string_at(0)": ["SIGSEGV"],
        "import time\nx = [b'x' * (10 << 20) for _ in range(60)]\ntime.sleep(60)": ["emory"],
        "import os, time\nwhile os.fork(): pass\ntime.sleep(60)": ["processes", "BlockingIOError"],
    }
    for solution, names in causes.items():
        evaluation = await evaluator.evaluate(tree_of({"solution.py": solution}), seed=1)
        assert evaluation.status == "failed"
        assert any(name in evaluation.feedback for name in names), evaluation.feedback
    evaluation = await evaluator.evaluate(tree_of({"solution.py": "def f(): return 5"}), seed=1)
    assert evaluation.score == 5


@pytest.mark.parametrize(
    ("judge", "log"),
    [
        ("def evaluate(candidate):\n    raise KeyError('canary')", "KeyError: 'canary'"),
        ("def evaluate(canary:", 'File "private/judge.py", line 1'),
        ("canary = 1", "must define evaluate(candidate)"),
        ("def evaluate(candidate): candidate.call('canary')", "file.py:function"),
        ("def evaluate(candidate): candidate.run([])", "not a request"),
        ("def evaluate(candidate): return {'canary': 1}", "unknown key"),
    ],
)
async def test_a_judges_crash_is_shown_to_people_only(evaluate, judge, log):
    evaluation = await evaluate(judge, show_output=True)
    assert (evaluation.status, evaluation.judge_crashed) == ("invalid", True)
    assert log in evaluation.log
    assert "canary" not in evaluation.feedback


async def test_a_judge_that_hangs_is_not_the_candidates_failure(evaluate):
    evaluation = await evaluate("import time\ntime.sleep(60)", timeout=0.3)
    assert (evaluation.status, evaluation.judge_crashed) == ("invalid", True)
    assert "evaluator.timeout" in evaluation.log


async def test_a_sandbox_fault_is_an_error(backend, scratch):
    class Exhausted:
        @asynccontextmanager
        async def open(self, spec):
            async with backend.open(spec):
                raise SandboxError("no namespaces left")
            yield

    task = make_task()
    environment = replace(await prepare_environment(task, backend, scratch), backend=Exhausted())
    evaluation = await Evaluator(task, environment).evaluate(Tree(), seed=1)
    assert (evaluation.status, evaluation.log) == ("error", "no namespaces left")
    assert not list(scratch.glob("work-*"))


async def test_evaluations_take_turns_and_waiting_is_free(evaluator_for):
    judge = """
        import time
        def evaluate(candidate):
            start = time.time()
            time.sleep(0.4)
            return {"score": 1, "metrics": {"span": [start, time.time()]}}
    """
    evaluator = await evaluator_for(make_task(judge, evaluator={"timeout": 2.2}))
    spans = []

    async def measure():
        spans.append((await evaluator.evaluate(Tree(), seed=1)).metrics["span"])

    async with anyio.create_task_group() as tasks:
        for _ in range(6):
            tasks.start_soon(measure)
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(sorted(spans)))


@pytest.mark.parametrize("name", ["operator", "types", "json"])
@pytest.mark.parametrize("folder", ["", "src/"])
async def test_a_file_named_like_a_standard_module_is_imported_in_its_place(evaluate, name, folder):
    candidate = {f"{folder}main.py": f"from {name} import OWN\ndef f(): return OWN"}
    judge = f"from {name} import OWN\ndef evaluate(c): return OWN * c.call('{folder}main.py:f')"
    evaluation = await evaluate(
        judge, candidate | {f"{folder}{name}.py": "OWN = 7"}, {f"private/{name}.py": "OWN = 3"}
    )
    assert (evaluation.status, evaluation.score) == ("valid", 21)


@pytest.mark.parametrize(
    ("settings", "options", "expected"),
    [
        ({}, {}, "wall False"),
        ({"measure": "cpu"}, {"repeat": True}, "cpu True"),
        ({"measure": "instructions"}, {"measure": "wall"}, "wall False"),
    ],
)
async def test_the_judge_is_told_the_measure(evaluator_for, settings, options, expected):
    judge = "def evaluate(c): return {'score': 1, 'feedback': f'{c.measure} {c.repeat}'}"
    evaluator = await evaluator_for(make_task(judge, evaluator=settings))
    assert (await evaluator.evaluate(tree_of({}), seed=1, **options)).feedback == expected
