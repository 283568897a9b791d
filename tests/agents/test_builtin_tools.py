"""The tools of `builtin` Workers, in a real sandbox."""

import json

import pytest

from orchestrator.agents.builtin.loop import EMPTY, IN_TEXT, find_malformed_reply
from orchestrator.agents.builtin.tools import BadCall, ToolRunner, parse_call
from sandbox.base import SandboxSpec

pytestmark = pytest.mark.anyio

OUTPUT_SIZE = 1000


@pytest.fixture
async def use(backend, scratch):
    (scratch / "workspace").mkdir()
    async with backend.open(SandboxSpec(scratch / "workspace")) as box:
        tools = ToolRunner(box, {}, OUTPUT_SIZE)
        yield lambda name, **arguments: tools.use(parse_call(name, json.dumps(arguments)))


async def test_shell_gives_both_streams_in_order_and_the_status(use):
    result = await use("shell", command="echo a; echo b >&2; printf '\\377\\0'; cat; exit 3")
    assert result == "a\nb\n\ufffd\ufffd\n[exit status 3]"


async def test_shell_is_bounded_in_time_and_output(use):
    result = await use("shell", command="echo first; yes", timeout=1)
    assert result.startswith("first\ny\n")
    assert result.endswith("[killed at its timeout of 1 s]")
    assert len(result.encode()) <= OUTPUT_SIZE


async def test_shell_does_not_wait_for_a_background_process(use):
    assert await use("shell", command="sleep 100 & echo on", timeout=20) == "on\n[exit status 0]"


async def test_read_gives_ranges_of_whole_lines(use):
    await use("shell", command="seq 1000 > n; : > empty; printf %5000s x > wide")
    assert await use("read", path="n", start=9, lines=2) == "9\n10\n[lines 9-10 of 1000]"
    *_, last, footer = (await use("read", path="n")).split("\n")
    assert footer == f"[lines 1-{last} of 1000]"
    assert await use("read", path="n", start=2000) == "[the file has 1000 lines]"
    assert await use("read", path="empty") == "[the file has 0 lines]"
    assert (await use("read", path="wide")).endswith("[line 1 of 1, cut]")


async def test_only_regular_files_are_opened(use):
    await use("shell", command="mkfifo pipe; mkdir folder; printf 'a\\0b' > binary")
    for path in ("pipe", "folder"):
        assert "not a regular file" in await use("read", path=path)
        assert "not a regular file" in await use("write", path=path, content="")
        assert "not a regular file" in await use("edit", path=path, old="a", new="b")
    assert await use("read", path="binary") == "Error: binary is not text"


async def test_odd_names_and_content_stay_text(use):
    path, content = "-a b/$(touch x)'é*", "$HOME `id` \\n 文"
    await use("write", path=path, content=content)
    assert await use("read", path=path) == f"{content}\n[lines 1-1 of 1]"
    assert await use("shell", command="ls") == "-a b\n[exit status 0]"


async def test_edit_needs_one_match_and_keeps_the_rest_of_the_file(use, scratch):
    await use("shell", command="printf 'aaa\\r\\nb\\r\\n\\377' > f; chmod +x f")
    assert "more than once" in await use("edit", path="f", old="aa", new="x")
    assert "does not occur" in await use("edit", path="f", old="z", new="x")
    assert await use("edit", path="f", old="a\nb", new="c\nd") == "Edited f."
    file = scratch / "workspace" / "f"
    assert file.read_bytes() == b"aac\r\nd\r\n\xff"
    assert file.stat().st_mode & 0o100


@pytest.mark.parametrize(
    "arguments",
    [
        '{"command": "rm -r build/cache',
        '{"command": "a\\u0000b"}',
        '{"command": "\\ud800"}',
        '{"command": "\ud800"}',
        '{"command": "ls", "timeout": NaN}',
        '{"cmd": "ls"}',
        "[]",
        "[" * 100_000,
        json.dumps({"command": "x" * 200_000}),
    ],
    ids=lambda arguments: ascii(arguments[:30]),
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(BadCall, match="bad arguments for shell"):
        parse_call("shell", arguments)


@pytest.mark.parametrize(
    ("text", "has_used_tools", "slip"),
    [
        ('{"name": "shell", "parameters": {}}', True, IN_TEXT),
        ("<function=read>", True, IN_TEXT),
        ("```python\nx = 1\n```", False, IN_TEXT),
        ("I changed it to\n```python\nx = 1\n```", True, None),
        ("I made one read(2) call do for all.", True, None),
        ("", False, EMPTY),
        ("", True, None),
    ],
)
def test_a_report_is_told_from_a_call_in_text(text, has_used_tools, slip):
    assert find_malformed_reply(text, has_used_tools) is slip
