"""Whole runs with `builtin` Workers, in real sandboxes, against the scripted provider."""

import json
import secrets
import subprocess
import sys
from functools import partial
from importlib import import_module
from itertools import count, pairwise
from pathlib import Path

import pytest

import orchestrator
from orchestrator.agents.builtin import BuiltinWorker, loop
from orchestrator.config.roles import WorkersConfig
from orchestrator.engine.startup import models
from orchestrator.gateway import RetryPolicy
from tests.support.projects import is_advisor, plan, solution
from tests.support.provider import Reply, ScriptedProvider

each_dialect = pytest.mark.parametrize("api", ["openai-chat", "openai-responses", "anthropic"])
KEY = "sk-real-0123456789abcdefghij"
OVERFLOW = Reply("This model's maximum context length is 4096 tokens", status=400)


def calls(*tool_calls):
    return Reply(tool_calls=tool_calls)


def shell(command):
    return BuiltinWorker(WorkersConfig()).shell_call(command)


def save(value):
    return "write", {"path": "solution.py", "content": solution(value)}


def in_turn(*replies):
    remaining = iter(replies)
    return lambda request: next(remaining)


def sent(request):
    return json.dumps(request.body)


def messages_of(request):
    return request.body.get("messages") or request.body["input"]


def one_trial(project, script, api="openai-chat", tokens="10M", workers=None, **model):
    with ScriptedProvider(script) as provider:
        project.run(
            provider=provider,
            model={"api": api, **model},
            workers={"count": 1, "trials": 1, **(workers or {})},
            budget={"tokens": tokens, "trials": 1},
        )
    return provider


def transcript(project):
    with orchestrator.Records(project.db) as records:
        return records.invocations("r", trial=1)[0].transcript


def outcomes(project):
    return [
        tuple(row) for row in project.rows("select outcome, score from v_trials order by trial")
    ]


def first_detail(project):
    return project.column("select detail from v_trials order by trial")[0]


def tokens_in_ledger(project):
    return project.column("select sum(tokens) from v_calls")[0]


@each_dialect
def test_two_epochs_are_metered_exactly_and_leak_nothing(project, monkeypatch, capfd, api):
    monkeypatch.setenv("TEST_KEY", KEY)
    canaries, values = [], count(1)

    def script(request):
        if is_advisor(request):
            return plan("up", "higher")
        if not any(canary in sent(request) for canary in canaries):
            canaries.append(canary := f"canary-{secrets.token_hex(8)}")
            look = shell(f"echo {canary} | tee ~/note $TMPDIR/note; env; grep -r . ~ $TMPDIR")
            return Reply(f"Thinking of {canary}.", tool_calls=[look, save(next(values))])
        return "I raised the number."

    with ScriptedProvider(script) as provider:
        status = project.run(
            provider=provider,
            model={"api": api, "api_key_env": "TEST_KEY"},
            advisor={"agent": "builtin"},
            workers={"count": 2, "trials": 2},
            budget={"tokens": "10M", "epochs": 2},
        )

    assert (status.status, status.best_score) == ("finished", 8)
    assert [outcome for outcome, _ in outcomes(project)] == ["kept"] * 8
    assert tokens_in_ledger(project) == provider.tokens_served
    assert not project.rows("select * from v_calls where estimated")
    assert len(provider.requests) == 2 + 8 * 2
    for canary in canaries:
        assert sum(canary in sent(request) for request in provider.requests) == 1
    assert "I raised the number." in [r for r in provider.requests if is_advisor(r)][-1].text

    assert all(KEY in str(request.headers) for request in provider.requests)
    assert "SLA_WORKER=" in transcript(project)  # so `env` did show the sandbox's variables
    stored = b"".join(file.read_bytes() for file in project.folder.glob("sla.db*"))
    assert KEY.encode() not in stored
    for text in (*map(sent, provider.requests), transcript(project), *capfd.readouterr()):
        assert KEY not in text


@each_dialect
def test_the_daemons_own_variables_are_ignored(project, monkeypatch, api):
    with ScriptedProvider(lambda request: "wrong server") as other:
        for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other.base_url.removesuffix("/v1"))
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_AUTH_TOKEN"):
            monkeypatch.setenv(name, "the-daemons")
        for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
            monkeypatch.setenv(
                name, "Authorization: Bearer the-daemons\nanthropic-beta: the-daemons"
            )
        provider = one_trial(project, in_turn(calls(save(1)), "Done."), api)
    assert outcomes(project) == [("kept", 1)]
    assert not other.requests
    assert "the-daemons" not in str(provider.requests)


def test_workers_can_read_what_their_role_is_given(project):
    notes = project.write("notes/hint.txt", "canary-of-the-notes")
    script = in_turn(calls(shell(f"cat {notes}")), "Nothing.")
    provider = one_trial(project, script, workers={"read": ["notes"]})
    assert "canary-of-the-notes" in provider.requests[1].tool_results[0]


@pytest.mark.parametrize(("role", "agent"), [("workers", "rewrite"), ("advisor", "builtin")])
def test_an_agent_without_a_sandbox_is_refused_paths_to_read(project, role, agent):
    roles = {"workers": {}, role: {"agent": agent, "read": ["task/seed"]}}
    with pytest.raises(orchestrator.InputError, match="cannot use `read`"):
        project.run(**roles, model="openai/m", budget={"tokens": "1M"})


def test_tools_cannot_read_the_judges_files_even_through_a_link(project):
    hidden = project.write("task/private/answers.txt", "canary-of-the-judge")
    attempts = calls(
        shell(f"ln -s {hidden} link; cat {hidden} link"),
        *(("read", {"path": path}) for path in (str(hidden), "link")),
        ("edit", {"path": "link", "old": "canary", "new": "changed"}),
        ("write", {"path": "link", "content": "changed"}),
    )
    provider = one_trial(project, in_turn(attempts, "Nothing."))
    results = provider.requests[1].tool_results
    assert len(results) == 5
    assert results[0].endswith("[exit status 1]")
    assert all(result.startswith("Error:") for result in results[1:])
    assert "canary-of-the-judge" not in sent(provider.requests[1])
    assert hidden.read_text() == "canary-of-the-judge"


@each_dialect
def test_a_budget_that_ends_in_mid_trial_is_kept_and_the_work_is_scored(project, api):
    steps = count()

    def script(request):
        step = next(steps)
        return calls(shell(f"seq {step} 500") if step else save(7))

    provider = one_trial(project, script, api, tokens=30_000)
    assert len(provider.requests) > 2
    assert tokens_in_ledger(project) == provider.tokens_served <= 30_000
    assert project.column("select stop_reason from v_runs") == ["tokens"]
    assert outcomes(project) == [("kept", 7)]
    assert "seq 1 500" in transcript(project)


def test_work_and_transcript_survive_the_end_of_the_workers_time(project):
    import_module("orchestrator.agents.builtin.loop")  # or the import would use up the time
    one_trial(project, in_turn(calls(save(3), shell("sleep 100"))), workers={"timeout": "5s"})
    assert outcomes(project) == [("kept", 3)]
    assert "sleep 100" in transcript(project)


@each_dialect
def test_each_request_extends_the_one_before(project, api):
    provider = one_trial(project, in_turn(calls(shell("ls")), calls(save(1)), "Done."), api)

    def unmarked(request):
        marks = {"cache_control", "prompt_cache_breakpoint"}
        pairs = json.dumps(messages_of(request))
        return json.loads(pairs, object_hook=lambda o: {k: o[k] for k in o if k not in marks})

    for before, after in pairwise(provider.requests):
        assert unmarked(after)[: len(unmarked(before))] == unmarked(before)
        assert after.body["tools"] == before.body["tools"]
    last = provider.requests[-1].body
    assert not {"temperature", "top_p"} & last.keys()
    if api == "anthropic":
        assert "cache_control" in last["system"][-1]
        assert "cache_control" in last["messages"][-1]["content"][-1]


@each_dialect
def test_an_overflow_shortens_the_conversation_and_the_trial_goes_on(project, api):
    noise = [calls(shell(f"seq {n} 2000")) for n in range(3)]
    script = in_turn(*noise, OVERFLOW, OVERFLOW, calls(save(5)), "Done.")
    provider = one_trial(project, script, api)
    full, shorter, shortest = (len(sent(request)) for request in provider.requests[3:6])
    assert full > shorter > shortest
    assert all(f"seq {n} 2000" in provider.requests[5].text for n in range(3))
    assert outcomes(project) == [("kept", 5)]
    assert transcript(project).count("The context window overflowed") == 2


def test_a_known_window_is_never_overrun(project):
    noise = [calls(shell(f"seq {n} 9000")) for n in range(14)]
    script = in_turn(*noise, calls(save(5)), "Done.")
    provider = one_trial(project, script, context_tokens=8000, max_output_tokens=1000)
    assert max(project.column("select tokens - output_tokens from v_calls")) <= 7000
    assert len(provider.requests) == 16
    assert outcomes(project) == [("kept", 5)]
    assert "The context window is nearly full" in transcript(project)


def test_a_first_request_that_overflows_is_an_error_and_is_not_sent_again(project):
    one_trial(project, in_turn(OVERFLOW, calls(save(1)), "Done."))
    assert outcomes(project) == [("error", None), ("kept", 1)]
    assert "context" in first_detail(project)


@each_dialect
def test_a_broken_call_is_not_run_and_can_be_mended(project, api):
    broken = calls(("shell", '{"command": "touch ran"'))
    script = in_turn(broken, calls(("bash", {})), calls(shell("ls | wc -l"), save(2)), "Done.")
    provider = one_trial(project, script, api)
    assert "It was not run" in sent(provider.requests[1])
    assert "there is no tool 'bash'" in sent(provider.requests[2])
    assert "[result]\n1\n" in transcript(project)
    assert outcomes(project) == [("kept", 2)]


@pytest.mark.parametrize(
    "reply",
    [
        '<tool_call>{"name": "shell", "arguments": {"command": "ls"}}</tool_call>',
        calls(("write", "{'path': 'solution.py'}")),
    ],
    ids=["text", "json"],
)
def test_a_model_that_cannot_call_tools_is_diagnosed(project, reply):
    one_trial(project, in_turn(*[reply] * (loop.MOST_REPAIRS + 1), calls(save(1)), "Done."))
    assert outcomes(project) == [("error", None), ("kept", 1)]
    assert "workers.agent: rewrite" in first_detail(project)


def cut_off_call(api):
    """A reply that reaches its cap of 600 tokens in a call whose JSON happens to be whole."""
    name, arguments = save(9)
    if api == "openai-responses":
        return Reply("words " * 1000, tool_calls=[(name, arguments)])
    if api == "openai-chat":
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": "c", "type": "function", "function": function}
        message = {"role": "assistant", "tool_calls": [call]}
        choice = {"index": 0, "message": message, "finish_reason": "length"}
        return Reply(
            body={"id": "1", "object": "chat.completion", "model": "m", "choices": [choice]}
        )
    usage = {"input_tokens": 900, "output_tokens": 600}
    message = {"id": "1", "type": "message", "role": "assistant", "model": "m", "content": []}
    block = {"type": "tool_use", "id": "c", "name": name, "input": {}}
    delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    events = {
        "message_start": {"message": {**message, "usage": usage}},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": "max_tokens"}, "usage": usage},
        "message_stop": {},
    }
    lines = (f"event: {k}\ndata: {json.dumps({'type': k, **v})}\n\n" for k, v in events.items())
    return Reply(body="".join(lines), headers={"content-type": "text/event-stream"})


@each_dialect
def test_the_reasoning_effort_reaches_the_provider(project, api):
    provider = one_trial(project, in_turn(calls(save(1)), "Done."), api, reasoning_effort="high")
    assert all('effort": "high"' in sent(request) for request in provider.requests)
    assert outcomes(project) == [("kept", 1)]


@each_dialect
def test_no_call_of_a_cut_off_reply_runs(project, api):
    script = in_turn(cut_off_call(api), "I give up.")
    provider = one_trial(project, script, api, max_output_tokens=600)
    assert "cut off at the output limit" in provider.requests[1].text
    assert outcomes(project) == [("unchanged", None)]


@each_dialect
def test_a_refusal_is_an_error_and_is_not_retried(project, api):
    one_trial(project, in_turn(Reply("not today", status=400), calls(save(1)), "Done."), api)
    assert outcomes(project) == [("error", None), ("kept", 1)]


@each_dialect
def test_a_reply_that_breaks_off_never_runs_and_is_asked_for_again(project, api, monkeypatch):
    monkeypatch.setattr(models, "RetryPolicy", partial(RetryPolicy, first_delay=0.001))
    broken = Reply("So", tool_calls=[save(9)], cut=True)
    script = in_turn(*[broken] * 5, "Done.")
    one_trial(project, lambda request: "OK." if request.is_probe else script(request), api)
    assert outcomes(project) == [("unchanged", None)]


def test_a_model_that_goes_round_in_circles_is_warned_then_stopped(project):
    steps = count()
    provider = one_trial(
        project, lambda _: calls(shell("date +%N") if next(steps) % 2 else save(4))
    )
    assert len(provider.requests) == 2 + loop.MOST_REPEATS
    assert "Do something new" in sent(provider.requests[-1])
    assert outcomes(project) == [("kept", 4)]
    assert "repeating its calls" in first_detail(project)


def test_there_is_no_limit_on_the_number_of_calls(project):
    one_trial(project, in_turn(*(calls(save(n)) for n in range(61)), "Done."))
    assert outcomes(project) == [("kept", 60)]


def test_pydantic_ai_is_not_imported_until_a_trial_needs_it():
    check = "import sys, orchestrator.engine.runner; sys.exit('pydantic_ai' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True, cwd=Path(__file__).parents[2])
