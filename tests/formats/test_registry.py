"""A new format needs only its own module and an entry in `FORMATS`."""

from types import SimpleNamespace

import pytest

from evaluators.formats import FORMATS
from evaluators.formats.load import is_task, judge_paths, load_task
from evaluators.formats.options import ImportOptions
from tests.evaluators.tasks import task_files
from tests.formats.folders import evaluations, write


def read_puzzle(folder, options):
    judge = (folder / "marking/mark.py").read_text()
    return task_files(judge, {"seed/answer.py": ""}, description=(folder / "puzzle").read_text())


@pytest.fixture
def puzzle_format():
    module = SimpleNamespace(
        JUDGE_PATHS=("marking",),
        recognises=lambda folder: (folder / "puzzle").is_file(),
        read=read_puzzle,
    )
    FORMATS.append(module)
    yield
    FORMATS.remove(module)


def test_a_registered_format_is_recognised_guarded_and_scored(puzzle_format, tmp_path, scratch):
    judge = "def evaluate(candidate): return candidate.call('answer.py:f')"
    folder = write(tmp_path / "task", {"puzzle": "Go low.", "marking/mark.py": judge})
    assert is_task(folder)
    assert folder / "marking" in judge_paths(folder)
    task = load_task("task", tmp_path, ImportOptions(task={"metric": "depth"}))
    assert (task.description, task.spec.metric) == ("Go low.", "depth")
    [evaluation] = evaluations(task, scratch, "answer.py", "def f(): return 3")
    assert evaluation.score == 3


def test_every_formats_judge_is_guarded_in_a_folder_that_is_not_native(tmp_path):
    assert {path.name for path in judge_paths(tmp_path)} >= {
        *("private", "evaluator.py", "evaluate.py", "evaluator"),
        *("eval", "grader", "tests", "solution"),
    }
