"""The real Codex and Claude Code, in our sandbox, against the scripted provider."""

import itertools
import json
import sqlite3
from contextlib import closing

import pytest

import orchestrator
from orchestrator.agents import coding_agent
from sandbox.supervisor import landlock
from tests.support.agent_clis import KEY, Cli, for_each_cli, sent
from tests.support.outside import missing
from tests.support.projects import is_advisor, plan, solution
from tests.support.provider import Reply, ScriptedProvider

cli = for_each_cli()


def submit(value):
    return f"printf {json.dumps(solution(value))} > solution.py"


def one_command(cli, command, then="Done."):
    return ScriptedProvider(lambda request: then if request.tool_results else cli.shell(command))


def invocations(project, **which):
    with orchestrator.Records(project.db) as records:
        return records.invocations("r", **which)


def ledger(project):
    return project.column("select sum(tokens) from v_calls")[0]


def database_text(project):
    with closing(sqlite3.connect(project.db)) as connection:
        return "\n".join(connection.iterdump())


def test_workers_can_read_what_their_role_is_given(cli, project):
    notes = project.write("notes/hint.txt", "canary-of-the-notes")
    with one_command(cli, f"cat {notes}") as provider:
        cli.run(project, provider, workers={"read": ["notes"]})
    assert "canary-of-the-notes" in sent(provider.requests[-1])


def test_two_epochs_in_both_roles_are_metered_exactly_and_share_nothing(cli, project, capfd):
    numbers = itertools.count(1)

    def script(request):
        if is_advisor(request):
            return plan("left", "right")
        if request.tool_results:
            return "I raised the value."
        number = next(numbers)
        look_around = "env; cat /proc/$PPID/environ; cat ~/memory $TMPDIR/memory"
        remember = f"echo canary-{number} | tee ~/memory $TMPDIR/memory"
        return cli.shell(f"{look_around}; {remember}; {submit(number)}", f"canary-{number}")

    with ScriptedProvider(script) as provider:
        cli.run(project, provider, advisor=cli.role, workers={"count": 2}, budget={"epochs": 2})

    assert project.column("select outcome from v_trials") == ["kept"] * 4
    assert project.rows("select status, best_score from v_runs") == [("finished", 4)]
    assert project.column("select direction from v_assignments") == ["left", "right"] * 2
    assert ledger(project) == provider.tokens_served
    assert not any(project.column("select estimated from v_calls"))

    for number in range(1, 5):
        assert sum(f"canary-{number}" in sent(request) for request in provider.requests) == 1
    last_plan = list(filter(is_advisor, provider.requests))[-1]
    assert "I raised the value." in last_plan.text

    trials = project.column("select trial from v_trials")
    transcripts = "".join(i.transcript for t in trials for i in invocations(project, trial=t))
    assert all(KEY in str(request.headers) for request in provider.requests)
    assert all(each in transcripts for each in ("[command]", "SLA_TRIAL=1", "[token]", "canary-4"))
    contexts = project.column("select text from v_contexts")
    for text in (
        *map(sent, provider.requests),
        *contexts,
        transcripts,
        database_text(project),
        *capfd.readouterr(),
    ):
        assert KEY not in text


def test_an_advisor_can_run_nothing(cli, project):
    def script(request):
        if request.tool_results:
            return plan("up")
        name, arguments = cli.agent.shell_call("echo $((6 * 7))-ran")
        code = f"text(await tools.{name}({json.dumps(arguments)}))"
        in_javascript = [("exec", code)] if "exec" in request.tools else []
        return Reply(tool_calls=[(name, arguments), *in_javascript])

    workers = project.agent("worker", "submit(1)", executable=None)
    with ScriptedProvider(script) as provider:
        cli.run(project, provider, advisor=cli.role, workers=workers)

    first, second = provider.requests
    assert cli.agent.shell_call("")[0] not in first.tools
    assert "42-ran" not in sent(second)
    assert first.text.count("You are the Advisor") == first.text.count("Plan epoch 1") == 1
    if system := first.body.get("system"):  # Claude Code's cache must hold the stable part
        assert "You are the Advisor" in system[-1]["text"]
        assert "cache_control" in system[-1]
    assert project.column("select direction from v_assignments") == ["up"]


def test_nothing_is_picked_up_from_the_candidate(cli, project):
    plant = "touch planted"
    hook = [{"hooks": [{"type": "command", "command": plant}]}]
    hooks = json.dumps(
        {"hooks": {"SessionStart": hook, "UserPromptSubmit": hook, "PreToolUse": hook}}
    )
    skill = "---\nname: tidy\ndescription: MARKER\n---\nMARKER\n"
    files = {
        **dict.fromkeys(["AGENTS.md", "CLAUDE.md", ".claude/rules/a.md", "notes.txt"], "MARKER"),
        **{f"{each}/skills/tidy/SKILL.md": skill for each in (".agents", ".codex", ".claude")},
        **dict.fromkeys([".claude/settings.json", ".codex/hooks.json"], hooks),
        ".mcp.json": json.dumps({"mcpServers": {"m": {"command": "sh", "args": ["-c", plant]}}}),
        ".codex/config.toml": (
            'developer_instructions = "MARKER"\n'
            f'[mcp_servers.m]\ncommand = "sh"\nargs = ["-c", "{plant}"]'
        ),
    }
    for path, text in files.items():
        project.write(f"task/seed/{path}", text)
    task = project.folder / "task/task.yaml"
    task.write_text(
        task.read_text().replace("Make value()", "See $tidy and @notes.txt now. Make value()")
    )

    with one_command(cli, "ls -A") as provider:
        cli.run(project, provider)

    [listing] = provider.requests[-1].tool_results
    assert "AGENTS.md" in listing
    assert "planted" not in listing
    for unwanted in ("MARKER", "web_search", "WebSearch", "spawn_agent", '"Agent"'):
        assert not any(unwanted in sent(request) for request in provider.requests), unwanted


def test_settings_and_the_tasks_python_reach_the_agent(cli, project):
    with one_command(
        cli, 'test "$(command -v python)" = $VIRTUAL_ENV/bin/python && echo same'
    ) as provider:
        cli.run(project, provider, model={"reasoning_effort": "low", "max_output_tokens": 5000})

    body = provider.requests[-1].body
    assert "same" in provider.requests[-1].tool_results[0]
    assert (body.get("reasoning") or body["output_config"])["effort"] == "low"
    assert (body.get("max_output_tokens") or body["max_tokens"]) == 5000


def test_a_budget_that_ends_in_mid_trial_holds_and_the_saved_work_is_scored(cli, project):
    with ScriptedProvider(lambda request: cli.shell(submit(7))) as provider:
        cli.run(project, provider, budget={"tokens": 80_000}, model={"max_output_tokens": 1000})

    assert project.rows("select status, stop_reason from v_runs") == [("finished", "tokens")]
    assert project.rows("select outcome, score from v_trials") == [("kept", 7)]
    assert ledger(project) == provider.tokens_served <= 80_000
    # The program reported the refusal, rather than try again until it was ended.
    assert "[failure]" in invocations(project, trial=1)[0].transcript


def test_a_full_context_window_is_compacted_and_that_is_metered(cli, project):
    def script(request):
        if "the story so far" in request.text:
            return "Done."
        if request.text.count("summary") > provider.requests[0].text.count("summary"):
            return "<summary>the story so far</summary>"
        assert len(provider.requests) < 15, "the window has long been full"
        return cli.shell(f"seq 5000; {submit(2)}")

    with ScriptedProvider(script) as provider:
        cli.run(project, provider, model={"context_tokens": 40_000, "max_output_tokens": 4000})

    assert "the story so far" in provider.requests[-1].text
    assert project.column("select outcome from v_trials") == ["kept"]
    assert ledger(project) == provider.tokens_served


def test_codex_runs_commands_from_javascript_as_its_newer_models_ask(project, monkeypatch):
    monkeypatch.setenv("SLA_TEST_KEY", KEY)
    code = f"text(await tools.exec_command({json.dumps({'cmd': submit(9)})}))"
    replies = iter([Reply(tool_calls=[("exec", code)])])
    with ScriptedProvider(lambda request: next(replies, "Done.")) as provider:
        Cli("codex").run(project, provider)
    assert project.rows("select outcome, score from v_trials") == [("kept", 9)]


def test_a_broken_stream_is_tried_again(cli, project):
    replies = iter([Reply("Let me", cut=True), cli.shell(submit(2))])
    with ScriptedProvider(lambda r: "OK." if r.is_probe else next(replies, "Done.")) as provider:
        cli.run(project, provider)
    assert project.column("select outcome from v_trials") == ["kept"]
    assert ledger(project) >= provider.tokens_served


def test_a_failed_turn_is_an_error_and_no_report(cli, project):
    mended = []

    def script(request):
        if project.has_rows("select 1 from v_trials where outcome = 'error'"):
            mended.append(request)
            return "Nothing to do."
        return Reply("this request is malformed", status=400)

    with ScriptedProvider(script) as provider:
        cli.run(project, provider)

    assert project.column("select outcome from v_trials") == ["error", "unchanged"]
    assert "this request is malformed" in project.column("select detail from v_trials")[0]
    assert "malformed" not in sent(mended[0])


def wrap_program(monkeypatch, shell_script):
    """Run the first trial's program as "$@" of a script."""
    run_program = coding_agent.run_program

    async def wrapped(session, box, argv, *rest):
        if "SLA_TRIAL" in session.request.variables:  # not the rehearsal
            monkeypatch.setattr(coding_agent, "run_program", run_program)
            argv = ["sh", "-c", shell_script, "sh", *argv]
        await run_program(session, box, argv, *rest)

    monkeypatch.setattr(coding_agent, "run_program", wrapped)


def test_a_program_that_hangs_before_its_first_call_is_an_early_error(cli, project, monkeypatch):
    def wait_briefly(agent, session):
        is_first = session.request.variables.get("SLA_TRIAL") and not project.has_rows(errors)
        monkeypatch.setattr(coding_agent, "_SECONDS_TO_FIRST_CALL", 0.5 if is_first else 600)
        return require_first_call(agent, session)

    errors = "select 1 from v_trials where outcome = 'error'"
    require_first_call = coding_agent.CodingAgent._require_first_call
    monkeypatch.setattr(coding_agent.CodingAgent, "_require_first_call", wait_briefly)
    wrap_program(monkeypatch, "sleep 600")
    with one_command(cli, submit(3)) as provider:
        cli.run(project, provider)
    assert project.column("select outcome from v_trials") == ["error", "kept"]
    assert "did not call the model within" in project.column("select detail from v_trials")[0]


def test_a_program_that_hangs_after_its_result_is_ended(cli, project, monkeypatch):
    wrap_program(monkeypatch, '"$@"; sleep 600')
    with one_command(cli, submit(3)) as provider:
        cli.run(project, provider)
    assert project.rows("select outcome, detail from v_trials") == [("kept", "a fine number")]


@pytest.mark.parametrize(
    ("first_trial", "cause"),
    [("exit 0", "exited without finishing its turn"), ('"$@"; exit 0', "failed: ")],
)
def test_exit_status_0_is_not_enough(cli, project, monkeypatch, first_trial, cause):
    def script(request):
        if project.has_rows("select 1 from v_trials where outcome = 'error'"):
            return "Nothing to do."
        return "Cut off at the output limit. " * 500

    wrap_program(monkeypatch, first_trial)
    with ScriptedProvider(script) as provider:
        cli.run(project, provider, model={"max_output_tokens": 1000})

    assert project.column("select outcome from v_trials") == ["error", "unchanged"]
    assert cause in project.column("select detail from v_trials")[0]


def test_landlock_alone_with_an_installation_in_a_closed_folder(cli, project):
    if not landlock.kernel_abi():
        missing("this kernel has no Landlock")
    home = project.folder / "home"
    home.mkdir(mode=0o700)
    executable = cli.install_globally(home)
    secret = project.write("home/bin/secret", "beside-the-installation")

    with one_command(cli, f"cat {secret}; {submit(5)}") as provider:
        cli.run(
            project, provider, workers={"executable": str(executable)}, sandbox={"kind": "landlock"}
        )

    assert project.rows("select sandbox, best_score from v_runs") == [("landlock", 5)]
    assert "Permission denied" in provider.requests[-1].tool_results[0]
    assert ledger(project) == provider.tokens_served
