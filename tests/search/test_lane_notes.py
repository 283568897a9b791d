"""A Worker's sections on its lane's past and its files stay bounded, and stay data."""

from dataclasses import replace

import pytest

from evaluators.files.tree import File, Tree
from orchestrator.search.contexts.builder import ContextBuilder, ContextLimits
from orchestrator.search.contexts.lane_notes import Briefing, LaneChange, LaneRecord
from orchestrator.search.evidence import Diagnostics, Profile
from orchestrator.text import quote, size_of
from tests.search.test_contexts import HOSTILE, OURS, TASK, evidence_with, tree


def context_with(text, size, has_tools=True):
    evidence = evidence_with("words")
    lane, trial = evidence.lanes[1], replace(evidence.attempts[0], report=text)
    own = tree(solution="def the_function(): pass\n")
    change = LaneChange(own, Tree({"solution.py": File(text.encode(errors="replace") + b"\n")}))
    tools = Tree({f"{n}-{'x' * 200}.sh": File(b"tool-content") for n in range(50)})
    return ContextBuilder(TASK, OURS, 3, 3).for_worker(
        ContextLimits(size, compact=False),
        lane,
        evidence.attempts[0],
        [own],
        has_tools=has_tools,
        record=LaneRecord([trial] * 3, (trial, change), change, tools if has_tools else None),
        briefing=Briefing(1800, 50_000, Diagnostics(text), Profile(text, lane.candidate)),
    )


@pytest.mark.parametrize("has_tools", [True, False])
@pytest.mark.parametrize("size", [4000, 6000, 20_000, 150_000])
def test_notes_never_push_out_the_instructions(size, has_tools):
    context = context_with("a long line\n" * 5000, size, has_tools)
    assert size_of(context.text) <= min(size, 40_000)
    assert context.stable
    assert not context.truncated
    assert "Direction: idea-1" in context.rest


def test_a_report_is_whole_and_quoted_and_tools_are_only_listed():
    report = HOSTILE + "It was measured twice. " * 80
    context = context_with(report, 150_000)
    assert context.text.count(quote(report, 10_000)) == 4  # three reports, and the feedback
    assert "tool-content" not in context.text
    assert " more\n" in context.text.split("$SLA_TOOLBOX")[-1]
    assert context.stable == context_with("other", 150_000).stable


def test_a_long_diff_loses_removed_lines_before_added_ones():
    before = tree(solution="".join(f"old = {n}\n" for n in range(2000)))
    after = tree(solution="".join(f"new = {n}\n" for n in range(100)))
    lane, record = (
        evidence_with("words").lanes[1],
        LaneRecord(carried_out=LaneChange(before, after)),
    )
    context = ContextBuilder(TASK, OURS, 3, 3).for_worker(
        ContextLimits(150_000, compact=False), lane, None, [after], has_tools=True, record=record
    )
    assert context.text.count("\n+new = ") == 100
    assert context.text.count("\n-old = ") == 1


def test_a_worker_is_shown_the_functions_that_its_assignment_names():
    own = tree(
        solution="def parse_line():\n    return 'WANTED'\n\n\n"
        + "x = 1\n" * 99
        + "def other():\n    return 'UNWANTED'\n"
    )
    lane = evidence_with("words").lanes[1]
    lane = replace(lane, assignment=replace(lane.assignment, proposal="Inline `parse_line`."))
    context = ContextBuilder(TASK, OURS, 3, 3).for_worker(
        ContextLimits(150_000, compact=False),
        lane,
        None,
        [own],
        has_tools=True,
        briefing=Briefing(60),
    )
    assert "'WANTED'" in context.rest
    assert "UNWANTED" not in context.text
