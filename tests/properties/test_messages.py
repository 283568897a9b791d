"""What arrives from judges, candidates and providers: in any pieces, cut anywhere, or mangled."""

import json
import math
from itertools import pairwise

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from evaluators.judge.channel import BadMessage, ChannelClosed, ProgramChannel
from evaluators.judge.result import MAX_FEEDBACK, MAX_METRICS, read_judge_result
from evaluators.programs.sla_wire import NotPlainData, decode, encode, json_line
from orchestrator.config.model import ModelConfig
from orchestrator.gateway.dialects.base import dialect_class
from orchestrator.usage import Usage
from tests.support import dialects
from tests.support.provider import Request

TAGS = ["int", "float", "complex", "bytes", "tuple", "set", "frozenset", "dict", "array", "scalar"]
PLAIN = (type(None), bool, int, float, complex, str, bytes, list, tuple, set, frozenset, dict)
ROUTES = pytest.mark.parametrize("route", dialects.DIALECTS)


def json_values(keys, leaves=()):
    scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
    return st.recursive(
        st.one_of(scalars, *map(st.just, leaves)),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=2),
        max_leaves=8,
    )


anything = json_values(st.text(max_size=3))


class Pipe:
    def __init__(self, pieces):
        self._pieces = filter(None, pieces)

    async def receive(self):
        return next(self._pieces, b"")


def received(content, cuts):
    places = sorted([0, len(content), *(cut % (len(content) + 1) for cut in cuts)])
    channel = ProgramChannel(Pipe(content[start:end] for start, end in pairwise(places)))
    messages = []

    async def read_all():
        while True:
            messages.append(await channel.receive())

    with pytest.raises(ChannelClosed):
        anyio.run(read_all)
    return messages


@given(st.lists(st.tuples(st.text(), anything), max_size=3), st.lists(st.integers(0)), st.data())
def test_messages_arrive_whole_however_they_are_split_and_never_in_part(sent, cuts, choose):
    messages = [({"op": name}, encode(body)) for name, body in sent]
    frames = [json_line(header) + body for header, body in messages]
    assert received(b"".join(frames), cuts) == messages
    if frames:
        unfinished = frames[-1][: choose.draw(st.integers(0, len(frames[-1]) - 1))]
        assert received(b"".join([*frames[:-1], unfinished]), cuts) == messages[:-1]


@given(arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)))
def test_any_array_survives_bit_for_bit(array):
    for sent in (array, array.T):
        copy = decode(encode(sent))
        assert (copy.dtype, copy.shape, copy.tobytes()) == (
            sent.dtype,
            sent.shape,
            sent.tobytes(),
        )


@given(json_values(st.sampled_from([f"${tag}" for tag in TAGS]), ["O", "|u1", "QQ==", "0x1"]))
def test_a_forged_body_gives_plain_data_or_a_refusal(forged):
    try:
        value = decode(json_line(forged))
    except NotPlainData:
        return
    assert isinstance(value, PLAIN) or value.dtype.kind != "O"
    assert encode(value).count(b"\n") == 1


@given(
    anything | st.dictionaries(st.sampled_from(["score", "valid", "metrics", "feedback"]), anything)
)
def test_any_result_has_a_finite_score_only_if_it_is_valid(result):
    try:
        evaluation = read_judge_result(result)
    except BadMessage:
        return
    assert (evaluation.status == "valid") == (evaluation.score is not None)
    assert evaluation.score is None or math.isfinite(evaluation.score)
    assert len(json.dumps(evaluation.metrics, allow_nan=False)) <= MAX_METRICS
    assert len(evaluation.feedback) <= MAX_FEEDBACK


def stream(route, prompt, output):
    """A new reading, and the events of a sound answer."""
    spoken = dialects.DIALECTS[route]
    request = Request(route, {}, {"input": "", "stream_options": {"include_usage": True}})
    usage = dict(zip(spoken.counts, (prompt, output), strict=True))
    answer, end = spoken.events(request, dialects.Completion(1, "Hello.", [], False, usage))
    dialect = dialect_class(spoken.api)(ModelConfig(api=spoken.api, name="m"))
    return dialect.response_parser(), [*answer, *end]


def as_sent(event):
    return event if isinstance(event, str) else json.dumps(event)


@ROUTES
@given(prompt=st.integers(1, 10**7), output=st.integers(0, 10**6))
def test_wherever_a_stream_is_cut_its_usage_is_exact_or_unknown(route, prompt, output):
    reading, events = stream(route, prompt, output)
    for event in events:
        assert reading.usage in (None, Usage(prompt, output=output))
        assert reading.take_event(as_sent(event))
    assert (reading.complete, reading.usage) == (True, Usage(prompt, output=output))


def mangled(value, choose):
    """With one part, at any depth, replaced."""
    if not (isinstance(value, dict | list) and value and choose.draw(st.integers(0, 5))):
        return choose.draw(anything)
    key = choose.draw(
        st.sampled_from(list(value if isinstance(value, dict) else range(len(value))))
    )
    copy = value.copy()
    copy[key] = mangled(value[key], choose)
    return copy


@ROUTES
@given(choose=st.data())
def test_a_mangled_stream_never_raises_or_pays_tokens_back(route, choose):
    reading, events = stream(route, 100, 10)
    broken = choose.draw(st.sets(st.integers(0, len(events) - 1), min_size=1))
    for index, event in enumerate(events):
        if not reading.take_event(as_sent(mangled(event, choose) if index in broken else event)):
            break
    assert all(type(n) is int and n >= 0 for n in vars(reading.usage or Usage()).values())
