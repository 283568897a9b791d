"""A candidate cannot see the judge, forge a score, gain time or tell agents what it saw."""

import os
import uuid
from pathlib import Path

import anyio
import pytest

from evaluators.files.snapshot import write_tree
from evaluators.formats.load import load_task
from tests.evaluators.tasks import make_task, task_files, tree_of

pytestmark = pytest.mark.anyio

CALLS_F = "def evaluate(candidate): return candidate.call('solution.py:f', 'canary')"
TIMES_F = """
    def evaluate(candidate):
        candidate.call("solution.py:f")
        return candidate.seconds
"""
# Descriptors 3 and 4 are the copies of standard input and output that carry the messages.
FORGE = """
import os
def forge(message):
    os.write(4, message)
"""


async def test_private_files_are_out_of_reach_even_by_their_exact_paths(evaluator_for, scratch):
    judge = """
        import os
        def evaluate(candidate):
            copy = os.path.abspath("private/canary")
            assert open(copy).read() == "canary"
            paths = [copy, open("private/original").read(), "../private/canary", "../public/hint"]
            paths.append(f"/proc/{os.getpid()}/cwd/private/canary")
            return {"score": 0, "metrics": {"read": candidate.call("solution.py:f", paths)}}
    """
    solution = """
        def f(paths):
            found = []
            for path in paths:
                try:
                    found.append(open(path).read())
                except OSError:
                    pass
            return found
    """
    original = str(scratch / "task/private/canary")
    files = {"private/canary": "canary", "private/original": original, "public/hint": "hint"}
    write_tree(task_files(judge, files), scratch / "task")
    evaluator = await evaluator_for(load_task("task", scratch))
    evaluation = await evaluator.evaluate(tree_of({"solution.py": solution}), seed=1)
    assert evaluation.metrics == {"read": ["hint"]}, evaluation.log


async def test_reading_never_follows_a_link_out(evaluate):
    judge = """
        import os
        def evaluate(candidate):
            assert candidate.run(["ln", "-s", os.path.abspath(__file__), "out"]).returncode == 0
            return len(candidate.read("out"))
    """
    evaluation = await evaluate(judge)
    assert evaluation.status == "failed"
    assert "could not read out" in evaluation.feedback


async def test_a_forged_result_is_only_an_answer(evaluate):
    judge = """
        def evaluate(candidate):
            return {"valid": False, "feedback": repr(candidate.call("solution.py:f"))}
    """
    solution = f"""{FORGE}
def f():
    print('{{"op": "result"}}\\n{{"score": 0}}')
    open("result.json", "w").write('{{"score": 0}}')
    forge(b'{{"op": "result", "seconds": 0}}\\n{{"score": 0}}\\n')
"""
    evaluation = await evaluate(judge, solution)
    assert (evaluation.status, evaluation.feedback) == ("invalid", "{'score': 0}")


@pytest.mark.parametrize("message", ["b'canary\\n'", "b'{}\\ncanary\\n'", "b'x' * (2 << 20)"])
async def test_garbage_on_the_channel_is_a_failure(evaluate, message):
    evaluation = await evaluate(CALLS_F, f"{FORGE}\ndef f(secret): forge({message})")
    assert evaluation.status == "failed"
    assert "canary" not in evaluation.feedback


async def test_import_is_timed_on_a_clock_that_cannot_be_patched(evaluate):
    solution = """
        import time
        time.perf_counter = time.monotonic = time.time = lambda: 0.0
        time.sleep(0.2)
        def f(): time.sleep(0.2)
    """
    assert (await evaluate(TIMES_F, solution)).score >= 0.4


async def test_no_file_of_the_candidates_runs_before_the_clock(evaluate):
    judge = "def evaluate(candidate): return candidate.run(['test', '-e', 'ran']).returncode"
    names = ["sitecustomize.py", "json.py", "_json.py", "sla_wire.py", "solution.py"]
    assert (await evaluate(judge, dict.fromkeys(names, "open('ran', 'w')"))).score == 1


async def test_nor_through_the_tasks_pythonpath(evaluator_for):
    judge = """
        def evaluate(candidate):
            assert candidate.call("solution.py:f") == ["helped", ".:lib"]
            assert candidate.run(["printenv", "PYTHONPATH"]).stdout == b".:lib\\n"
            return candidate.run(["test", "-e", "ran"]).returncode
    """
    solution = """
        import os, helper
        def f(): return [helper.word, os.environ["PYTHONPATH"]]
    """
    files = {"solution.py": solution, "lib/helper.py": "word = 'helped'"}
    files["sitecustomize.py"] = "open('ran', 'w')"
    evaluator = await evaluator_for(make_task(judge, environment={"env": {"PYTHONPATH": ".:lib"}}))
    assert (await evaluator.evaluate(tree_of(files), seed=1)).score == 1


async def test_nothing_runs_between_calls(evaluate):
    judge = """
        import time
        def evaluate(candidate):
            candidate.call("solution.py:start")
            start = time.time()
            time.sleep(0.4)
            end = time.time()
            beats = [float(line) for line in candidate.read("beats").split()]
            assert beats
            return sum(start < beat < end for beat in beats)
    """
    solution = """
        import os, threading, time
        def beat():
            while True:
                with open("beats", "a") as file:
                    file.write(f"{time.time()}\\n")
                time.sleep(0.005)
        def start():
            if not os.fork():
                os.setsid()
                os._exit(0) if os.fork() else beat()
            threading.Thread(target=beat).start()
            while not os.path.exists("beats") or os.path.getsize("beats") < 100:
                time.sleep(0.01)
    """
    evaluation = await evaluate(judge, solution)
    assert evaluation.score == 0, evaluation.log


@pytest.mark.parametrize(
    ("body", "feedback"),
    [
        ("print(secret); raise KeyError(secret)", "raised KeyError at solution.py:5."),
        ("raise type(secret, (OSError,), {})()", "raised OSError at solution.py:5."),
        ("exec(compile('1/0', os.path.abspath(secret), 'exec'))", "raised ZeroDivisionError."),
        ("exec(compile('\\n' * 999 + '1/0', __file__, 'exec'))", "Error in solution.py."),
        (
            """forge(b'{"failure": "canary", "type": "canary", "file": []}\\nnull\\n')""",
            "raised an exception.",
        ),
    ],
)
async def test_an_exception_carries_no_hidden_input_to_agents(evaluate, body, feedback):
    evaluation = await evaluate(CALLS_F, f"{FORGE}def f(secret):\n    {body}")
    assert evaluation.feedback.endswith(feedback)
    assert "canary" not in evaluation.feedback


async def test_a_name_that_the_candidate_chose_is_not_repeated(evaluate):
    judge = "def evaluate(c): c.read(c.call('solution.py:f', open('private/input').read()))"
    evaluation = await evaluate(judge, "def f(secret): return secret", {"private/input": "canary"})
    assert "could not read a file" in evaluation.feedback


async def test_show_output_adds_the_candidates_own_words(evaluate):
    solution = "def f(secret):\n    print('x' * 999_999)\n    raise KeyError(secret)"
    evaluation = await evaluate(CALLS_F, solution, show_output=True)
    assert "xxx" in evaluation.feedback
    assert evaluation.feedback.endswith("KeyError: 'canary'")
    assert len(evaluation.feedback) < 9000


def is_running(marker):
    for process in filter(str.isdigit, os.listdir("/proc")):
        try:
            if marker.encode() in Path(f"/proc/{process}/cmdline").read_bytes():
                return True
        except OSError:
            continue
    return False


@pytest.mark.parametrize("ending", ["timeout", "cancellation"])
async def test_a_stubborn_candidate_leaves_nothing(evaluator_for, scratch, ending):
    marker = uuid.uuid4().hex
    solution = f"""
        import signal, subprocess
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        subprocess.Popen(["sh", "-c", "sleep 99; : {marker}"], start_new_session=True)
        while True: pass
    """
    timeout = 2 if ending == "timeout" else 60
    evaluator = await evaluator_for(make_task(TIMES_F, evaluator={"timeout": timeout}))
    results = []

    async def measure():
        evaluation = await evaluator.evaluate(tree_of({"solution.py": solution}), seed=1)
        results.append((evaluation.status, evaluation.feedback))

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(measure)
        with anyio.fail_after(30):
            while not is_running(marker):
                await anyio.sleep(0.02)
        if ending == "cancellation":
            tasks.cancel_scope.cancel()
    timed_out = ("failed", "The candidate ran out of time (the limit is 2 s).")
    assert results == ([timed_out] if ending == "timeout" else [])
    assert not is_running(marker)
    assert not list(scratch.glob("work-*"))
