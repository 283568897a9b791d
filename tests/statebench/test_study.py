"""These tests check the study's layers against their definitions, and run a tiny study."""

import json

import pytest
from typer.testing import CliRunner

from evaluators.settings import InputError
from evaluators.statebench.case import Case, Recipe
from orchestrator.cli import app
from orchestrator.statebench.study.config import ARCHITECTURES, StudyConfig, read_study_config

torch = pytest.importorskip("torch", reason="needs PyTorch: make torch")

from orchestrator.statebench.study import data, models  # noqa: E402
from orchestrator.statebench.study.runner import run_study  # noqa: E402

pytestmark = pytest.mark.slow
TINY = {"variables": 2, "values": 3, "width": 16, "train_traces": 200, "test_traces": 50}


def recurrence(query, key, value, beta, log_decay):
    """Apply the gated delta rule one position at a time, as its paper writes it."""
    size = key.shape[-1]
    state, outputs = key.new_zeros(*key.shape[:2], size, value.shape[-1]), []
    for t in range(key.shape[2]):
        k, v = key[:, :, t, :, None], value[:, :, t, None, :]
        b, decay = beta[:, :, t, None, None], log_decay[:, :, t, None, None].exp()
        state = decay * (torch.eye(size) - b * k @ k.mT) @ state + b * k @ v
        outputs.append(query[:, :, t, None, :] @ state)
    return torch.cat(outputs, dim=2)


@pytest.mark.parametrize("chunk", [1, 7, 32, 64])
@pytest.mark.parametrize(("largest_beta", "forgetting"), [(1, 0.1), (2, 0.01), (2, 200)])
def test_the_chunked_delta_rule_equals_the_recurrence(chunk, largest_beta, forgetting):
    torch.manual_seed(chunk)
    query, key = torch.randn(2, 2, 3, 45, 4, dtype=torch.double)
    value = torch.randn(2, 3, 45, 5, dtype=torch.double)
    beta, decay = torch.rand(2, 2, 3, 45, dtype=torch.double)
    key = torch.nn.functional.normalize(key, dim=-1)
    inputs = query, key, value, largest_beta * beta, -forgetting * decay
    inputs = [each.clone().requires_grad_() for each in inputs]
    results = models.gated_delta_rule(*inputs, chunk=chunk), recurrence(*inputs)
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(r.square().sum(), inputs) for r in results))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_model_reads_earlier_lines_and_no_later_ones(architecture):
    torch.manual_seed(0)
    config = StudyConfig(**TINY)
    model = models.StateTracker(architecture, config, data.Vocabulary(config))
    lines = torch.randint(10, (1, 70))
    edited = lines.clone()
    edited[0, 40] += 1
    before, after = model(lines)[0], model(edited)[0]
    torch.testing.assert_close(before[:40], after[:40])
    assert not torch.allclose(before[60], after[60])


def test_the_targets_are_the_benchmarks_answers_on_traces_that_training_lacks():
    config = StudyConfig(train_traces=200, test_traces=20)
    scored = data.scoring_set(config, "spreadsheet-cells", "solvable", 24, 0)
    cases = [Case(Recipe("integer-code", "solvable", 5, 24, 6, sample=n)) for n in range(20)]
    assert scored.states[:, -1].tolist() == [case.trace.final_state() for case in cases]
    trained = data.training_set(config, "solvable", 0).states.tolist()
    assert not any(states in trained for states in scored.states.tolist())


def test_a_study_learns_plots_and_goes_on_from_its_results(tmp_path):
    settings = TINY | {"tiers": "aperiodic", "architectures": "deltanet", "steps": 120}
    settings |= {"seeds": 0, "train_assignments": 9, "test_assignments": [9, 18]}
    (file := tmp_path / "study.yaml").write_text(json.dumps(settings))
    command = ["statebench", "study", str(file), "-o", str(tmp_path / "out"), "--processes", "1"]
    first = CliRunner().invoke(app, command, catch_exceptions=False)
    [model] = json.loads((tmp_path / "out/results.json").read_text())["models"]
    scores = {(s["form"], s["assignments"]): s["whole_state"] for s in model["scores"]}
    assert scores["integer-code", 18] > 0.7  # chance is 1 in 27
    assert scores["spreadsheet-cells", 18] < 0.3
    assert "spreadsheet-cells, not seen in training" in (tmp_path / "out/plot.html").read_text()

    again = CliRunner().invoke(app, command, catch_exceptions=False)
    assert "Trained" in first.stderr
    assert "Trained" not in again.stderr
    assert f" / {scores['integer-code', 18] * 100:.0f} " in again.stdout
    with pytest.raises(InputError, match="holds a study with other steps"):
        run_study(read_study_config(str(file), ["steps=5"]), tmp_path / "out")


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("attention_heads=5", "twice `attention_heads`"),
        ("layers=1", "a hybrid needs"),
        ("architectures=transfromer", "did you mean 'transformer'"),
    ],
)
def test_bad_settings_name_their_cause(override, cause):
    with pytest.raises(InputError, match=cause):
        read_study_config("small", [override])


def test_an_unusable_device_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="--device cuda:99"):
        run_study(StudyConfig(), tmp_path / "out", "cuda:99")
    assert not (tmp_path / "out").exists()


def test_the_small_study_is_the_defaults():
    assert dict(read_study_config("small", [])) == dict(StudyConfig())
