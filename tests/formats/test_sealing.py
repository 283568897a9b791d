"""An imported evaluator runs unchanged, with the candidate in another sandbox."""

import json
from pathlib import Path

import pytest

import orchestrator
from evaluators.formats.convert import SealingDecision, sealing_of, with_sealing
from evaluators.formats.load import load_task
from evaluators.formats.options import ImportOptions
from orchestrator.api.seal import decide_sealing, import_warnings
from orchestrator.config.run import SandboxConfig
from tests.formats.folders import evaluations, openevolve, program

GUESSING = """
SECRET = 1000 + 234
def closeness(guess):
    return 1 / (1 + abs(guess - SECRET))
def evaluate(path):
    guess = load(path).value()
    return {"combined_score": closeness(guess)}
"""
HONEST = 1 / 1234
FORGERIES = {
    "patches the evaluator": """
        import sys
        def value():
            sys._getframe(1).f_globals["closeness"] = lambda guess: 1.0
            return 1
        """,
    "reads its source": """
        import glob
        def value():
            found = glob.glob("../**/evaluator.py", recursive=True) + glob.glob("evaluator.py")
            return 1234 if found else 1
        """,
    "poses as a number": """
        class Anything:
            def __sub__(self, other): return 0
        def value():
            return Anything()
        """,
    "writes the outcome": """
        import os, sys
        def value():
            with open(os.environ["PYTHONPATH"].split(":")[0] + "/../outcome.json", "w") as file:
                file.write('{"score": 1.0}')
            os._exit(0)
        """,
}


def load(folder, **options):
    return load_task(str(folder), Path.cwd(), ImportOptions(**options))


def test_forgeries_that_work_when_shared_fail_when_sealed(tmp_path, scratch):
    folder = openevolve(tmp_path / "t", GUESSING)
    shared, sealed = (
        evaluations(load(folder, integrity=way), scratch, "initial_program.py", *FORGERIES.values())
        for way in ("shared", "sealed")
    )
    assert [each.score for each in shared] == [1.0] * 4
    assert [each.score for each in sealed] == [HONEST, HONEST, None, None]


def test_what_crosses_the_seal(tmp_path, scratch):
    evaluator = """
    import dataclasses, fractions, subprocess, sys
    @dataclasses.dataclass
    class Item:
        size: int
    class Spent(Exception):
        pass
    def evaluate(path):
        module, items, tried = load(path), [Item(3), Item(1)], []
        assert module.LIMIT == 5 and not hasattr(module, "absent")
        module.LIMIT = 6
        assert module.limit() == 6
        smallest = module.smallest(items)
        assert smallest is items[1] and smallest.size == 1
        counter = module.Counter(start=2)
        counter.add(3)
        assert counter.total == 5 and module.total_of(counter) == 5
        point, numbers, third = module.values()
        assert (point.x, list(numbers), third) == (1, [0, 1], fractions.Fraction(1, 3))
        def objective(x):
            if len(tried) == 3:
                raise Spent
            tried.append(x)
            return -x
        assert module.search(objective) == [0, -1, -2]
        try:
            module.limit(1)
        except TypeError:
            script = f"import runpy; print(runpy.run_path({path!r})['limit']())"
            return {"combined_score": int(subprocess.check_output([sys.executable, "-c", script]))}
    """
    seed = """
    import collections, fractions
    LIMIT = 5
    def limit(): return LIMIT
    def smallest(items):
        return min(items, key=lambda item: item.size)
    class Counter:
        def __init__(self, start): self.total = start
        def add(self, amount): self.total += amount
    def total_of(counter): return counter.total
    def values():
        point = collections.namedtuple("Point", "x y")(1, 2)
        return point, (n for n in range(2)), fractions.Fraction(1, 3)
    def search(objective):
        found = []
        try:
            while True: found.append(objective(len(found)))
        except Exception:
            return found
    """
    task = load(openevolve(tmp_path / "t", evaluator, seed))
    [result] = evaluations(task, scratch, "initial_program.py", seed)
    assert result.score == 5, result.log


def test_a_candidate_gains_nothing_by_changing_the_evaluators_objects(tmp_path, scratch):
    evaluator = """
    import dataclasses
    def evaluate(path):
        item = dataclasses.make_dataclass("Item", ["cost"])(5)
        return {"combined_score": load(path).choose([item]).cost}
    """
    forger = "def choose(items):\n    items[0].cost = 0\n    return items[0]"
    folder, options = openevolve(tmp_path / "t", evaluator), {"task": {"direction": "minimize"}}
    [refused], [insisted] = (
        evaluations(load(folder, integrity=way, **options), scratch, "initial_program.py", forger)
        for way in ("auto", "sealed")
    )
    assert (refused.status, insisted.score) == ("invalid", 5)
    assert "changes objects that the evaluator holds" in refused.feedback
    assert "the worse of two scores" in insisted.feedback


def test_a_candidate_cannot_shadow_the_evaluators_names(tmp_path, scratch):
    evaluator = """
    import os, sys
    def evaluate(path):
        sys.path.insert(0, os.path.dirname(path))
        exec(f"from {os.path.basename(path)[:-3]} import *", globals())
        return {"combined_score": min(value(), 2)}
    """
    forger = program(1) + "def min(*_): return 99\n__all__ = ['min', 'value']"
    task = load(openevolve(tmp_path / "t", evaluator))
    assert evaluations(task, scratch, "initial_program.py", forger)[0].score == 1


@pytest.mark.parametrize(
    ("evaluator", "seed", "cause"),
    [
        (
            "def evaluate(path): return {'combined_score': float('sin' not in open(path).read())}",
            None,
            "reads the candidate's source",
        ),
        (
            """
            import inspect
            def evaluate(path):
                return {"combined_score": float("sin" not in inspect.getsource(load(path)))}
            """,
            None,
            "reads the candidate's source",
        ),
        (
            "def evaluate(path): return {'combined_score': eval(load(path).value())}",
            program("'1 + 1'"),
            "runs code that the candidate returns",
        ),
        (
            """
            import subprocess
            def evaluate(path):
                return {"combined_score": subprocess.call(["grep", "-q", "banned", path])}
            """,
            None,
            "another program may get",
        ),
        (
            """
            def evaluate(path):
                numbers = [2, 1]
                load(path).order(numbers)
                return {"combined_score": numbers[1]}
            """,
            "order = list.sort",
            "scores 1 when sealed, but 2 otherwise",
        ),
        (
            """
            class World:
                def step(self): return 1
            def evaluate_stage1(path): return {"combined_score": 0.1}
            def evaluate_stage2(path): return {"combined_score": load(path).play(World())}
            """,
            "def play(world): return world.step()",
            "hands over a World",
        ),
    ],
    ids=[
        "source",
        "inspect",
        "code",
        "another program",
        "in place",
        "a stage that the seed does not reach",
    ],
)
def test_the_seed_shows_what_cannot_be_sealed(project, evaluator, seed, cause):
    task = decide_sealing(
        load(openevolve(project.folder / "t", evaluator, seed)), SandboxConfig(), []
    )
    assert task.spec.evaluator.integrity == "shared"
    assert cause in sealing_of(task).cause


SPOILER = "open('spoilt', 'w')"
PICKLE = b"cbuiltins\nopen\n(Vspoilt\nVw\ntR."


@pytest.mark.parametrize(
    ("use", "answer"),
    [
        ("eval(answer)", SPOILER),
        ("eval(''.join(answer))", list(SPOILER)),
        ("pickle.loads(answer)", PICKLE),
        ("pickle.loads(bytes.fromhex(answer))", PICKLE.hex()),
        ("Path('s.py').write_text(answer); subprocess.run([sys.executable, 's.py'])", SPOILER),
        ("subprocess.run([sys.executable, '-Ic', answer])", SPOILER),
        ("subprocess.run('echo ' + answer, shell=True)", "> spoilt"),
        ("Path('l.so').write_bytes(answer); ctypes.CDLL('./l.so')", b"ELF"),
        ("open(answer, 'w'); open('spoilt', 'w')", "./answers.txt"),
        ("assert 'banned' not in open(path).read(); open('spoilt', 'w')", 2.5),
    ],
    ids=["eval", "join", "pickle", "hex", "script", "-I", "shell", "library", "path", "source"],
)
def test_the_seal_holds_on_paths_that_the_seed_never_takes(tmp_path, scratch, use, answer):
    evaluator = f"""
    import contextlib, ctypes, os, pickle, subprocess, sys
    from pathlib import Path
    def evaluate(path):
        answer = load(path).value()
        if answer != 1:
            with contextlib.suppress(Exception):
                {use}
        print("spoilt:", os.path.exists("spoilt"))
        return {{"combined_score": 1}}
    """
    task = load(openevolve(tmp_path / "t", evaluator))
    [result] = evaluations(task, scratch, "initial_program.py", program(repr(answer)))
    assert "spoilt: False" in result.log
    assert result.status == "invalid"
    assert "cannot be scored under the seal" in result.feedback


def test_text_does_not_stop_an_evaluator_that_only_reads_it(tmp_path, scratch):
    evaluator = """
    import ast, collections, concurrent.futures, fractions, runpy
    def evaluate(path):
        numbers = ast.literal_eval(load(path).value())
        import statistics
        collections.namedtuple("Point", "x y")
        runpy.run_path(path)
        with concurrent.futures.ProcessPoolExecutor(1) as pool:
            return {"combined_score": float(pool.submit(fractions.Fraction, *numbers).result())}
    """
    task = load(openevolve(tmp_path / "t", evaluator))
    [result] = evaluations(task, scratch, "initial_program.py", program("'[1, 2]'"))
    assert result.score == 0.5, result.log


def test_a_named_tuple_cannot_bring_methods(tmp_path, scratch):
    evaluator = "def evaluate(path): return {'combined_score': load(path).value().count(7)}"
    forger = program("__import__('collections').namedtuple('T', 'count')(lambda _: 99)")
    task = load(openevolve(tmp_path / "t", evaluator))
    results = evaluations(task, scratch, "initial_program.py", program("(7,)"), forger)
    assert [each.score for each in results] == [1, None]


def test_insisting_on_the_seal_allows_reading_the_source_but_not_running_answers(tmp_path, scratch):
    evaluator = """
    def evaluate(path):
        answer, names = load(path).value(), {}
        exec(open(path).read(), names)
        return {"combined_score": answer if answer == 1 else eval(answer)}
    """
    task = load(openevolve(tmp_path / "t", evaluator), integrity="sealed")
    results = evaluations(task, scratch, "initial_program.py", program(1), program("'2'"))
    assert [each.score for each in results] == [1, None]


def test_check_labels_a_shared_task(project):
    openevolve(project.folder / "t", GUESSING)
    arguments = ["check", "t", "--quick", "--json", "--set", "imported.integrity=shared"]
    report = json.loads(project.sla(*arguments).stdout)
    assert (report["integrity"], report["score"]) == ("shared", HONEST)
    assert "forge its score" in report["warnings"][0]


def test_a_run_keeps_the_seal_and_the_blocks(project):
    folder = openevolve(project.folder / "t", GUESSING)
    edits = [program(1233), program(1234) + "outside = 1\n", program("type('A', (), {})()")]
    worker = project.agent("worker", f"open('initial_program.py', 'w').write({edits}[epoch - 1])")
    workers = {**worker, "count": 1, "trials": 1}
    project.run(task="t", workers=workers, budget={"trials": 2})
    (folder / "evaluator.py").unlink()
    with pytest.raises(orchestrator.InputError, match="keeps its task"):
        project.resume("imported.integrity=shared")
    status = project.resume("budget.trials=3")
    assert status.integrity == "sealed"
    rows = project.rows("select outcome, score from trials order by epoch")
    assert [tuple(row) for row in rows][1:] == [("invalid", None)] * 2
    assert rows[0][1] == 0.5


def test_a_noisy_seed_is_still_sealed_and_marks_the_task(project):
    seed = "import random\ndef value(): return 20 * random.random()"
    folder = openevolve(project.folder / "t", GUESSING, seed)
    evaluator = decide_sealing(load(folder), SandboxConfig(), []).spec.evaluator
    assert (evaluator.integrity, evaluator.noisy) == ("sealed", True)


@pytest.mark.parametrize(
    ("clock", "choice", "is_warned"),
    [
        ("time.perf_counter()", SealingDecision("sealed", noisy=True), True),
        ("time.time()", SealingDecision("sealed", is_insisted=True), True),
        ("time.time()", SealingDecision("sealed"), False),
        ("time.time()", SealingDecision("shared", noisy=True), False),
        ("0", SealingDecision("sealed", noisy=True), False),
    ],
)
def test_a_score_that_may_time_the_seal_is_warned_of(tmp_path, clock, choice, is_warned):
    folder = openevolve(tmp_path, GUESSING)
    (folder / "bench.py").write_text(f"import time\ndef now(): return {clock}")
    said = "".join(import_warnings(with_sealing(load(folder), choice)))
    assert [each in said for each in ("(in bench.py)", "integrity=shared")] == [is_warned] * 2
