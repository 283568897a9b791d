"""Each tool's folder is read, and its conventions become outcomes."""

from pathlib import Path

import pytest

import orchestrator
from evaluators.formats.convert import plan_of
from evaluators.formats.load import load_task
from evaluators.formats.options import ImportOptions
from evaluators.formats.packages import refuse_missing_package
from evaluators.judge.result import Evaluation
from evaluators.settings import InputError
from tests.formats.folders import LOAD, evaluations, openevolve, program, write

CASCADE = """
from openevolve.evaluation_result import EvaluationResult
def evaluate_stage1(path):
    try:
        value = load(path).value()
    except Exception as error:
        return {"combined_score": 0.0, "error": str(error)}
    if value == "text":
        return {"combined_score": 0.0, "error": "not a number"}
    return {"combined_score": min(value, 3), "validity": float(value >= 0)}
def evaluate_stage2(path):
    return EvaluationResult({"combined_score": 10 * load(path).value()}, {"hint": "go higher"})
"""


def load(folder, **options):
    return load_task(str(folder), Path.cwd(), ImportOptions(**options))


def outcomes(results):
    return [(each.status, each.score) for each in results]


def test_openevolve(tmp_path, scratch):
    config = (
        "prompt: {system_message: Raise it.}\nevaluator: {timeout: 40, cascade_thresholds: [2]}"
    )
    task = load(openevolve(tmp_path / "t", CASCADE, config=config))
    assert task.description.startswith("Raise it.")
    assert (task.spec.evaluator.timeout, list(task.seed)) == (80, ["initial_program.py"])
    sources = map(program, [1, 5, -1, "'text'", "{}['a secret']"])
    results = evaluations(task, scratch, "initial_program.py", *sources)
    assert outcomes(results) == [
        *[("valid", 1), ("valid", 50)],
        *[("invalid", None), ("invalid", None), ("failed", None)],
    ]
    assert results[1].feedback == "hint: go higher"
    assert "not a number" in results[3].feedback
    assert results[4].feedback == "The candidate raised KeyError at initial_program.py:3."


def test_without_a_combined_score_the_mean_leaves_out_features(tmp_path, scratch):
    evaluator = "def evaluate(path): return {'a': 1, 'b': 2.0, 'size': 90, 'ok': True, 'c': 'x'}"
    task = load(
        openevolve(tmp_path / "t", evaluator, config="database: {feature_dimensions: [size]}")
    )
    assert outcomes(evaluations(task, scratch, "initial_program.py", "")) == [("valid", 1.5)]


def test_a_mean_is_warned_of_and_a_metric_can_be_chosen(project):
    evaluator = "def evaluate(path): return {'points': 70.0, 'runtime': 2.0}"
    folder, sealed = openevolve(project.folder / "t", evaluator), "imported.integrity=sealed"
    mean = orchestrator.check(folder, quick=True, overrides=[sealed])
    assert mean.score == 36
    assert "the mean of points, runtime" in mean.warnings[0]
    chosen, mistyped = (
        orchestrator.check(folder, quick=True, overrides=[sealed, f"imported.metric={name}"])
        for name in ("points", "pionts")
    )
    assert (chosen.score, chosen.metric, chosen.warnings) == (70, "points", [])
    assert mistyped.feedback == "The evaluator returned no metric pionts, only: points, runtime."


def test_skydiscover_container(tmp_path, scratch):
    evaluator = """
import json, sys
value = load(sys.argv[1]).value() * int(open("/benchmark/factor.txt").read())
status = "success" if value > 0 else "error"
print(json.dumps({"status": status, "combined_score": value, "artifacts": {"mode": sys.argv[2]}}))
"""
    files = {
        "initial_program.py": "from units import ONE\n" + program("ONE"),
        "config.yaml": "prompt: {system_message: goal.txt}",
        "goal.txt": "A goal in a file.",
        "evaluator/evaluate.sh": 'python /benchmark/evaluator.py "$@"',
        "evaluator/evaluator.py": LOAD + evaluator,
        "evaluator/factor.txt": "7",
        "evaluator/units.py": "ONE = 1",
    }
    task = load(write(tmp_path / "t", files))
    assert task.description.startswith("A goal in a file.")
    assert {path: task.is_editable(path) for path in task.seed} == {
        "initial_program.py": True,
        "units.py": False,
    }
    results = evaluations(
        task, scratch, "initial_program.py", files["initial_program.py"], program(-1)
    )
    assert outcomes(results) == [("valid", 7), ("invalid", None)]
    assert results[0].feedback == "mode: train"


@pytest.mark.parametrize("integrity", ["sealed", "shared"])
def test_shinka(tmp_path, scratch, integrity):
    evaluator = """
import sys
from shinka.core import run_shinka_eval
def aggregate(values):
    return {"combined_score": sum(values), "public": {"runs": len(values)},
            "private": {"answer": 4242}, "text_feedback": "keep going"}
options = dict(zip(sys.argv[1::2], sys.argv[2::2]))
run_shinka_eval(options["--program_path"], options["--results_dir"], "value",
                int(options["--runs"]), lambda _: {}, aggregate, lambda n: (n < 10, "too large"))
"""
    launcher = """
message = "From the launcher."
Evolution(task_sys_msg=message, job=Job(time="00:02:00", extra_cmd_args={"runs": 2}))
"""
    files = {"evaluate.py": evaluator, "initial.py": program(1), "run_evo.py": launcher}
    task = load(write(tmp_path / "t", files), integrity=integrity)
    assert (task.description[:18], task.spec.evaluator.timeout) == ("From the launcher.", 120)
    good, incorrect = evaluations(task, scratch, "initial.py", program(3), program(99))
    assert (good.score, good.metrics, good.feedback) == (6, {"runs": 2}, "keep going")
    assert "4242" in good.log
    assert (incorrect.status, "too large" in incorrect.feedback) == ("invalid", True)


def test_shinkas_evaluator_may_have_another_name(tmp_path):
    folder = write(tmp_path / "t", {"evaluate_a.py": "", "evaluate_b.py": "", "initial.py": "#"})
    with pytest.raises(InputError, match="no eval_program_path names"):
        load(folder)
    write(folder, {"main.py": "Job(eval_program_path='evaluate_b.py')"})
    assert plan_of(load(folder))["call"]["evaluator"] == "evaluate_b.py"


@pytest.mark.parametrize(
    ("grader", "entrypoint"),
    [("eval/grader.py", ""), ("grader/src/ours/grading.py", "entrypoint: 'ours.grading:Grader'")],
)
def test_coral(tmp_path, scratch, grader, entrypoint):
    source = """
from pathlib import Path
from coral.grader import TaskGrader
from coral.types import ScoreBundle
class Grader(TaskGrader):
    def evaluate(self) -> ScoreBundle:
        guess = int(self.run_program(self.args["program_file"], "4").stdout)
        target = int(Path(self.private_dir, "target.txt").read_text())
        return self.score(target - guess, "measured") if guess <= target else self.fail("too far")
"""
    config = f"""
task: {{name: Guess, description: Get close., tips: Start low.}}
grader:
  {entrypoint}
  direction: minimize
  args: {{program_file: main.py}}
  private: [seed/target.txt]
agents: {{count: 3}}
"""
    seed = "import sys; print(2 * int(sys.argv[1]))"
    files = {"task.yaml": config, grader: source, "seed/main.py": seed, "seed/target.txt": "10"}
    task = load(write(tmp_path / "t", files))
    assert (task.description, task.spec.direction) == ("Get close.\n\nStart low.", "minimize")
    assert list(task.seed) == ["main.py"]
    results = evaluations(task, scratch, "main.py", seed, "print(11)")
    assert outcomes(results) == [("valid", 2), ("invalid", None)]
    assert [each.feedback for each in results] == ["measured", "too far"]


def test_frontier_with_an_answer_that_is_data(tmp_path, scratch):
    evaluator = """
import json, os
def prepare():
    global LIMIT
    LIMIT = int(open(os.environ["FRONTIER_PUBLIC_DIR"] + "/limit.txt").read())
def evaluate(solution_path):
    found = json.load(open(solution_path))["found"]
    return min(found, LIMIT), found, "counted", {"limit": LIMIT}
"""
    files = {"readme": "Find many.", "evaluator.py": evaluator, "reference.json": '{"found": 1}'}
    task = load(write(tmp_path / "t", {**files, "harbor/app/public/limit.txt": "100"}))
    assert [path for path in task.seed if not task.is_editable(path)] == ["public/limit.txt"]
    good, bad = evaluations(task, scratch, "solution.json", '{"found": 120}', "{}")
    assert (good.score, good.metrics) == (100, {"score_unbounded": 120, "limit": 100})
    assert (bad.status, task.spec.evaluator.integrity) == ("invalid", "sealed")


def test_frontier_research(tmp_path, scratch):
    files = {
        "common/scoring.py": LOAD + "import sys; print(load(sys.argv[1]).value(), 7.5)",
        "small/readme": "Raise it.",
        "small/evaluator.py": "",
        "small/evaluate.sh": "python3 ../common/scoring.py "
        "/work/execution_env/solution_env/solution.py",
    }
    task = load(write(tmp_path / "problems" / "sums", files) / "small")
    results = evaluations(task, scratch, "solution.py", program(3), "")
    assert outcomes(results) == [("valid", 3), ("invalid", None)]
    assert task.spec.evaluator.integrity == "shared"


def test_a_native_task_is_never_taken_for_another_tools(project):
    folder = openevolve(project.folder / "task", CASCADE)
    assert load_task(str(folder), Path.cwd()).spec.name == "number"
    with pytest.raises(InputError, match="a task of sla's own"):
        load(folder, requirements=["numpy"])
    project.write("task/task.yaml", "name: [")
    with pytest.raises(InputError, match=r"task\.yaml:1"):
        load_task(str(folder), Path.cwd())


def test_options(tmp_path):
    folder = openevolve(tmp_path / "t", CASCADE)
    write(folder, {"other.yaml": "evaluator: {timeout: 5}", "better.py": program(2)})
    changes = {"description": "Mine.", "evaluator": {"noisy": True}}
    task = load(folder, config="other.yaml", program="better.py", requirements="rich", task=changes)
    assert (task.description, list(task.seed)) == ("Mine.", ["better.py"])
    assert (task.spec.evaluator.timeout, task.spec.evaluator.noisy) == (10, True)
    assert task.spec.environment.requirements == ("rich",)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("imported.requirement=[x]", "did you mean 'requirements'"),
        ("imported.requirements=[--index-url]", "expected a package"),
        ("imported.config=absent.yaml", "imported.config: there is no file"),
        ("imported.task.evaluator.timeut=5", "did you mean 'timeout'"),
        ("imported.task.evaluator.integrity=sealed", "cannot be set"),
    ],
)
def test_bad_options(tmp_path, override, message):
    with pytest.raises(InputError, match=message):
        orchestrator.check(openevolve(tmp_path / "t", CASCADE), overrides=[override])


def test_a_missing_package_is_named(project):
    folder = openevolve(project.folder / "t", CASCADE, seed="import absent_package")
    write(folder, {"requirements.txt": "absent-package>=2\n"})
    with pytest.raises(InputError, match=r"module absent_package.*lists: absent-package"):
        orchestrator.check(folder)


@pytest.mark.parametrize(
    ("module", "advice"),
    [
        ("sklearn", r"requirements=\[scikit-learn, loguru\]"),
        ("unheard_of", r"requirements=\[PACKAGE\]"),
        ("buried", "the folder's own deep/down/buried.py"),
        ("above", r"above\.py, and nothing outside"),
    ],
)
def test_no_package_is_guessed_from_a_modules_name(tmp_path, module, advice):
    project = '[project]\ndependencies = ["loguru>=0.7", "unused"]'
    files = {"t/pyproject.toml": project, "t/deep/down/buried.py": "#", "above.py": ""}
    task = load(openevolve(write(tmp_path, files) / "t", f"import {module}, loguru"))
    with pytest.raises(InputError, match=advice):
        refuse_missing_package(task, Evaluation("invalid", log=f"No module named '{module}'"))


def test_the_folders_own_packages_are_found(tmp_path, scratch):
    evaluator = """
    from scoring import FACTOR
    def evaluate(path): return {"combined_score": FACTOR * load(path).value()}
    """
    seed = "from units import ONE\n" + program("ONE")
    files = {"src/scoring/__init__.py": "FACTOR = 7", "src/units.py": "ONE = 1"}
    task = load(write(openevolve(tmp_path / "t", evaluator, seed), files))
    assert sorted(task.seed) == ["initial_program.py", "units.py"]
    assert evaluations(task, scratch, "initial_program.py", seed)[0].score == 7


@pytest.mark.parametrize("integrity", ["sealed", "shared"])
def test_a_broken_evaluator_is_not_the_candidates_fault(tmp_path, scratch, integrity):
    task = load(openevolve(tmp_path / "t", "1 / 0"), integrity=integrity)
    [result] = evaluations(task, scratch, "initial_program.py", program(1))
    assert result.judge_crashed
    assert "ZeroDivisionError" in result.log


def test_a_program_in_another_language_is_shared(tmp_path, scratch):
    evaluator = """
import subprocess
def evaluate(path):
    return {"combined_score": int(subprocess.check_output(["sh", path]))}
"""
    folder = write(tmp_path / "t", {"evaluator.py": evaluator, "initial_program.sh": "echo 1"})
    task = load(folder)
    assert task.spec.evaluator.integrity == "shared"
    assert evaluations(task, scratch, "initial_program.sh", "echo 4")[0].score == 4
    with pytest.raises(InputError, match="only a Python or JSON program"):
        load(folder, integrity="sealed")
