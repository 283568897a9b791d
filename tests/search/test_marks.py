"""`sla-tune:` marks are read in any language, and new values are written in their place."""

import pytest

from evaluators.files.tree import File, Tree
from evaluators.task import Task
from orchestrator.search.tuning.marks import MOST_MARKS, NumberRange, find_marks


def marks_in(files, settings=""):
    seed = {p: File(t if isinstance(t, bytes) else t.encode()) for p, t in files.items()}
    spec = f"name: t\ndescription: d\ndirection: maximize\n{settings}\n"
    others = {"task.yaml": File(spec.encode()), "private/judge.py": File(b"")}
    task = Task.from_files(Tree(others | {f"seed/{path}": file for path, file in seed.items()}))
    return find_marks(task, task.seed)


@pytest.mark.parametrize(
    ("before", "literal", "after", "value", "written"),
    [
        ("BLOCK = ", "16", "      # sla-tune: 1..256", 64, "64"),
        ("double r = ", "0.5", "; // sla-tune: 0.001..1.0 log", 0.002, "0.002"),
        ("MODE = ", '"fast"', '   # sla-tune: "fast" | "exact"', '"exact"', '"exact"'),
        ("x = ", "-3", " #sla-tune:-10..-1", -7, "-7"),
        ("return ", "-0.5", "  # sla-tune: -1..1", 0.25, "0.25"),
        ("y = a - ", "3", "  # sla-tune: 1..9", 4, "4"),
        ("y = a-", "3", "; // sla-tune: -9..9", -4, " -4"),
        ("#define MASK ", "0xFF", "u /* sla-tune: 0x0F..0xFFFF */", 2748, "0xABC"),
        ("m = ", "0x1f", " # sla-tune: 1..255", 171, "0xab"),
        ("m = ", "0b101", " # sla-tune: 1..15", 6, "0b110"),
        ("float k = ", "1.5", "f; // sla-tune: 1.0f..4.0f", 2.0, "2.0"),
        ("let k = ", "2", "f32; // sla-tune: 1..4", 2.5, "2.5"),
        ("const N: usize = ", "1_024", "_usize; // sla-tune: 16..65_536 log", 99, "99"),
        ("long n = ", "1'000", "UL; // sla-tune: 8 | 1'000 | 32", "32", "32"),
        ("for i in 0..", "16", " { // sla-tune: 1..64", 7, "7"),
        ("const M: &'static str = ", '"a"', '; // sla-tune: "a" | "b|c"', '"b|c"', '"b|c"'),
        ("lr: ", "1e-3", "  # sla-tune: 1e-6..1e-1 log", 1e-05, "1.0e-05"),
        ("n = ", "1000", "  # sla-tune: 1e2..1e6 log", 300, "300"),
        ("w = ", "1", "  # sla-tune: 0.0..2.0", 0.5, "0.5"),
        ("real(8) :: h = ", "1.0d-3", " ! sla-tune: 1d-5..1d0 log", 0.02, "0.02d0"),
        ("local n = ", "4", " -- sla-tune: 1..8", 5, "5"),
        ("(def depth ", "4", ") ;; sla-tune: 1..8", 5, "5"),
        ("tol = ", ".5", "; % sla-tune: .1...9", 0.3, "0.3"),
        ("let n = ", "4", " (* sla-tune: 2 | 4 *)", "2", "2"),
        ('<pool size="', "4", '"/> <!-- sla-tune: 1..8 -->', 5, "5"),
        ("Const N = ", "4", " ' sla-tune: 1..8", 5, "5"),
        ("mov r0, #", "16", " @ sla-tune: 1..32", 5, "5"),
        ("half = n // ", "2", "  # sla-tune: 1..8", 5, "5"),
        ("n = ", "16", "  # was 8  # sla-tune: 1..32  # noqa", 5, "5"),
        ("n = n0 // ", "16", "  # don't go past 30, sla-tune: 1..30", 5, "5"),
        ("f(", "16", " /* 4 rows */, x2); // in 2 parts; sla-tune: 1..32", 5, "5"),
        ('url("http://a#b", ', "16", ")  # sla-tune: 1..32\r", 5, "5"),
        ("fast = ", "True", "  # sla-tune: True | False", "False", "False"),
        ("kind[0] = ", "np.float32", "  # sla-tune: np.float32 | np.half", "np.half", "np.half"),
        ("CFLAGS = -g ", "-O2", " # sla-tune: -O2 | -O3", "-O3", "-O3"),
        ("m = '", "fast", "'  # sla-tune: fast | exact", "exact", "exact"),
        ("# define N ", "16", " // sla-tune: 1..32", 5, "5"),
        ("n = m % ", "16", "  # 4 rows -- sla-tune: 1..32", 5, "5"),
        ("n = m // ", "16", "#sla-tune: 1..32", 5, "5"),
        ("größe = ", "500", "  # sla-tune: 1..100", 5, "5"),
    ],
)
def test_only_the_literal_changes(before, literal, after, value, written):
    found = marks_in({"f": f"first = 1\n{before}{literal}{after}\nlast = 2"})
    assert not found.problems
    [mark] = found.marks
    assert value in mark.values
    assert found.with_setting(found.setting).digest == found.tree.digest
    tuned = found.with_setting({mark.name: value})["f"].text
    assert tuned == f"first = 1\n{before}{written}{after}\nlast = 2"
    assert marks_in({"f": tuned}).marks[0].value == value


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("# sla-tune: 1..5", "no literal"),
        ("x = y2  # sla-tune: 1..5", "no literal"),
        ('x[0] = "a"  # sla-tune: 1..5', "needs a number"),
        ("x = 1  # sla-tune 1..5", "colon"),
        ("x = 1  # sla-tune:", "expected"),
        ("x = 1  # sla-tune: 1-5", "expected"),
        ("x = 1  # sla-tune: 1..5 lgo", "expected"),
        ("x = 1  # sla-tune: 1 | 2 |", "expected"),
        ("x = 1  # sla-tune: 1..inf", "expected"),
        ("x = 1  # sla-tune: 1..64k", "suffix"),
        ("x = 1  # sla-tune: 5..1", "low end"),
        ("x = 1  # sla-tune: 5..5", "low end"),
        ("x = 1  # sla-tune: 0..5 log", "above zero"),
        ("x = 1  # sla-tune: 1..1e999", "too large"),
        ("x = 1  # sla-tune: 0..0xFFFFFFFFFFFFFFFF", "2^53"),
        ("x = 1  # sla-tune: 1 | 1", "one choice"),
        (f"x = {'(' * 5000}1  # sla-tune: 1..5", "characters"),
    ],
)
def test_a_malformed_mark_is_reported_and_spoils_no_other(line, cause):
    found = marks_in({"f": f"{line}\ngood = 1  # sla-tune: 1..5\n"})
    assert [mark.name for mark in found.marks] == ["f: good = ?"]
    [problem] = found.problems
    assert problem.startswith("f: ")
    assert cause in problem


def test_strings_binary_files_and_protected_files_hold_no_marks():
    mark = "x = 1  # sla-tune: 1..5"
    files = {"a.py": f'HELP = 2, "{mark}"', "b.py": f"\0{mark}", "bench": mark}
    found = marks_in(files, "editable: ['*.py']")
    assert (found.marks, found.problems) == ([], [])


def test_a_mark_outside_the_evolve_blocks_is_not_tuned():
    text = (
        "a = 1 # sla-tune: 1..5\n# EVOLVE-BLOCK-START\nb = 1 # sla-tune: 1..5\n# EVOLVE-BLOCK-END"
    )
    found = marks_in({"f": text}, "evolve_blocks: true")
    assert [mark.name for mark in found.marks] == ["f: b = ?"]
    assert "outside" in found.problems[0]


def test_like_lines_are_tuned_apart_up_to_a_limit_and_other_bytes_are_kept():
    line = b"x\xe9 = %d  # sla-tune: 0..99\n"
    found = marks_in({"f": line % 1 * 40})
    assert len(found.marks) == MOST_MARKS
    assert f"first {MOST_MARKS}" in found.problems[0]
    tuned = found.with_setting({mark.name: mark.line for mark in found.marks})["f"].content
    assert tuned == b"".join(line % (n if n < MOST_MARKS else 1) for n in range(40))
    assert marks_in({"f": tuned}).template == found.template


@pytest.mark.parametrize(
    ("values", "value", "rounded"),
    [
        (NumberRange(0.0, 1.0, False), 0.123456, 0.123),
        (NumberRange(0.9999, 0.99999, False), 0.99991234567, 0.99991235),
        (NumberRange(1e-9, 1.0, True), 1.23456e-7, 1.235e-7),
        (NumberRange(0.00001, 1.0, False), 0.00002, 0.00001),
    ],
)
def test_floats_are_rounded_within_their_range(values, value, rounded):
    assert values.rounded(value) == rounded
