"""`workers.trim` drops a `builtin` Worker's old tool output."""

import json
from itertools import pairwise

import pytest
from pydantic_ai.messages import ModelResponse, TextPart, UserPromptPart
from pydantic_ai.usage import RequestUsage

from orchestrator.agents.allowance import Allowance
from orchestrator.agents.builtin.conversation import Conversation, LogEntry
from orchestrator.agents.builtin.loop import MOST_REPEATS, LoopGuard
from orchestrator.agents.builtin.tools import Read
from orchestrator.config.roles import WorkersConfig
from orchestrator.search.contexts.builder import Context
from tests.agents.test_builtin import (
    calls,
    each_dialect,
    in_turn,
    messages_of,
    one_trial,
    outcomes,
    save,
    shell,
    transcript,
)
from tests.support.prefix_cache import PrefixCache


def unmarked(request):
    marks = {"cache_control", "prompt_cache_breakpoint"}
    text = json.dumps(messages_of(request))
    return json.loads(text, object_hook=lambda o: {k: o[k] for k in o if k not in marks})


@each_dialect
def test_old_output_goes_in_batches_and_no_reply_is_sent_after_a_changed_prefix(project, api):
    steps = [calls(shell(f"yes out$(({n} * 11)) | head -c 2000")) for n in range(1, 10)]
    script = in_turn(*steps, calls(save(5)), "Done.")
    requests = one_trial(project, script, api, workers={"trim": 2000}).requests
    trimmed = [b for a, b in pairwise(requests) if unmarked(b)[: len(unmarked(a))] != unmarked(a)]
    assert 1 <= len(trimmed) <= 3
    for request in trimmed:  # signed reasoning can only be in the model's own messages
        assert {message["role"] for message in messages_of(request)} <= {"system", "user"}
        assert request.text.startswith(requests[0].text)
    for n in range(1, 10):
        assert requests[n].text.count(f"out{n * 11}\n") >= 333
        assert transcript(project).count(f"out{n * 11}\n") >= 333
    assert "out44" not in requests[-1].text
    assert "$((4 * 11))" in requests[-1].text
    assert transcript(project).count("passed workers.trim") == len(trimmed)
    assert outcomes(project) == [("kept", 5)]
    if api == "anthropic":
        cache = PrefixCache()
        opening = cache.usage(requests[0], 1)["cache_creation_input_tokens"]
        assert cache.usage(trimmed[0], 1)["cache_read_input_tokens"] == opening


def text_of(conversation):
    return "".join(part.content for message in conversation.messages for part in message.parts)


def step(conversation, *results, said="Next."):
    """Add a reply and its results, counted at four bytes a token. Return whether it was trimmed."""
    usage = RequestUsage(input_tokens=len(text_of(conversation)) // 4, output_tokens=5)
    entries = [LogEntry(f"You said: {said}"), *(LogEntry("You called", r) for r in results)]
    answers = [UserPromptPart(result) for result in results]
    conversation.add(ModelResponse([TextPart(said)], usage=usage), answers, entries)
    return conversation.trim()


def test_zero_never_trims():
    conversation = Conversation(Context("task", "rest"), None, WorkersConfig(trim="0").trim)
    assert not any(step(conversation, "x" * 24_000) for _ in range(30))


def test_a_long_context_is_no_part_of_the_limit():
    conversation = Conversation(Context("task " * 30_000, "rest"), None, 10_000)
    assert [step(conversation, "x" * 4000) for _ in range(10)] == [False] * 9 + [True]


def test_results_that_the_model_has_not_read_are_never_cut():
    conversation = Conversation(Context("task", "rest"), None, 1000)
    trims = []
    for n in range(6):
        results = [f"{letter}{n}" * 5000 for letter in "abc"]
        trims.append(step(conversation, *results))
        assert all(result in text_of(conversation) for result in results)
    assert not trims[0]
    assert any(trims)


def test_the_conversation_stays_bounded_and_the_models_findings_outlast_their_output():
    conversation = Conversation(Context("task", "rest"), None, 48_000)
    finding = "The parser is the bottleneck. " * 30
    step(conversation, "PROFILE\n" * 1000 + "[exit status 0]", said=finding)
    for n in range(300):
        step(conversation, "x" * 12_000)
        assert len(text_of(conversation)) // 4 <= 48_000
        if n == 40:
            assert finding in text_of(conversation)
            assert "PROFILE" not in text_of(conversation)


def test_reading_dropped_files_again_is_no_loop_but_a_cycle_still_is():
    guard, reads = LoopGuard(), [Read(path=f"file{n}") for n in range(MOST_REPEATS)]
    for expected in (0, 0, MOST_REPEATS):
        for read in reads:
            guard.note_calls([read])
        assert guard.repeats == expected
        guard.note_trim()


@pytest.mark.parametrize("value", [-1, "often", False, 0.5])
def test_a_limit_that_is_no_count_is_refused(value):
    with pytest.raises(ValueError, match="trim"):
        WorkersConfig(trim=value)


def test_a_warning_reaches_the_model_through_a_trim(project, monkeypatch):
    monkeypatch.setattr(Allowance, "warning", "[sla: give your report]")
    steps = [calls(shell(f"yes {n} | head -c 2000")) for n in range(4)]
    requests = one_trial(project, in_turn(*steps, "Done."), workers={"trim": 1000}).requests
    assert "passed workers.trim" in transcript(project)
    assert all("[sla: give your report]" in request.text for request in requests[1:])
