"""Plain data survives encoding, and anything else is refused."""

import collections

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluators.programs.sla_wire import NotPlainData, decode, encode

keys = st.none() | st.booleans() | st.integers() | st.text() | st.binary() | st.just("$int")
values = st.recursive(
    keys | st.floats() | st.complex_numbers() | st.sets(keys, max_size=1),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(keys, inner),
    max_leaves=12,
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(values)
def test_plain_data_survives_with_its_types(value):
    assert repr(decode(encode(value))) == repr(value)


def test_huge_integers_and_subclasses_arrive_as_plain_data():
    assert decode(encode([10**5000, -(10**5000)])) == [10**5000, -(10**5000)]
    assert repr(decode(encode(collections.Counter("aa")))) == "{'a': 2}"


@pytest.mark.parametrize(
    "value",
    [
        np.arange(6, dtype=">i2").reshape(2, 3).T,
        np.array([np.nan, 1j]),
        np.array(["a", "素数"]),
        np.zeros((0, 3)),
        np.array(5),
        np.float64(0.1),
        np.bool_(True),
    ],
)
def test_numpy_values_survive(value):
    copy = decode(encode(value))
    assert (type(copy), copy.dtype, copy.shape) == (type(value), value.dtype, value.shape)
    np.testing.assert_array_equal(copy, value)


def test_objects_and_cycles_are_refused():
    cycle = []
    cycle.append(cycle)
    for value in [object(), np.array([object()]), cycle]:
        with pytest.raises(NotPlainData):
            encode(value)


@pytest.mark.parametrize(
    "line", [b'{"$array":["O",[1],"QUFBQUFBQUE="]}', b'{"$set":[[]]}', b"[" * 100_000, b"\xff"]
)
def test_forged_lines_are_refused(line):
    with pytest.raises(NotPlainData):
        decode(line)
