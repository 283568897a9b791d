"""Ai2's command line, experiment files and names for token buckets work as they are typed."""

import json

import pytest
from typer.testing import CliRunner

from evaluators.settings import InputError
from evaluators.statebench.plan import Plan
from orchestrator.cli import app
from orchestrator.statebench.config import read_sweep_config

EXPERIMENT = """\
schema_version: 1
dataset: {name: trial, seed: 21, output_dir: out}
splits: {train: {samples_per_condition: 900}, test: {samples_per_condition: 40}}
generation:
  families: [aperiodic, periodic]
  conditions:
    - {splits: [train], num_variables: [9], num_values: 7, extra_assignments: {min: 5, max: 5}}
    - complexity: periodic
      num_variables: [3, 6]
      num_values: 12
      extra_assignments: {distribution: log-spaced, min: 1, max: 20}
formatters: [{config: ../formats/integer-code-modular.yaml}, {config: ../formats/ruler.yaml}]
output: {shard_size: 10}
"""


@pytest.fixture
def experiment(tmp_path):
    (file := tmp_path / "experiment.yaml").write_text(EXPERIMENT)
    return str(file)


def sample(*arguments):
    return CliRunner().invoke(app, ["statebench", "sample", *arguments], catch_exceptions=False)


def settings(*arguments):
    case = json.loads(sample(*arguments, "--json").stdout)
    keys = "variables assignments values seed distractors distractor_share"
    return [case[key] for key in keys.split()]


def test_a_leading_file_gives_the_defaults_and_options_win(experiment):
    kind = [experiment, "integer-code--periodic"]
    assert settings(*kind) == [3, 3, 12, 21, "none", 0]
    sizes = ["--num-variables", "5", "--extra-assignments", "1024", "--seed", "0"]
    assert settings(*kind, *sizes) == [5, 1024, 12, 0, "none", 0]
    assert settings(*kind, "--filler-proportion", "0.25")[-2:] == ["easy", 0.25]
    assert settings(*kind, "--filler-distraction", "hard")[-2:] == ["hard", 0.5]
    assert settings("small", "integer-code--periodic")[:2] == [2, 6]
    assert sample(experiment, "--list-configs").stdout.split() == [
        f"{form}--{tier}"
        for form in ("integer-code", "retrieval")
        for tier in ("aperiodic", "periodic")
    ]


def test_a_sweep_takes_the_test_split(experiment):
    config = read_sweep_config(experiment, ["seed=2"])
    assert (config.variables, config.assignments) == ((3, 6), (3, 6, 12, 20))
    assert (config.samples, config.seed) == (10, 2)


def test_a_split_can_narrow_the_forms_and_tiers(tmp_path):
    narrowed = "condition: 40, formatters: [ruler], families: [periodic]"
    (file := tmp_path / "narrow.yaml").write_text(EXPERIMENT.replace("condition: 40", narrowed))
    assert sample(str(file), "--list-configs").stdout.split() == ["retrieval--periodic"]


def test_a_bad_file_is_named_with_its_line(tmp_path):
    with pytest.raises(InputError, match=r"absent\.yaml"):
        sample(str(tmp_path / "absent.yaml"), "integer-code--periodic")
    (file := tmp_path / "bad.yaml").write_text(EXPERIMENT.replace("values: 12", "values: many"))
    with pytest.raises(InputError, match=r"bad\.yaml:10: .*num_values"):
        sample(str(file), "integer-code--periodic")


@pytest.mark.parametrize(
    ("names", "buckets"),
    [
        ("tokens_64k", {65_536}),
        (["test__tokens_512k", "tokens_1m", "4k"], {2**19, 2**20, 4096}),
        ("tokens_under_2k", {2**power for power in range(12)}),
    ],
)
def test_buckets_have_ai2s_names(names, buckets):
    assert set(Plan(token_buckets=names).token_buckets) == buckets
