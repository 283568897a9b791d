"""These tests check how StateBench's cases are generated and exported."""

import json
import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluators.settings import InputError
from evaluators.statebench.case import Case, Recipe
from evaluators.statebench.forms import FORMS
from evaluators.statebench.plan import Plan
from evaluators.statebench.trace import TIERS, generate
from orchestrator.api.statebench import export_lines
from orchestrator.statebench.config import read_sweep_config
from tests.statebench.interpreter import solve, statements


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=40)
@given(
    variables=st.integers(2, 26),
    assignments=st.integers(3, 150),
    values=st.sampled_from([2, 3, 10, 100]),
    noise=st.sampled_from([("none", 0), ("easy", 0.25), ("medium", 0.5), ("hard", 0.75)]),
    seed=st.integers(0, 2**32),
)
def test_the_text_alone_gives_the_answer(form, variables, assignments, values, noise, seed):
    records = [
        Case(Recipe(form, tier, variables, assignments, values, *noise, seed)).record()
        for tier in TIERS
    ]
    targets = [line["target"] for line in statements(records[0]["prompt"])]
    assert len(targets) == variables + 1 + assignments
    for record in records:
        assert solve(record["prompt"]) == record["answer"] == json.loads(record["completion"])
        assert [line["target"] for line in statements(record["prompt"])] == targets
        lines = record["prompt"].split("\n\n")[1].count("\n") + 1
        assert abs(lines * (1 - noise[1]) - len(targets)) <= 0.5
        assert record["choices"][record["correct_choice_index"]] == record["completion"]
    lowest, *upper = records
    assert upper[0]["answer"] == upper[1]["answer"] == upper[2]["answer"]
    opening = statements(upper[2]["prompt"])[: variables + 1]
    first = {line["target"]: line["value"] for line in opening}
    assert {name: str(value) for name, value in lowest["answer"].items()} == first


def test_a_seed_gives_the_same_bytes_in_every_process():
    command = [sys.executable, "-m", "orchestrator", "statebench", "sample", "--json", "--seed=7"]
    command += ["cube-painting--general-finite", "--num-variables=6", "--extra-assignments=90"]
    [printed] = {
        subprocess.check_output(
            [*command, "--distractors=hard"], env=os.environ | {"PYTHONHASHSEED": hashing}
        )
        for hashing in ("1", "2")
    }
    recipe = Recipe("cube-painting", "periodic", 6, 90, 100, "hard", 0.5, seed=7)
    assert json.loads(printed) == Case(recipe).record()
    assert Case(replace(recipe, seed=8)).prompt != Case(recipe).prompt


@pytest.mark.parametrize("seed", range(10))
def test_resets_are_few_early_and_new_and_swaps_are_balanced(seed):
    trace = generate(8, 3000, 100, str(seed))
    state, resets = trace.initial_state(), []
    assert len(set(state)) == 9
    for position, (kind, target, operand) in enumerate(trace.updates):
        if kind == "set":
            assert operand not in state
            resets.append(position)
        state[target] = operand if kind == "set" else state[operand]
    assert 1 <= len(resets) <= 64
    assert resets[-1] < 0.81 * 3000
    uses = Counter(u.target for u in trace.updates if u.kind == "copy" and u.target != 8)
    assert max(uses.values()) - min(uses.values()) < 10


@pytest.mark.parametrize("variables", [2, 5, 16])
def test_wrong_choices_keep_the_spare_and_the_pattern_of_equal_values(variables):
    case = Case(Recipe("integer-code", "periodic", variables, 40))
    rows = [list(choice.values()) for choice in case.choices]
    assert len({tuple(row) for row in rows}) == 5
    assert len({(row[-1], *map(row.index, row)) for row in rows}) == 1


def test_an_export_holds_the_buckets_that_were_asked_for(tmp_path):
    file = tmp_path / "train.yaml"
    file.write_text("tiers: Soluble\nassignments: 8..300\ntoken_buckets: [1k, 2k]\nsamples: 2\n")
    rows = [json.loads(line) for line in export_lines(file)]
    assert {row["token_bucket"] for row in rows} == {1024, 2048}
    assert all(r["token_bucket"] / 2 < r["estimated_tokens"] <= r["token_bucket"] for r in rows)
    assert len({row["id"] for row in rows}) == len(rows)
    assert Plan(assignments="8..100").assignments == (8, 16, 32, 64, 100)
    assert read_sweep_config("full", []).assignments[-2:] == (32_768, 64_000)
    assert read_sweep_config("small", []).priced_model().api == "local"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("samples: 2\ntiers: [solvible]", r":2: tiers\[0\]: .*did you mean 'solvable'"),
        ("sampels: 2", ":1: sampels: .*'samples'"),
        ("assignments: 8..70000", ":1: assignments: .*64000"),
        ("variables: 1", ":1: variables"),
        ("token_buckets: 1M\nsamples: 1", "no case falls in token_buckets"),
    ],
)
def test_a_bad_experiment_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        export_lines(tmp_path / "bad.yaml")
