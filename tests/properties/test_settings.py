"""Any file of settings is read as it was meant, or refused with its name."""

import json
from contextlib import contextmanager

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from evaluators.settings import Count, Document, Duration, InputError, SettingsModel, Size
from evaluators.task_spec import TaskSpec
from orchestrator.config.run import RunConfig

RUN = """\
task: count-primes
model: {api: openai-chat, name: m, base_url: "http://127.0.0.1:1/v1", prices: {input: 1, output: 2}}
advisor: {agent: builtin, retries: 1}
workers: {agent: command, command: [a, b], count: 2, timeout: 30m, memory: 1GiB}
budget: {tokens: 50M, usd: 3, time: 2h, target: 1.5}
sandbox: {kind: auto}
"""
TASK = """\
name: x
description: y
direction: minimize
editable: [a.py]
environment: {requirements: [numpy]}
evaluator: {python: private/judge.py, timeout: 60s}
"""
FILES = pytest.mark.parametrize(("model", "clean"), [(RunConfig, RUN), (TaskSpec, TASK)], ids="RT")

words = st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn", "Zl", "Zp"]), max_size=8)
data = st.recursive(
    st.none() | st.booleans() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)
slips = st.sampled_from([*"\t\n\r\0 :-#&*!|>'\"[]{},?%@`\\\u00a0\ufeff", "<<: ", "---\n", "1e999"])


class Amounts(SettingsModel):
    count: Count = 1
    time: Duration = 1
    size: Size = 1


def amount(key, written):
    return getattr(Document.from_bytes(f"{key}: {written}".encode(), "f").parse(Amounts), key)


@contextmanager
def named_if_refused(*places):
    try:
        yield
    except InputError as error:
        if not str(error).startswith(places):
            raise


def read_or_refuse(content, model, overrides=()):
    with named_if_refused("my.yaml", "--set "):
        read = Document.from_bytes(content, "my.yaml").with_overrides(overrides).parse(model)
        if model is RunConfig:  # a run stores it as JSON, and resumes from that
            assert model.model_validate_json(read.model_dump_json(exclude_none=True)) == read


@given(st.integers(1, 10**12))
def test_every_spelling_of_a_count(n):
    spellings = [n, f"{n:,}", f"{n:_}", f"{n:,}".replace(",", " "), f"{n}e0", f"'{n}'"]
    spellings += [f"{n // 1000}.{n % 1000:03}k", f"{n // 10**6}.{n % 10**6:06} M"]
    assert {amount("count", written) for written in spellings} == {n}


@given(st.integers(0, 99), st.integers(0, 59), st.integers(1, 59), st.sampled_from(["", " "]))
def test_durations_add_up_and_sizes_know_their_base(hours, minutes, n, gap):
    assert amount("time", f"{hours}h{gap}{minutes}M{gap}{n}s") == hours * 3600 + minutes * 60 + n
    assert (amount("size", f"{n}{gap}MB"), amount("size", f"{n}{gap}MiB")) == (n * 10**6, n << 20)


@given(st.sampled_from(["count", "time", "size"]), st.text("0123456789.,_ e+-:kmhsib", max_size=9))
def test_any_quantity_is_positive_and_storable_or_refused(key, written):
    with named_if_refused("f:1: "):
        assert 0 < amount(key, written) < 2**63


@given(
    st.dictionaries(words, data, max_size=3),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
@example({"\U00010000": None}, "utf-8", "\n")  # JSON writes this key as two escapes
def test_data_survives_any_encoding_and_line_end(mapping, encoding, newline):
    mapping.pop("<<", None)
    texts = [json.dumps(mapping, indent=1), json.dumps(mapping, ensure_ascii=False)]
    for text in texts:
        content = text.replace("\n", newline).encode(encoding)
        assert Document.from_bytes(content, "f").data == mapping


@FILES
@given(edits=st.lists(st.tuples(st.integers(0, 300), st.integers(0, 3), slips), max_size=3))
def test_a_slip_of_the_hand_never_gives_a_traceback(model, clean, edits):
    text = clean
    for at, erased, typed in edits:
        text = text[: at % len(text)] + typed + text[at % len(text) + erased :]
    read_or_refuse(text.encode(), model)


@FILES
@given(choose=st.data(), value=data)
def test_any_value_for_any_key_never_gives_a_traceback(model, clean, choose, value):
    keys = [".".join(map(str, key)) for key in Document.from_bytes(clean.encode(), "f").origins]
    key = choose.draw(st.sampled_from(keys))
    read_or_refuse(clean.encode(), model, [f"{key}={json.dumps(value)}"])


@FILES
def test_the_clean_files_are_sound(model, clean):
    assert isinstance(Document.from_bytes(clean.encode(), "f").parse(model), model)


@given(st.binary(max_size=40))
def test_any_bytes_never_give_a_traceback(content):
    read_or_refuse(content, RunConfig)
