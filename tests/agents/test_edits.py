from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluators.files.tree import File, Tree
from orchestrator.agents.rewrite import UnusableReply, apply_reply
from orchestrator.text import fence

TREE = Tree({"a.py": File(b"x = 1\nmax = 10\n"), "run.sh": File(b"one\r\ntwo\r\n", "executable")})


def edit(old, new):
    return "\n".join(filter(None, ["<<<<<<< SEARCH", old, "=======", new, ">>>>>>> REPLACE\n"]))


def changes(reply, only_file=None):
    tree, _ = apply_reply(reply, TREE, only_file)
    return {path: tree[path].text if path in tree else None for path in tree.changes_from(TREE)}


def test_all_three_forms_in_one_reply():
    written = "FILE: b/c.py\n```python\nnew\n```"
    reply = f"Why.\n{written}\nEDIT: a.py\n{edit('x = 1', 'x = 2')}DELETE: run.sh"
    assert changes(reply) == {"a.py": "x = 2\nmax = 10\n", "b/c.py": "new\n", "run.sh": None}
    assert apply_reply(reply, TREE, None)[1] == "Why."


@pytest.mark.parametrize(
    "reply",
    [
        "```python\nnew\n```",
        "```\r\nnew\r\n```\r\n",
        "```python\nnew\n",
        "```\nnew\n```\nUse:\n```\nf\n```",
        "<think>```\na long draft\n```</think>\n```\nnew\n```",
        "### **FILE:** `./a.py`\n\n```\nnew\n```",
        "````\nFILE: a.py\n```\nnew\n```\n````",
    ],
)
def test_ways_to_replace_the_only_file(reply):
    assert changes(reply, "a.py") == {"a.py": "new\n"}


@pytest.mark.parametrize(
    "form", ["EDIT: a.py\n```py\n{}```", "```\nEDIT: a.py\n{}```", "FILE: a.py\n```\n{}```"]
)
def test_a_fenced_edit_is_an_edit(form):
    assert changes(form.format(edit("10", "11"))) == {"a.py": "x = 1\nmax = 11\n"}


def test_removed_lines_leave_no_gap():
    assert changes(edit("x = 1", ""), "a.py") == {"a.py": "max = 10\n"}


def test_a_code_block_inside_a_file_does_not_end_it():
    readme = "Run:\n```sh\nmake\n```\nDone.\n"
    assert changes(f"FILE: README.md\n```md\n{readme}```") == {"README.md": readme}


def test_run_bits_and_line_endings_survive():
    tree, _ = apply_reply(edit("one\ntwo", "1\n2"), TREE, "run.sh")
    assert tree["run.sh"] == File(b"1\r\n2\r\n", "executable")


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("EDIT: a.py\n" + edit("absent", "y"), "0 times"),
        ("EDIT: a.py\n" + edit(" = ", "y"), "2 times"),
        ("EDIT: a.py\n" + edit("", "y"), "no SEARCH text"),
        ("EDIT: a.py\n<<<<<<< SEARCH\nx = 1\n=======\ny", "lacked"),
        ("EDIT: a.py\n```\nx = 2\n```", "named a.py"),
        ("FILE: a.py\nx = 2", "named a.py"),
        ("EDIT: gone.py\n" + edit("a", "b"), "no text file"),
        ("DELETE: gone.py", "no gone.py"),
        ("FILE: a.py/b\n```\n```", "both a file and a folder"),
        *((f"FILE: {path}\n```\n```", "not a path") for path in ("../x", "/x", ".git/config")),
    ],
)
def test_one_bad_change_refuses_the_whole_reply(rest, cause):
    with pytest.raises(UnusableReply, match=cause):
        changes(f"FILE: good.py\n```\nfine\n```\n{rest}")


def test_replies_without_a_usable_change_are_refused():
    with pytest.raises(UnusableReply, match="no FILE"):
        changes("```\nfor which file?\n```")
    with pytest.raises(UnusableReply, match="no `EDIT"):
        changes(edit("x = 1", "y"))
    with pytest.raises(UnusableReply, match="cut off"):
        apply_reply("```\nhalf", TREE, "a.py", truncated=True)


LINES = st.sampled_from(
    [
        "```",
        "```py",
        "FILE: a.py",
        "EDIT: a.py",
        "DELETE: a.py",
        "x = 1",
        "",
        "é",
        *edit("", "").splitlines(),
    ]
)


@given(st.lists(LINES))
def test_a_file_sent_back_as_it_was_shown_arrives_whole(lines):
    text = "\n".join(["first", *lines]) + "\n"
    assert changes(f"FILE: b.py\n{fence(text)}") == {"b.py": text}


@given(st.lists(LINES | st.text(st.characters(), max_size=5)))
def test_any_reply_touches_only_what_it_names_or_is_refused(lines):
    with suppress(UnusableReply):
        assert changes("\n".join(lines), "a.py").keys() <= {"a.py"}
