"""The programs launch with few imports, and behave as they would with more."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluators.programs import sla_wire

KEYS = st.text().filter(lambda key: not key.startswith("$")) | st.integers()
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@settings(derandomize=True, database=None)
@given(VALUES)
def test_values(value):
    line = sla_wire.json_line(value)
    assert line == json.dumps(value, separators=(",", ":")).encode() + b"\n"
    assert repr(sla_wire.decode(line)) == repr(json.loads(line))


@pytest.mark.parametrize("line", [b"", b"\n", b"1 2\n", b'{"a":\n', b'"\xff"\n', b'"\x01"\n'])
def test_bad_lines(line):
    with pytest.raises(sla_wire.NotPlainData, match=r"JSONDecodeError|UnicodeDecodeError"):
        sla_wire.decode(line)


def test_padding_is_accepted_and_an_object_is_not():
    assert sla_wire.decode(b" [1] ") == [1]
    with pytest.raises(TypeError, match="not JSON serializable"):
        sla_wire.json_line(object())


def test_a_launch_imports_nothing_slow():
    code = """import sys, sla_candidate, sla_judge, sla_wire
assert sla_wire.decode(sla_wire.encode({"a": (1.5, None)})) == {"a": (1.5, None)}
print(*sys.modules)"""
    folder = Path(sla_wire.__file__).parent
    loaded = subprocess.check_output([sys.executable, "-SB", "-c", code], cwd=folder, text=True)
    assert {"typing", "importlib"}.isdisjoint(loaded.split())


@pytest.mark.anyio
async def test_an_exception_is_described_beside_files_with_the_librarys_names(evaluate):
    files = dict.fromkeys(["types.py", "enum.py", "token.py", "json.py"], "")
    judge = "def evaluate(candidate): return candidate.call('solution.py:f')"
    evaluation = await evaluate(judge, {**files, "solution.py": "def f(): 1 / 0"})
    assert evaluation.feedback == "The candidate raised ZeroDivisionError at solution.py:1."
