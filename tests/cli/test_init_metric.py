"""The judge that `sla init` writes reads a metric only from the last line that names it."""

from pathlib import Path

import pytest

from orchestrator.scaffold import ProjectOptions
from orchestrator.scaffold.templates.project.metric import (
    Unreadable,
    declared_metrics,
    read_go_benchmarks,
    read_metric,
    without_metric,
)


def label(pattern=None):
    return ProjectOptions(
        Path(), ["*"], bench="x", metric="loss", minimize=True, pattern=pattern
    ).label


def read(output, pattern=None):
    return read_metric(f"epoch 1 loss: 0.1\n{output}\ndone\n", label(pattern), pattern)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("loss 0.5", 0.5),
        ('{"loss": "-2.5e-1", "acc": 3}', -0.25),
        ("loss: tensor(0.9100, device='cuda:0')", 0.91),
        ("{'loss': np.float64(0.92)}", 0.92),
        ("\x1b[1mloss\x1b[0m: \x1b[32m0.93\x1b[0m", 0.93),
        ("loss=1_409", 1409),
        ("loss=1,409.5,acc=1", 1409.5),
        ("loss: \N{MINUS SIGN}3", -3),
        ("loss: 12ms", 12),
        ("loss: 0.5 100 steps", 0.5),
        ("10% loss=0.7\r100% loss=0.6", 0.6),
        ("loss: 0.5\nval_loss: 7 loss_fn: 8 loss/train 9, in loss.png", 0.5),
        ("METRIC loss=0.5\nfinal loss: 0.5", 0.5),
    ],
)
def test_the_last_line_that_names_it_is_read(output, expected):
    assert read(output) == expected


@pytest.mark.parametrize(
    "output",
    [
        *("loss: None", "loss:", "loss: n/a 3", "loss: [0.5, 0.4]", "saved the best loss"),
        *("loss: 0,91", "loss: 0,123", "loss: 1.409,5", "loss: 1 409", "loss: 1.2.3"),
        *("loss: 1.5k", "loss: 1m30s", "loss: 0:01:05", "loss 3/10: 0.5", "loss: 0x1F"),
        *("loss: 3m 20s", "loss: 1.2 x 10^-3", "loss: 1.2*10**3", "loss: 2^10", "loss: 1.0D-03"),
        *("loss: 0.5 -> 0.4", "loss: 0.5 (best loss: 0.1)", "best loss 0.1, loss: None"),
        "METRIC loss=0.94\ntarget loss: 0.1",
    ],
)
def test_no_other_number_takes_its_place(output):
    with pytest.raises(Unreadable):
        read(output)


@pytest.mark.parametrize(
    ("pattern", "output", "expected"),
    [
        (r"^final loss: (\S+)", "final loss: 0.5\ntarget loss: 0.1", 0.5),
        (r"loss:\n(?P<value>\S+)", "loss:\n0.5", 0.5),
        (r"(\d+) ms", "3 ms\n1200 ms", 1200),
        (r"loss: ([\d.]+)", "loss: tensor(0.91)", None),
        (r"loss: ([\d.]+)", "loss=0.91", None),
        (r"loss: ([\d.]+)", "loss: 1.5e-3", None),
        (r"loss: (\S+)", "loss: 0,91", None),
        (r"took (\d+) ms", "took 3 ms\ntook 2 s", None),
        (r"(\d+) ms", "3 ms\nloss: unknown", None),
    ],
)
def test_a_pattern_is_held_to_the_same_rule(pattern, output, expected):
    if expected is None:
        with pytest.raises(Unreadable):
            read(output, pattern)
    else:
        assert read(output, pattern) == expected


@pytest.mark.parametrize("pattern", [None, r"sum \w+ loss=(\S+)"])
def test_only_the_metrics_value_is_left_out_of_a_comparison(pattern):
    first, second, wrong = (
        without_metric(text, label(pattern), pattern)
        for text in ("sum ab loss=1.5", "sum ab loss=2", "sum cd loss=2")
    )
    assert first == second != wrong


def test_only_the_last_value_of_a_declared_metric_counts_and_only_if_it_is_finite():
    output = "METRIC a=1\nMETRIC a=2e1\r\nMETRIC b=1\nMETRIC b=nan\nMETRIC c=x\nno METRIC d=1"
    assert declared_metrics(output) == {"a": 20}


GO = """pkg: example/w
BenchmarkA/4B-16 \t 1000 \t 2.0 ns/op \t 0 B/op
BenchmarkA/4B-16 \t 1000 \t 90.0 ns/op \t 0 B/op
BenchmarkA/4B-16 \t 1000 \t 1.0 ns/op \t 0 B/op
BenchmarkAll \t 500 \t 8 ns/op \t 48 B/op
PASS
"""


@pytest.mark.parametrize(("metric", "expected"), [("ns/op", 4), ("B/op", 48), ("BenchmarkA", 2)])
def test_go_benchmarks_count_by_their_medians(metric, expected):
    assert read_go_benchmarks(GO, metric)[0] == pytest.approx(expected)


@pytest.mark.parametrize("output", ["PASS", f"{GO}BenchmarkB-16 \t debug\n 10 \t 900 ns/op"])
def test_a_go_result_that_is_missing_or_broken_up_is_no_score(output):
    with pytest.raises(Unreadable):
        read_go_benchmarks(output, "ns/op")
