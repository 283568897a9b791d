"""Chat servers word calls and endings in their own ways, and some drop a part of the prompt."""

import json
from contextlib import asynccontextmanager
from functools import partial

import pytest

from orchestrator.agents.builtin.dropped_tools import dropped_tools_warning
from orchestrator.agents.builtin.tools import BadCall, Shell, parse_call
from orchestrator.config.model import ModelConfig
from orchestrator.engine.startup import models
from orchestrator.gateway import RetryPolicy, Upstream
from orchestrator.gateway.truncation import truncation_in
from orchestrator.search.contexts.builder import Context
from tests.agents.test_builtin import calls, first_detail, in_turn, one_trial, outcomes, save
from tests.support.projects import fenced, solution
from tests.support.provider import Reply, ScriptedProvider

USAGE = {"prompt_tokens": 1500, "completion_tokens": 7, "total_tokens": 1507}
MALFORMED = "function_call_filter: MALFORMED_FUNCTION_CALL"
UPSTREAM = Upstream(ModelConfig(name="m"), "http://127.0.0.1:1/v1", None, None)
EVENTS = "SELECT detail FROM v_events WHERE kind = 'model-server'"


def whole(finish="tool_calls", **message):
    choice = {"index": 0, "finish_reason": finish} | ({"message": message} if message else {})
    return Reply(body={"id": "1", "model": "m", "choices": [choice], "usage": USAGE})


def streamed(finish="tool_calls", **delta):
    chunks = [
        {
            "id": "1",
            "model": "m",
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
        },
        {"id": "1", "model": "m", "choices": [], "usage": USAGE},
    ]
    body = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
    return Reply(body=body, headers={"content-type": "text/event-stream"})


def append(word):
    return {"command": f"echo {word}; echo '# {word}' >> solution.py"}


def test_every_shape_of_call_is_run_and_answered(project):
    shapes = [
        {"id": "a", "type": "function", "function": {"name": "shell", "arguments": append("one")}},
        {"type": "function", "function": {"name": "shell", "arguments": json.dumps(append("two"))}},
        {"id": "a", "type": None, "function": {"name": "shell", "arguments": append("three")}},
        {"id": 7, "name": "shell", "arguments": append("four")},
    ]
    legacy = {"name": "write", "arguments": json.dumps(save(3)[1])}
    script = in_turn(
        whole(tool_calls=shapes),
        streamed("stop", tool_calls=[{"index": n, **call} for n, call in enumerate(shapes)]),
        whole("function_call", function_call=legacy),
        "I might ```draft```.\n</think>\nDone.",
    )
    last = one_trial(project, script).requests[-1]
    assert [result.split()[0] for result in last.tool_results[:8]] == 2 * [
        *("one", "two", "three", "four")
    ]
    made, *answers = last.body["messages"][2:7]
    ids = [call["id"] for call in made["tool_calls"]]
    assert ids == [answer["tool_call_id"] for answer in answers]
    assert len(set(ids)) == 4
    assert project.rows("SELECT outcome, score, report FROM v_trials") == [("kept", 3, "Done.")]
    assert project.column(EVENTS) == []


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("functions.shell", '{"command": "a\nb"}'),
        ("shell<|channel|>commentary", '{"command": "a\\nb", "timeout": null}'),
        (" Shell", json.dumps('{"command": "a\\nb"}')),
    ],
)
def test_odd_names_and_arguments_are_read(name, arguments):
    assert parse_call(name, arguments) == Shell(command="a\nb")


def test_a_null_is_no_empty_text():
    with pytest.raises(BadCall, match="content: Field required"):
        parse_call("write", '{"path": "a", "content": null}')


def test_a_malformed_call_is_mended_and_its_stand_in_has_reasoning(project):
    script = in_turn(
        whole(MALFORMED, role="assistant", reasoning_content="I wonder"),
        streamed(tool_calls=[{"function": {"name": "read", "arguments": '{"path": "x"}'}}]),
        streamed(MALFORMED, role="assistant"),
        whole(MALFORMED),
        calls(save(2)),
        "Done.",
    )
    last = one_trial(project, script).requests[-1]
    assert last.text.count("could not read") == 3
    stand_ins = [m for m in last.body["messages"] if m.get("content") == "(nothing usable)"]
    assert [message["reasoning_content"] for message in stand_ins] == ["I wonder", "", ""]
    assert outcomes(project) == [("kept", 2)]


def test_replies_that_the_provider_gave_up_on_are_no_verdict(project, monkeypatch):
    monkeypatch.setattr(models, "RetryPolicy", partial(RetryPolicy, first_delay=0.001))
    script = in_turn(
        streamed(MALFORMED, role="assistant"),
        streamed("insufficient_system_resource", content=fenced(9)),
        whole("insufficient_system_resource", content=""),
        fenced(4),
    )
    one_trial(project, lambda r: "OK." if r.is_probe else script(r), workers={"agent": "rewrite"})
    assert outcomes(project) == [("error", None), ("kept", 4)]
    assert "malformed function call" in first_detail(project)
    assert project.column("SELECT count(*) FROM v_calls WHERE estimated") == [0]


def test_dropped_tools_and_a_truncated_prompt_are_each_recorded_once(project):
    project.write("task/seed/notes.txt", "word " * 4500)
    cut = {"prompt_tokens": 4095, "completion_tokens": 5}
    script = in_turn(
        "Use a sieve.",  # the scripted provider counts no tools
        "Use a sieve.",
        calls(("read", {"path": "notes.txt"})),
        Reply(tool_calls=[save(1)], usage=cut),
        Reply("Done.", usage=cut),
    )
    with ScriptedProvider(script) as provider:
        workers = {"count": 1, "trials": 3}
        project.run(provider=provider, workers=workers, budget={"tokens": "9M", "trials": 3})
    dropped, truncated = project.column(f"{EVENTS} ORDER BY event")
    assert "dropping the tool definitions" in dropped
    assert "to 4,096 tokens" in truncated
    assert "OLLAMA_CONTEXT_LENGTH" in truncated


def test_a_count_that_includes_the_tools_gives_no_warning():
    context = Context("x" * 2000, "y" * 1000)
    assert dropped_tools_warning(UPSTREAM, context, 3000 // 4)
    assert dropped_tools_warning(UPSTREAM, context, 5000 // 4) is None


@pytest.mark.parametrize(
    ("size", "tokens", "before", "is_truncated"),
    [
        (16_000, 4096, 0, False),
        (24_000, 4096, 0, True),
        (24_000, 4500, 3000, False),
        (20_000, 3000, 3900, True),
        (12_000, 3000, 3900, False),
        (90_000, 5000, 0, True),
    ],
)
def test_truncation_is_told_from_the_count(size, tokens, before, is_truncated):
    request = UPSTREAM.dialect.validate({"messages": [{"role": "user", "content": "x" * size}]})
    assert bool(truncation_in(UPSTREAM, request, tokens, before)) == is_truncated


def test_a_local_model_must_call_tools_until_a_file_has_changed(project, monkeypatch):
    script = in_turn(
        calls(("write", {"path": "solution.py", "content": solution(0)})), calls(save(1)), "Done."
    )
    with ScriptedProvider(script) as provider:

        @asynccontextmanager
        async def serve(model, parallel):
            yield Upstream(model, provider.base_url, None, 8192)

        monkeypatch.setattr(models, "serve_local", serve)
        model, budget = {"api": "local", "name": "a/b"}, {"tokens": "9M", "trials": 1}
        project.run(model=model, workers={"count": 1}, budget=budget)
    *required, free = (request.body["tool_choice"] for request in provider.requests)
    assert ([choice["function"]["name"] for choice in required], free) == (
        ["read", "write"],
        "auto",
    )
    assert required[1]["function"]["arguments"] == '{"path": "solution.py",'
    results = provider.requests[-1].tool_results
    assert ["Nothing has changed yet. Make value()" in text for text in results] == [True, False]
    assert {len(request.tools) for request in provider.requests} == {4}
