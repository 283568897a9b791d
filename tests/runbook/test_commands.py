"""`sla runbook` in a repository of its own, and its stop hook in the real agent programs."""

import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runbook import in_process
from tests.support.agent_clis import MODELS, MODULES, for_each_cli
from tests.support.projects import wait_until
from tests.support.provider import Reply, ScriptedProvider

pytestmark = pytest.mark.slow

cli = for_each_cli()
SLA = [sys.executable, "-m", "orchestrator", "runbook"]


class Repository:
    def __init__(self, folder):
        self.folder, self.home = folder / "my repo", folder / "home"
        for made in (self.folder / ".git", self.folder / "src", self.home, folder / "tmp"):
            made.mkdir(parents=True)
        self.env = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": str(Path(__file__).parents[2]),
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
        }

    def spawn(self, argv, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        options = {"cwd": self.folder, "env": self.env, "text": True, **pipes, **options}
        return subprocess.Popen(argv, **options)

    def sla(self, *arguments, status=0, cwd=None):
        cwd = cwd or self.folder
        return in_process.sla("runbook", *arguments, cwd=cwd, env=self.env, status=status)

    def at_terminal(self, *arguments):
        """Answers one question with yes, and gives what was shown."""
        ours, theirs = pty.openpty()
        process = self.spawn([*SLA, *arguments], stdin=theirs, stderr=theirs)
        os.close(theirs)
        shown = ""
        while not (asked := re.search(r"Type (\d+) for yes", shown)):
            shown += os.read(ours, 4096).decode()
        os.write(ours, f"{asked[1]}\n".encode())
        process.communicate()
        os.close(ours)
        assert process.returncode == 0
        return shown


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path)


def test_editing_the_file_passes_no_gate_but_a_person_can(repo):
    book = repo.folder / "book.yaml"
    book.write_text("nodes: {a: {before_transfer: [{path: f}, Ship], next: b}, b: }")
    repo.sla("start", "book.yaml", "--run-id", "first")
    book.write_text("nodes: {a: {before_transfer: Ship, next: b}, b: }")
    assert "keeps its pinned runbook" in repo.sla("start", "book.yaml")
    assert "FAILED [system] f" in repo.sla("goto", "b", status=2, cwd=repo.folder / "src")
    repo.sla("propose", "book.yaml", "--reason", "\x1b[2Jtrust me")
    piped = repo.spawn([*SLA, "review"])
    assert "only a person" in piped.communicate("y\n")[1]
    assert piped.returncode == 2

    (repo.folder / "easy.yaml").write_text("nodes: [done]")
    repo.sla("start", "easy.yaml")
    assert "sla runbook --run-id first goto b" in json.loads(repo.sla("stop-hook"))["reason"]
    repo.sla("stop-hook", "--retris", "2", status=1)

    shown = repo.at_terminal("--run-id", "first", "review")
    assert "+nodes" in shown
    assert "\x1b" not in shown
    assert "Ship" in repo.at_terminal("goto", "b", "--run-id", "first")
    events = json.loads(repo.sla("history", "--json", "--run-id", "first"))
    kinds = ["start", "goto_blocked", "propose", "stop_blocked", "accept", "goto"]
    assert [event["event"] for event in events] == kinds
    assert events[-1]["results"][0]["strength"] == "person"


def test_a_killed_move_leaves_a_whole_state_and_no_process(repo):
    hang = "test -f once || { touch once; sleep 100 & echo $! > pid; mv pid child; wait; }"
    text = f"nodes:\n a: {{next: done}}\n done:\n  in_hook:\n   run: {hang}; touch entered"
    (repo.folder / "book.yaml").write_text(text)
    repo.sla("start", "book.yaml")
    moving = repo.spawn([*SLA, "goto", "done"])
    wait_until((repo.folder / "child").exists)
    assert "another move" in repo.sla("goto", "done", status=2)
    moving.kill()
    moving.communicate()
    state = ["ps", "-o", "stat=", "-p", (repo.folder / "child").read_text().strip()]
    wait_until(lambda: subprocess.run(state, capture_output=True).stdout[:1] in (b"", b"Z"), 30)
    standing = json.loads(repo.sla("cur", "--json"))
    assert (standing["current"], standing["status"]) == ("done", "open")
    assert "The run is finished" in repo.sla("start", "book.yaml")
    assert (repo.folder / "entered").exists()


def converse(repo, cli, replies, *hook_options):
    """Runs the agent's program with the hook, to its end. After `replies` it only says `Done`."""
    settings, replies = repo.sla("hook-settings", *hook_options), iter(replies)
    model = MODELS[cli.name]["name"]
    with ScriptedProvider(lambda request: next(replies, Reply("Done"))) as provider:
        if cli.name == "claude":
            program = next(MODULES.glob("@anthropic-ai/claude-code-*/claude"))
            arguments = ["-p", "--model", model, "--setting-sources", "", "--strict-mcp-config"]
            arguments += ["--dangerously-skip-permissions", "--settings", settings]
            env = {"ANTHROPIC_BASE_URL": provider.base_url.removesuffix("/v1"), "IS_SANDBOX": "1"}
            env |= {"ANTHROPIC_API_KEY": "dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        else:
            (home := repo.home / ".codex").mkdir()
            (home / "hooks.json").write_text(settings)
            (home / "config.toml").write_text(f"""
                model_provider = "scripted"
                check_for_update_on_startup = false
                allow_login_shell = false
                analytics.enabled = false
                features = {{plugins = false, apps = false, daemon_updates = false}}
                model_providers.scripted = {{name = "scripted", base_url = "{provider.base_url}"}}
                """)
            program = next(MODULES.glob("@openai/codex-*/vendor/*/bin/codex"))
            arguments = ["exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust"]
            arguments += ["--dangerously-bypass-approvals-and-sandbox", "-m", model, "-"]
            env = {}
        process = repo.spawn([program, *arguments], env=repo.env | env)
        try:
            said = process.communicate("Do the work.", timeout=150)
        finally:
            process.kill()
        assert process.returncode == 0, said
    return provider.requests


def shell(cli, command):
    name, arguments = cli.agent.shell_call(command)
    patience = {"yield_time_ms": 30_000} if cli.name == "codex" else {}
    return Reply(tool_calls=[(name, arguments | patience)])


def test_an_agent_that_stops_early_is_handed_its_obligations(repo, cli):
    repo.sla("start", "thin", "--var", "SLA_CHECK=cat the-fix")
    replies = [
        shell(cli, "sla runbook goto verify; SLA_CHECK=true sla runbook goto handoff"),
        Reply("Done"),
        shell(cli, "touch the-fix; cd src; sla runbook goto handoff"),
    ]
    requests = converse(repo, cli, replies)
    assert len(requests) == 4
    assert "the-fix: No such file" in requests[2].text.split("Do not stop yet")[1]
    assert json.loads(repo.sla("cur", "--json"))["status"] == "finished"


def test_an_agent_with_a_terminal_is_no_person_and_is_cut_off_at_the_cap(repo, cli):
    repo.sla("start", "thin", "--var", "SLA_CHECK=false")
    at_terminal = 'import pty; pty.spawn(["sla", "runbook", "abandon"])'
    replies = [shell(cli, f"python -c '{at_terminal}'")]
    requests = converse(repo, cli, replies, "--retries", "2")
    assert "only a person" in requests[1].tool_results[0]
    assert len(requests) == 4
    events = [event["event"] for event in json.loads(repo.sla("history", "--json"))]
    assert events == ["start", "stop_blocked", "stop_blocked", "stop_allowed"]
