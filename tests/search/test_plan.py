import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.search.lanes import Assignment, Candidate, TrialKey, assign
from orchestrator.search.plan import (
    DIRECTION_LENGTH,
    PROPOSAL_SIZE,
    UnusablePlan,
    default_plan,
    normalise_direction,
    read_plan,
)


def plan(*entries):
    keys = ("worker", "direction", "proposal")
    return json.dumps({"assignments": [dict(zip(keys, entry, strict=False)) for entry in entries]})


@pytest.mark.parametrize(
    "tag", ["Bit Sieve", " bit_sieve\n", "BIT--sieve-", "bit\u2013sieve", "\uff42it\0sieve"]
)
def test_a_respelt_direction_is_the_same(tag):
    assert normalise_direction(tag) == "bit-sieve"


def test_different_directions_stay_different():
    assert len({normalise_direction(tag) for tag in ["c", "c++", "c#", "筛法", "轮法"]}) == 5


@given(st.text(max_size=100))
def test_repeating_a_direction_as_shown_keeps_it(tag):
    shown = normalise_direction(tag)
    assert normalise_direction(shown) == shown
    assert shown.isprintable()
    assert len(shown) <= DIRECTION_LENGTH


def test_the_last_plan_counts_and_workers_left_out_rest():
    reply = f"Draft {{: {plan((2, 'a', 'x'))}\n```json\n{plan((3, 'C', 'z'), (1, 'B', ' y '))}\n```"
    assert read_plan(reply + 'My "assignments" stand.', 4, 3) == [
        Assignment(4, 1, "b", "y"),
        Assignment(4, 3, "c", "z"),
    ]


def test_a_long_proposal_is_bounded():
    [assignment] = read_plan(plan((1, "a", "é" * 100_000)), 1, 1)
    assert len(assignment.proposal.encode()) <= PROPOSAL_SIZE


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("We are done.", "no complete JSON"),
        (plan((1, "a", "x"))[:-3], "no complete JSON"),
        pytest.param('{"assignments": ' + "[" * 100_000, "no complete JSON", id="deep"),
        (plan(), "rested every Worker"),
        (plan((0, "a", "x")), "outside 1 to 3"),
        (plan((4, "a", "x")), "outside 1 to 3"),
        (plan((1, "a", "x"), (1, "b", "y")), "two assignments"),
        (plan((1, " - ", "x")), "empty"),
        (plan((1, "a", " ")), "empty"),
        (plan((1, "a")), "assignments.0.proposal"),
    ],
)
def test_an_unusable_plan_names_its_cause(reply, cause):
    with pytest.raises(UnusablePlan, match=cause):
        read_plan(reply, 1, 3)


@given(st.text(), st.text(), st.text(min_size=1).filter(str.strip))
def test_a_plan_is_found_in_any_prose(before, after, proposal):
    [assignment] = read_plan(before + plan((2, "a", proposal)) + after, 1, 3)
    assert assignment.proposal == proposal.strip().replace("\0", "\ufffd")


VALUES = st.none() | st.integers(0, 4) | st.floats() | st.text(st.characters(), max_size=3)


@given(st.lists(st.tuples(VALUES, VALUES, VALUES), max_size=3))
def test_any_entries_give_a_sound_plan_or_a_refusal(entries):
    with suppress(UnusablePlan):
        workers = [assignment.worker for assignment in read_plan(plan(*entries), 1, 3)]
        assert workers
        assert workers == sorted(set(workers) & {1, 2, 3})


def test_without_a_plan_lanes_keep_their_directions_and_others_get_their_own():
    lane = assign(
        None, Assignment(1, 2, "sieve", "x"), Candidate(0, "", 1, TrialKey(0, 0, 0), None)
    )
    standing = default_plan(5, 3, {2: lane})
    assert [(a.epoch, a.direction) for a in standing] == [
        (5, "open-1"),
        (5, "sieve"),
        (5, "open-3"),
    ]


ENTRY = '"direction": "a", "proposal": "x"'


@pytest.mark.parametrize(
    "reply",
    [
        "{'assignments': [{'worker': 2, 'direction': 'a', 'proposal': 'x', 'start': None}]}",
        f"{{assignments: [ // one\n{{worker: 2, {ENTRY},}}, /* done */],}}",
        f'{{"Assignments": [{{"Worker": "Worker 2", {ENTRY}}}]}}',
        f'{{"plan": {{"assignments": {{"2": {{{ENTRY}}}}}}}}}',
        f'{{"assignments": {{"worker": 2, {ENTRY}}}}}',
        f'My assignments:\n```json\n[{{"worker": 2, {ENTRY}}}]\n```',
        '{"assignments": [{"worker": 2, "direction": "a", "proposal": ["x"]}]}',
        f'{plan((1, "draft", "y"))}\n</think>\n[{{"worker": 2, {ENTRY}}}]',
        f"{plan((2, 'a', 'x'))}\n<think>Or {plan((1, 'draft', 'y'))}</think>",
    ],
)
def test_an_odd_plan_with_one_meaning_is_read(reply):
    assert read_plan(reply, 1, 3) == [Assignment(1, 2, "a", "x")]


@pytest.mark.parametrize(
    "proposal", [r"match \d+, \sqrt{n}", "cut at </think> or <think>a</think>"]
)
def test_a_proposal_keeps_its_backslashes_and_tags(proposal):
    assert read_plan(plan((1, "a", "@")).replace("@", proposal), 1, 1)[0].proposal == proposal


@pytest.mark.parametrize("form", ["{}\nNo.</think>I give up.", "[THINK]{}[/THINK]{{", "<think>{}"])
def test_a_draft_in_the_reasoning_is_no_plan(form):
    with pytest.raises(UnusablePlan, match="no complete JSON"):
        read_plan(form.format(plan((1, "draft", "y"))), 1, 3)
