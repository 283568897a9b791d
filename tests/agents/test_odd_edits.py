"""An odd reply is applied as it was meant, or refused with a reason. It becomes nothing else."""

import difflib
import textwrap
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluators.files.tree import File, Tree
from orchestrator.agents.rewrite import UnusableReply, apply_reply

OLD = '''\
"""Areas.

Example
=======
area([1])
"""
import math


def square(x):
    return x * x


def area(radii):
    total = 0
    for r in radii:
        total += math.pi * square(r)  # a disc
    return total
'''
STEP = "total += math.pi * square(r)  # a disc"
NEW = OLD.replace(STEP, "total += 3 * r")
DRAFT = OLD.replace(STEP, "total += 4 * r * r * 1.0000000")
TWO_STEPS = OLD.replace(STEP, "s = r * r\n        total += s")
GUARDED = OLD.replace(STEP, "if r:\n            total += r")
LOOP = f"for r in radii:\n    {STEP}"
HUNK = f"     for r in radii:\n-        {STEP}\n+        total += 3 * r\n"
DIFF = f"--- a/a.py\n+++ b/a.py\n@@ -3,9 +3,9 @@\n{HUNK}"
C_OLD = "static int half(int x) {\n  return x / 2;\n}\n\nint run(int n) {\n  return half(n);\n}\n"
TREE = Tree({"a.py": File(OLD.encode()), "b.c": File(C_OLD.encode())})


def block(text, info="python", ticks="```"):
    return f"{ticks}{info}\n{text}{ticks}\n"


def edit(old, new):
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


def result(reply, path="a.py", **options):
    return apply_reply(reply, TREE, path, **options)[0][path].text


EDIT = edit(f"        {STEP}", "        total += 3 * r")
DRAFT_EDIT = edit(f"        {STEP}", "        total += 4")
MEANING_NEW = {
    "only a closing tag": f"Try:\n{block(DRAFT)}No.\n</think>\n\n{block(NEW)}",
    "a closing tag in mid-line": f"{DRAFT_EDIT}No.</think>So:\n{EDIT}",
    "a draft that breaks off": f"```python\ndef area(\n</think>\n{block(NEW)}",
    "a draft in bare fences that breaks off": f"```\nx = (\n</think>\n{block(NEW, '')}",
    "a closing tag between sentences": f"{DRAFT_EDIT}No. </think> So:\n{EDIT}",
    "a tag with a vendor's prefix": f"{DRAFT_EDIT}</mm:think>\n{EDIT}",
    "an analysis": f"<analysis>\n{DRAFT_EDIT}</analysis>\n{EDIT}",
    "a list after a diff": f"{DIFF}\nWhy:\n- it is faster\n---\n",
    "a sentence that names another file": f"Unlike b.c:\n{EDIT}",
    "brackets": f"[THINK]{DRAFT_EDIT}[/THINK]{EDIT}",
    "two thoughts": f"<thought>a</thought>\nHm.\n<Thinking>\n{DRAFT_EDIT}</Thinking>\n{EDIT}",
    "a thought after the answer": f"{EDIT}<think>\n{block(DRAFT)}</think>",
    "channels": f"<|channel|>analysis<|message|>{block(DRAFT)}<|channel|>final<|message|>{EDIT}",
    "answer tags": f"<think>x</think><answer>{block(NEW).strip()}</answer>",
    "tags that are mentioned": f"{EDIT}It has no `</think>`, and no </think> either.",
    "an unindented edit": edit(STEP, "total += 3 * r"),
    "an edit that is too deep": edit(f"            {STEP}", "            total += 3 * r"),
    "unindented lines": edit(LOOP, "for r in radii:\n    total += 3 * r"),
    "a first line alone unindented": edit(
        f"for r in radii:\n        {STEP}", "for r in radii:\n        total += 3 * r"
    ),
    "trailing spaces": edit(f"        {STEP}  ", "        total += 3 * r"),
    "an underline in both sides": edit(OLD[10:-1], NEW[10:-1]),
    "a second divider at the end": EDIT.replace(">>>>>>>", "=======\n>>>>>>>"),
    "odd markers": EDIT.replace("=======", "=====").replace(" SEARCH", "search"),
    "an edit in a list": f"1. **EDIT:** `a.py` (the loop)\n{textwrap.indent(EDIT, '   ')}",
    "a name above a fenced edit": f"a.py\n{block(EDIT)}",
    "a name in a fenced edit": block(f"a.py\n{EDIT}"),
    "fences inside an edit": edit(f"        {STEP}", block("        total += 3 * r\n").strip()),
    "the old file first": f"Now:\n{block(OLD)}Better:\n{block(NEW)}",
    "the old file last": f"{block(NEW)}It was:\n{block(OLD)}",
    "long output": block(NEW) + block("it is faster now\n" * 99, "text"),
    "a long example": block("print(area([1]))\n" * 99) + block(NEW),
    "a command before the file": f"FILE: a.py\n{block('make x', 'sh')[:-4]}\n```\n{block(NEW)}",
    "a quotation after an edit": EDIT + block(NEW[NEW.index("def area") :]),
    "tildes": block(NEW, ticks="~~~"),
    "a block in a list": f"1. The file:\n\n{textwrap.indent(block(NEW), '    ')}",
    "a fence after prose": f"Here it is: {block(NEW)}",
    "a fence after code": f"```python\n{NEW.strip()}```\nUse:\n```\narea([])\n```",
    "a stray fence": block(NEW) + "```",
    "a diff": block(DIFF, "diff"),
    "a diff without a fence": f"So:\ndiff --git a/a.py b/a.py\n{DIFF}\nThat is all.",
    "a diff without names": f"EDIT: a.py\n{block(HUNK, 'diff')}",
    "a diff as a file": f"FILE: a.py\n{block(DIFF, '')}",
    "a diff beside its file": block(DIFF, "diff") + block(NEW),
    "a diff beside a quotation": block(DIFF, "diff") + block("total += 3 * r\n"),
    "a patch": f"*** Begin Patch\n*** Update File: a.py\n@@ def area\n{HUNK}*** End Patch",
}
REFUSED = {
    "endless reasoning": (f"<think>\n{block(DRAFT)}", "only reasoning"),
    "endless reasoning after a word": (f"Sure. <think>\n{block(DRAFT)}", "no FILE"),
    "a diff that loses a space": (f"{DIFF}\ndef square(x):\n-    return x * x\n", "no space"),
    "an added file without signs": ("```diff\n--- /dev/null\n+++ c.py\nxy = 1\n```", "no space"),
    "a removal beside an edit": (EDIT + block("-import math\n", "diff"), "differ"),
    "a file in two blocks": (
        f"FILE: a.py\n{block(NEW[: NEW.index('def area')])}{block(NEW[NEW.index('def area') :])}",
        "area was in another",
    ),
    "a helper after its edit": (
        edit("    return total", "    return g(total)") + block("def g(x):\n    return x\n"),
        "g was in another",
    ),
    "a return at the top level": (edit("    return total", "return 1"), "wrongly indented"),
    "an edit inside a file": ("FILE: a.py\n" + block(f"import os\n{EDIT}"), "marks"),
    "a hunk as a file": (f"FILE: a.py\n{block(HUNK)}", "marks"),
    **{
        f"a body of {body!r}": (f"FILE: a.py\n{block(NEW.replace('return x * x', body))}", "left")
        for body in ("...  # unchanged", "# same as before\n    pass")
    },
    "two versions": (f"{block(DRAFT)}Or:\n{block(NEW)}", "2 code blocks"),
    "a second thought": (f"FILE: a.py\n{block(DRAFT)}No:\n{block(NEW)}", "another version"),
    "one function": (block(NEW[NEW.index("def area") :].replace("3", "math.pi")), "lacks math"),
    "a helper alone": (block("def square(x):\n    return x**2\n"), "lacks area"),
    "one statement": (block("total += 3 * r\n"), "only a part"),
    "a file in pieces": (
        block("from math import tau\n") + block("def area(radii):\n    return tau\n"),
        "tau was in another",
    ),
    "an omission": (f"FILE: a.py\n{block('# ... the rest is unchanged' + chr(10))}", "left out"),
    "an omission in an edit": (edit("import math", "import os\n# ... existing code ..."), "left"),
    "prose in an open block": (f"```python\n{NEW}\nThat's all.", "not closed"),
    "a section in an open block": (f"FILE: a.py\n```py\nx\nFILE: c.py\n{block(NEW)}", "not closed"),
    "half a name": (edit("total += math.p", "total += 3"), "0 times"),
    "lines for the top level": (edit("return total", "return g()\n\ndef g():\n    ..."), "unclear"),
    "only SEARCH unindented": (edit(STEP, "        total += 3 * r"), "unclear"),
    "only REPLACE unindented": (edit(f"        {STEP}", "total += 3 * r"), "wrongly indented"),
    "flattened lines": (edit(f"for r in radii:\n{STEP}", "for r in radii:\nx = r"), "unclear"),
    "a draft between dividers": (edit("import math", "import os\n=======\nimport re"), "than one"),
    "a miscopied underline": (edit("Example\n=======\narea([2])", "Use\n=======\nx"), "than one"),
    "an edit without its end": (DRAFT_EDIT.replace(">>>>>>> REPLACE\n", "") + EDIT, "lacked"),
    "another marker": (EDIT + DRAFT_EDIT.replace("SEARCH", "ORIGINAL"), "belongs to no edit"),
    "a diff of other lines": (block(DIFF.replace("radii", "sizes"), "diff"), "0 times"),
    "a diff with no place": (block("@@ -3,0 +4 @@\n+import os\n", "diff"), "no old lines"),
    "a diff against its file": (f"FILE: a.py\n{block(DRAFT)}{block(DIFF, 'diff')}", "differ"),
    "a new file with no FILE": (f"**util.py**\n{block(NEW)}", "FILE: util.py"),
    "bare fences in Markdown": ("FILE: x.md\n```\nRun\n```\nmake\n```\nnow\n```", "unclear"),
}


@pytest.mark.parametrize("reply", MEANING_NEW.values(), ids=MEANING_NEW)
def test_a_reply_with_one_meaning_is_applied(reply):
    assert result(reply) == NEW
    assert result(reply.replace("\n", "\r\n")) == NEW


@pytest.mark.parametrize(("reply", "cause"), REFUSED.values(), ids=REFUSED)
def test_any_other_is_refused_with_its_reason(reply, cause):
    with pytest.raises(UnusableReply, match=cause):
        result(reply)


@pytest.mark.parametrize(
    ("old", "new", "meant"),
    [
        (f"    {STEP}", "    s = r * r\n    total += s", TWO_STEPS),
        (STEP, "s = r * r\ntotal += s", TWO_STEPS),
        (STEP, "s = r * r\n        total += s", TWO_STEPS),
        (STEP, "if r:\n    total += r", GUARDED),
        (STEP, "if r:\n            total += r", GUARDED),
        (STEP[:-10], "s = r * r\ntotal += s", TWO_STEPS.replace("+= s", "+= s  # a disc")),
    ],
)
def test_new_lines_take_the_indentation_of_the_line_that_they_replace(old, new, meant):
    assert result(edit(old, new)) == meant


@pytest.mark.parametrize(
    "extra",
    ['TAG = "</think>"\n', 'P = """\n<think>\n</think>\n"""\n', 'D = """\n```\nx\n```\n"""\n'],
)
def test_tags_and_fences_in_a_program_stay_in_it(extra):
    assert result(f"FILE: a.py\n{block(NEW + extra)}") == NEW + extra
    assert result(edit("import math", f"{extra}import math")) == OLD.replace("imp", f"{extra}imp")


def test_a_part_of_a_c_file_does_not_replace_it():
    whole = "int run(int n) {\n  return n >> 1;\n}\n"
    assert result(block(whole, "c"), "b.c") == whole
    for part in ("int run(int n) {\n  return half(n) + 0;\n}\n", C_OLD[:44].replace("/ 2", ">> 1")):
        with pytest.raises(UnusableReply, match="only a part"):
            result(block(part, "c"), "b.c")


def test_a_block_that_was_asked_for_is_the_file_even_if_it_drops_something():
    assert result("```python\ndef square(x): ...", is_one_block=True) == "def square(x): ...\n"


def test_a_diff_adds_edits_and_deletes_files():
    added = "--- /dev/null\n+++ b/c.py\n@@ -0,0 +1,2 @@\n+x\n+\n"
    deleted = "--- a/b.c\n+++ /dev/null\n@@ -1 +0,0 @@\n-static\n"
    tree, _ = apply_reply(block(added + DIFF + deleted, "diff"), TREE, None)
    assert {path: file.text for path, file in tree.items()} == {"a.py": NEW, "c.py": "x\n\n"}


def test_an_added_file_keeps_its_blank_lines_and_not_the_diffs_remarks():
    added = "--- /dev/null\n+++ b/c.py\n@@ -0,0 +1,3 @@\n+x\n\n+y\n\\ No newline at end of file\n"
    assert result(block(added, "diff"), "c.py") == "x\n\ny\n"


def test_an_edit_that_fits_two_files_goes_only_to_the_one_that_is_meant():
    tree = Tree({name: File(b"x = 1\ny = 1\n") for name in ("a.py", "b.py")})
    first, second = f"EDIT: a.py\n{edit('x = 1', 'x = 2')}", edit("y = 1", "y = 2")
    changed, _ = apply_reply(first + block(second, "python b.py"), tree, None)
    assert (changed["a.py"].text, changed["b.py"].text) == ("x = 2\ny = 1\n", "x = 1\ny = 2\n")
    with pytest.raises(UnusableReply, match=r"for a\.py or b\.py"):
        apply_reply(f"{first}Then, in `b.py`:\n{second}", tree, None)


TEXT = st.lists(st.sampled_from(["a", "b", "  a", "", "-- c", "+ d"]), min_size=1, max_size=12)


@given(TEXT, TEXT)
def test_a_true_diff_gives_the_new_file(old, new):
    old, new = ["top", *old, "end"], ["top", *new, "changed"]
    diff = "\n".join(difflib.unified_diff(old, new, "a/f", "b/f", n=1, lineterm=""))
    before = Tree({"f": File("\n".join(old).encode())})
    assert apply_reply(block(f"{diff}\n", "diff"), before, None)[0]["f"].text == "\n".join(new)


PIECES = {line for reply in MEANING_NEW.values() for line in reply.split("\n")}


@given(st.lists(st.sampled_from(sorted(PIECES))))
def test_any_mix_of_these_lines_is_applied_or_refused(lines):
    with suppress(UnusableReply):
        assert apply_reply("\n".join(lines), TREE, "a.py")[0]["b.c"] == TREE["b.c"]
