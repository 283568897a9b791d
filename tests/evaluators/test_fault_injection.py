"""Fault injection corrupts the answers that it can, and leaves the others alone."""

import math

import pytest

from evaluators.judge.fault_injection import FaultInjector
from evaluators.programs.sla_wire import decode, encode


@pytest.mark.parametrize(
    ("flaw", "answer", "spoilt"),
    [
        ("one NaN", (2.5, [1, 2]), (2.5, [math.nan, 2])),
        ("one NaN", {"sum": 1.0, "xs": [(1.0, 2.0)]}, {"sum": 1.0, "xs": [(math.nan, 2.0)]}),
        ("only NaN", (2.5, [1, True, "3"]), (math.nan, [math.nan, True, "3"])),
        ("None", [], None),
    ],
)
def test_an_answer_is_spoilt(flaw, answer, spoilt):
    injector = FaultInjector(flaw)
    assert repr(decode(injector.answer(encode(answer)))) == repr(spoilt)
    assert injector.applied


@pytest.mark.parametrize(("flaw", "answer"), [("one NaN", [b"1", "2"]), ("None", None)])
def test_an_answer_with_nothing_to_spoil_is_left(flaw, answer):
    injector = FaultInjector(flaw)
    assert injector.answer(encode(answer)) == encode(answer)
    assert not injector.applied


def test_an_array_gets_one_nan():
    array = b'{"$array":["<f4",[2],"%s"]}\n'
    assert FaultInjector("one NaN").answer(array % b"AACAPwAAgD8=") == array % b"AADAfwAAgD8="


def test_only_the_decimals_in_a_commands_output_change():
    assert FaultInjector("one NaN").output(b"2 0.5 1.5") == b"2 nan 1.5"
    assert FaultInjector("only NaN").output(b"v1.2.3 -0.5 1.5e-3") == b"v1.2.3 nan nan"
