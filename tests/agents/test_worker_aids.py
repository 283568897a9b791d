"""A Worker's toolbox, its repository, and its warnings near the end of a trial."""

import os
import subprocess

import anyio
import pytest

from evaluators.files.repository import add_repository
from evaluators.files.snapshot import write_tree
from evaluators.files.tree import File, Tree
from orchestrator.agents.allowance import Allowance, TokenUse
from orchestrator.agents.toolbox import TOOLBOX_IN_HOME, ToolboxFolder
from orchestrator.search.early_finish import says_done
from orchestrator.search.toolbox import MOST_TOOLS, TOOLBOX_SIZE
from tests.support.agent_clis import for_each_cli
from tests.support.provider import Reply, ScriptedProvider

cli = for_each_cli()


def test_a_toolbox_keeps_what_it_had_and_only_what_is_safe_and_fits(tmp_path):
    old = Tree({"old.sh": File(b"x" * 1000, "executable")})
    toolbox, folder = ToolboxFolder(tmp_path, old), tmp_path / TOOLBOX_IN_HOME
    (tmp_path / "outside").write_text("not a tool")
    (folder / "link").symlink_to(tmp_path / "outside")
    os.mkfifo(folder / "pipe")
    (folder / "huge").write_bytes(bytes(TOOLBOX_SIZE + 1))
    (folder / "large").write_bytes(bytes(TOOLBOX_SIZE - 999))
    write_tree(Tree({"__pycache__/a.pyc": File(b""), "lib/a.py": File(b"a")}), folder)
    assert list(anyio.run(toolbox.read)) == ["lib/a.py", "old.sh"]
    assert toolbox.note.startswith("dropped 4 of")

    write_tree(Tree({f"a{n}": File(b"") for n in range(2 * MOST_TOOLS)}), folder)
    tools = anyio.run(toolbox.read)
    assert (len(tools), tools["old.sh"]) == (MOST_TOOLS, old["old.sh"])

    folder.rename(tmp_path / "moved")
    folder.symlink_to(tmp_path)
    assert anyio.run(toolbox.read) == tools
    assert "not saved" in toolbox.note


@pytest.mark.parametrize("is_empty", [False, True])
def test_git_finds_the_repository_sound_and_clean(tmp_path, is_empty):
    files = {
        ".gitattributes": File(b"* text eol=lf\n"),
        "a b/é.txt": File(b"one\r\n"),
        "a b.txt": File(b"one\r\n"),
        "run": File(b"\0", "executable"),
        "link": File(b"run", "link"),
        "build/tracked": File(b""),
    }
    tree = Tree({} if is_empty else files)
    write_tree(Tree({**tree, "build/made": File(b"")}), tmp_path)
    add_repository(tmp_path, tree, ["/build/"])

    def git(*arguments):
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        return subprocess.check_output(["git", *arguments], cwd=tmp_path, env=env, text=True)

    assert git("fsck", "--strict") == git("status", "--porcelain") == ""
    assert git("rev-list", "--all", "--count") == "1\n"
    assert git("ls-tree", "-rz", "--name-only", "HEAD").split("\0")[:-1] == list(tree)


@pytest.mark.parametrize(
    ("left", "told"),
    [
        (Allowance(1800, 400), ""),
        (Allowance(1800, 300), "has 300 s left"),
        (Allowance(1800, 59), "report now"),
        (Allowance(60, 1), "has 1 s left"),
        (Allowance(60, 60, TokenUse(1_000_000, 700_000, 50_000)), ""),
        (Allowance(60, 60, TokenUse(1_000_000, 700_000, 70_000)), "300,000 tokens"),
        (Allowance(60, 60, TokenUse(1_000_000, 850_000, 10_000)), "150,000 tokens"),
        (Allowance(60, 60, TokenUse(1_000_000, 850_000, 60_000), 20_000), "report now"),
        (Allowance(60, 60, TokenUse(100_000, 75_000, 10_000), output_floor=512), "25,000 tokens"),
        (Allowance(60, 60, TokenUse(100_000, 75_000, 10_000), output_floor=8192), "report now"),
    ],
)
def test_when_a_worker_is_warned(left, told):
    assert told in left.warning if told else not left.warning


def test_only_a_reports_last_line_says_done():
    assert says_done("It works.\n`Assignment done`\n\n")
    for report in ("", "ASSIGNMENT DONE\nBut wait.", "I cannot say ASSIGNMENT DONE"):
        assert not says_done(report)


def works_until_told(shell):
    """Return a script that prints much until it is told to report."""

    def script(request):
        results = request.tool_results
        if results and "report now" in results[-1]:
            return "My findings."
        return shell(f"echo 'def value(): return 1' > solution.py; seq 1500; echo {len(results)}")

    return script


def assert_warned_and_reported(project, provider):
    assert project.rows("SELECT outcome, report, detail FROM v_trials") == [
        ("kept", "My findings.", "a fine number")
    ]
    results = provider.requests[-1].tool_results
    assert "[sla:" not in results[0]
    assert any("Start nothing new" in result for result in results)


def test_a_builtin_worker_keeps_the_tokens_for_its_report(project):
    script = works_until_told(lambda command: Reply(tool_calls=[("shell", {"command": command})]))
    with ScriptedProvider(script) as provider:
        project.run(
            workers={"agent": "builtin", "count": 1, "trials": 1, "tokens": 90_000},
            provider=provider,
            budget={"epochs": 1, "tokens": "1M"},
        )
    assert "90,000 tokens" in provider.requests[0].text
    assert_warned_and_reported(project, provider)


def test_a_coding_agent_is_warned_through_its_shell(cli, project):
    with ScriptedProvider(works_until_told(cli.shell)) as provider:
        cli.run(project, provider, workers={"tokens": 120_000})
    assert_warned_and_reported(project, provider)
