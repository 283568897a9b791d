"""A sealed evaluator gives the score that it gives in one process, or says that it cannot."""

from importlib import import_module
from importlib.util import find_spec

import pytest

from evaluators.formats.convert import sealing_of
from evaluators.formats.load import load_task
from evaluators.formats.options import ImportOptions
from evaluators.formats.runtime import generators
from orchestrator.api.seal import decide_sealing
from orchestrator.config.run import SandboxConfig
from tests.formats.differential import REFUSAL, assemble, compare, in_one_process, sealed
from tests.formats.folders import evaluations, openevolve, program
from tests.formats.shared_state import CARRIED, PENALISED, REFUSED
from tests.support.outside import missing

pytestmark = pytest.mark.slow


def scored(folder, scratch, *candidates, **options):
    task = load_task(str(folder), folder, ImportOptions(**options))
    return evaluations(task, scratch, "initial_program.py", *candidates)


@pytest.mark.parametrize("pieces", [CARRIED, PENALISED], ids=["carried", "penalised"])
def test_the_evaluator_sees_what_it_would_in_one_process(tmp_path, scratch, pieces):
    evaluator, candidate = assemble(pieces)
    result = sealed(evaluator, candidate, tmp_path / "t", scratch)
    assert result.metrics == in_one_process(candidate, tmp_path / "t"), result.log
    assert result.feedback == ""


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_not_carried_is_refused_with_its_reason(tmp_path, scratch, name):
    result = sealed(*assemble({name: REFUSED[name]}), tmp_path / "t", scratch)
    assert result.status == "invalid", result.log
    assert REFUSAL in result.feedback
    assert REFUSED[name].refusal in result.feedback


def test_generated_tasks_get_the_same_score_or_a_refusal(tmp_path, scratch):
    results = {compare(seed, tmp_path / str(seed), scratch) for seed in range(4)}
    assert results - {"refused"} == {"same"}


def test_a_script_that_runs_out_of_time_costs_only_its_case(tmp_path, scratch):
    evaluator = """
    import subprocess, sys
    def case(path, sleep, limit):
        try:
            command = [sys.executable, path, sleep]
            return int(subprocess.check_output(command, input=b"", timeout=limit))
        except subprocess.TimeoutExpired:
            return 0
    def evaluate(path):
        return {"combined_score": case(path, "600", 1) + case(path, "0", 60)}
    """
    script = "import sys, time; time.sleep(int(sys.argv[1])); print(7)"
    assert scored(openevolve(tmp_path / "t", evaluator), scratch, script)[0].score == 7


def test_a_message_with_hidden_inputs_is_not_shown(tmp_path, scratch):
    evaluator = """
    def evaluate(path):
        try:
            load(path).value("hidden")
        except Exception as error:
            return {"combined_score": 1, "note": f"{type(error).__name__} {error} {error!r}"}
    """
    candidate = "def value(text): raise type(text, (KeyError,), {})(text)"
    [result] = scored(openevolve(tmp_path / "t", evaluator), scratch, candidate)
    assert "raised KeyError at initial_program.py:1" in result.feedback
    assert "hidden" not in result.feedback


def test_a_secret_seed_stays_secret_and_insisting_turns_a_refusal_into_a_note(tmp_path, scratch):
    evaluator = """
    import random
    def evaluate(path):
        random.seed(seed := 918273645546372819)
        return {"combined_score": float(load(path).value() == random.Random(seed).random())}
    """
    candidate = "import random\n" + program("random.random()")
    folder = openevolve(tmp_path / "t", evaluator)
    [result] = scored(folder, scratch, candidate, integrity="sealed")
    assert result.score == 0
    assert result.feedback.startswith(
        "The score may not be the tool's own, since the candidate draws"
    )


def test_many_tiny_calls_are_given_up_early_for_their_time(project, monkeypatch):
    monkeypatch.setattr("evaluators.formats.seal._PATIENCE", 0.5)
    monkeypatch.setattr("evaluators.formats.seal._SLOWDOWN", 0)
    evaluator = """
    def evaluate(path):
        value = load(path).value
        return {"combined_score": sum(value() for _ in range(300_000))}
    """
    folder = openevolve(project.folder / "t", evaluator)
    task = decide_sealing(load_task(str(folder), folder), SandboxConfig(), [])
    assert task.spec.evaluator.integrity == "shared"
    assert sealing_of(task).cause.startswith("forwarding the calls takes too much time")


def test_pytorchs_generator_can_be_advanced_but_not_set():
    if not find_spec("torch"):
        missing("PyTorch is not installed; run `make torch`")
    torch = import_module("torch")
    library = generators._Torch(torch)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(5)
        before = library.read()
        torch.randn(1001), torch.randn(1)
        after, following = library.read(), torch.randn(3).tolist()
        torch.manual_seed(6)
        chosen = library.read()
        library.write(before)
        assert generators._follows(library, after)
        assert not generators._follows(library, chosen)
        library.write(after)
        assert torch.randn(3).tolist() == following
