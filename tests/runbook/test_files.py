import json

import pytest

from evaluators.settings import InputError
from orchestrator.runbook import messages
from orchestrator.runbook.spec import parse_runbook


def test_every_spelling_of_a_graph_reads_alike():
    plain = "initial: a\nnodes: {b: , a: Go.}\nedges: [{from: a, to: b}]"
    others = [
        "start: a\nnodes: [b, {name: a, pre_request: Go., next: b}]",
        "start: a\nnodes: {b: , a: {pre-request: Go., next_states: [{target: b}]}}",
        "start: a\nnodes: {b: , a: Go.}\nedges: [{node1: a, node2: b}]",
        json.dumps(
            {"start": "a", "nodes": {"b": {}, "a": "Go."}, "edges": [{"source": "a", "to": "b"}]},
            indent="\t",
        ),
    ]
    for text in others:
        book = parse_runbook(text, "book.yaml")
        assert book.outline() == parse_runbook(plain, "book.yaml").outline()
        assert (book.name, book.nodes["a"].prompt) == ("book", "Go.")


def test_types_are_inferred_and_every_command_has_a_timeout():
    checks = "[Sure, {cmd: make}, {path: f, contains: 3.10}, {checks: [x]}, {text: Hm}]"
    text = f"nodes:\n  a:\n    before_transfer: {checks}\n    in_hook: {checks}"
    phase = parse_runbook(text, "b").nodes["a"]
    kinds = ["manual", "command", "predicate", "checklist"]
    assert [check.type for check in phase.before_transfer] == [*kinds, "manual"]
    assert [check.type for check in phase.in_hook] == [*kinds, "message"]
    _, command, predicate, *_ = phase.in_hook
    assert (command.run, command.timeout, predicate.contains) == ("make", 600, "3.10")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("before_transfr: x", "did you mean 'before_transfer'"),
        ("before_transfer: {type: comand, run: x}", "did you mean 'command'"),
        ("before_transfer: {run: x, timout: 3}", "did you mean 'timeout'"),
        ("before_transfer: {type: command}", "run: required"),
        ("before_transfer: {run: x, cmd: y}", "keep one"),
        ("before_transfer: {path: x, equals: 1}", "need a json_path"),
        ("before_transfer: {path: x, matches: '('}", "not a regular expression"),
        ("before_transfer: false", "expected a sentence"),
        ("next: bb", "'bb' is not a phase"),
        ("next: [a, a]", "a second edge"),
        ("next: {to: a, max_attempts: 0}", "max_attempts"),
    ],
)
def test_a_fault_is_named_with_its_line(line, said):
    with pytest.raises(InputError, match=f"^book.yaml:4: .*{said}"):
        parse_runbook(f"nodes:\n  a:\n    prompt: Go.\n    {line}\n", "book.yaml")


def test_a_gate_that_never_runs_is_pointed_out_and_names_stay_text():
    book = parse_runbook("nodes: {a: {before_transfer: x}, '\"]<b>': }", "b")
    assert ["never runs" in book.warnings()[0], "no edge" in book.warnings()[1]] == [True, True]
    assert 'p1["#34;#93;#60;b#62;"]' in messages.graph(book)
