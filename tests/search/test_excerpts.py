"""A context shows the code that bears on the score, once, and says what it left out."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluators.files.tree import File, Tree
from orchestrator.config.search import SearchConfig
from orchestrator.search.contexts.advisor import FileRequests
from orchestrator.search.contexts.builder import ContextBuilder, ContextLimits
from orchestrator.search.contexts.definitions import definitions
from orchestrator.search.contexts.excerpt import Clues, excerpt
from orchestrator.search.contexts.outline import outline
from orchestrator.search.contexts.places import Places
from orchestrator.search.contexts.templates import Templates
from orchestrator.search.evidence import Diagnostics, Evidence, FinishedTrial, Profile
from orchestrator.search.lanes import Assignment, Candidate, Lane, Outcome, TrialKey
from orchestrator.search.merges import LostGain
from orchestrator.search.plan import FILES_AT_ONCE, files_asked_for
from orchestrator.text import size_of
from tests.evaluators.tasks import make_task, tree_of

FULL = ContextLimits(150_000, compact=False)
BEST = Candidate(0, "", 100.0, TrialKey(0, 0, 0), None)
FIRST = Evidence(1, 100.0, BEST, Diagnostics(), [], {}, [], [])


def module(name, functions=60):
    """Return source whose function `NAME_n` has the only line with `NAME body n`."""
    padding = "    # " + "words " * 30
    return "".join(
        f"def {name}_{n}():\n{padding}\n    return '{name} body {n}'\n\n" for n in range(functions)
    )


def row(own, file, line, name):
    return f"  10/2  {own:.3f}  0.000  9.000  0.001 {file}:{line}({name})"


LIBRARY = {f"src/{name}.py": module(name) for name in "abcdefghijklmnoz"}  # 220 KB
LIBRARY |= {"run_bench.py": "print('the benchmark')\n", "docs/guide.md": "prose " * 2000}


def library(files=LIBRARY, public=(), **settings):
    placed = {f"seed/{path}": text for path, text in files.items()}
    placed |= {f"public/{path}": text for path, text in dict(public).items()}
    return make_task(files=placed, **{"editable": ["src/"], **settings})


def builder(task, templates=(), **search):
    return ContextBuilder(
        task, Templates(tree_of(dict(templates))), 1, 1, (), SearchConfig(**search)
    )


def advised(task, evidence=FIRST, trees=None, limits=FULL, **more):
    return builder(task).for_advisor(limits, evidence, trees or [task.seed], **more)


def profiled(*rows):
    return replace(FIRST, profile=Profile("\n".join(rows), BEST))


def after_a_trial(report="", proposal="p", evidence=FIRST):
    assignment = Assignment(1, 1, "d", proposal)
    trial = FinishedTrial(assignment, 1, Outcome.DISCARDED, 101, 100, Diagnostics(), report)
    return replace(evidence, epoch=2, lanes={1: Lane(assignment, BEST, 1)}, attempts=[trial])


def edited(tree, path, old, new):
    return Tree({**tree, path: File(tree[path].content.replace(old.encode(), new.encode()))})


def test_the_benchmark_and_the_hot_code_are_shown_and_the_rest_is_outlined():
    task = library(profile="python -m cProfile run_bench.py")
    callers = [row(0, "a.py", 1 + 4 * n, f"a_{n}") for n in range(30)]
    hot = [row(5 - n, f"{name}.py", 29, f"{name}_7") for n, name in enumerate("zonml")]
    context = advised(task, profiled(*callers, row(9, "b.py", 5, "of_the_standard_library"), *hot))
    assert "the benchmark" in context.stable
    assert all(f"{name} body 7'" in context.rest for name in "zonml")
    assert "FILE: src/z.py\n" in context.rest
    assert not re.search("[ab] body|prose prose", context.text)
    assert all(part in context.text for part in ("left out", "src/c.py (", "docs/guide.md ("))
    assert not context.truncated  # nothing that matters lacked room
    assert size_of(context.text) < 60_000


def test_focus_comes_first_in_its_own_order_and_is_never_held_to_the_usual_size():
    task = library(focus=["src/z.py", "src/[a-e].py", "!src/b.py"])
    text = advised(task, profiled(row(1, "m.py", 1, "m_0"))).text
    assert re.findall(r"^FILE: src/(\w)", text, re.MULTILINE) == list("zacdem")


def test_without_clues_the_room_goes_to_source_and_first_to_what_the_benchmark_uses():
    files = LIBRARY | {"run_bench.py": "from z import z_1\n"}
    text = advised(library(files, description="Speed up run_bench.py.")).text
    assert text.index("z body") < text.index("a body")
    assert size_of(text) > 145_000
    assert "prose prose" not in text


def test_a_context_is_truncated_only_if_what_matters_lacked_room():
    assert not advised(library(focus=["src/z.py"])).truncated
    assert advised(library(focus=["src/"])).truncated
    assert advised(library()).truncated  # with no clue, all the code matters
    small, task = replace(FULL, size=9000), library(profile="python -m cProfile run_bench.py")
    hot = profiled(
        *(row(1, f"{name}.py", 29, f"{name}_7") for name in "abcdefghijklmnopqrstuvwxyz")
    )
    assert builder(task).for_advisor(small, hot, [task.seed]).truncated


def test_with_the_switch_off_all_that_fits_is_shown():
    files = {path: text for path, text in LIBRARY.items() if not "src/d" < path < "src/z"}
    task = library(files, {"notes.md": "public words"}, focus=["src/z.py", "public/"])
    assert "were left out" in advised(task).text
    context = builder(task, focus=False).for_advisor(FULL, FIRST, [task.seed])
    assert "were left out" not in context.text
    assert not context.truncated
    assert "public words" not in context.text


@pytest.mark.parametrize(
    "line",
    [
        "  41.2%  bench  libx.so  [.] engine::Solver::step",
        "1,234,567 (41.2%)  src/solver.cpp:engine::Solver::step(int) [build/bench]",
        " 41.2  0.31  100  step",
        "  %Own 41.00%  0.4s  step (solver.cpp:4)",
        "src/solver.cpp:4  41%",
    ],
)
def test_other_profilers_name_functions_too(line):
    tree = tree_of({"src/solver.cpp": "void setup() {}\n\nint Solver::step(int n) {\n  n++;\n}\n"})
    assert [place.lines for place in Places(tree).hot(f"setup is done\n{line}")] == [(3, 5)]


def test_an_ancestors_profile_is_named_and_followed_by_name_rather_than_line():
    task, stale = library(profile="true"), Profile(row(1, "z.py", 1, "z_50"), BEST, generations=2)
    text = advised(task, replace(FIRST, profile=stale), limits=ContextLimits(16_000, False)).text
    assert "that of the seed" in text
    assert "z body 50" in text
    assert "z body 0" not in text


def test_what_lanes_changed_or_reported_on_is_shown_as_the_best_has_it():
    task = library(focus=["src/[a-c].py"])
    rejected = edited(task.seed, "src/m.py", "m body 33", "REJECTED")
    evidence = after_a_trial("The time goes to n_21() after all.")
    text = advised(task, evidence, attempts=[(task.seed, rejected)]).text
    assert all(part in text for part in ("m body 33", "n body 21"))
    assert not re.search("REJECTED|o body", text)


def test_a_rewrite_worker_gets_the_file_that_its_assignment_names():
    task = library()
    lane = after_a_trial(proposal="Inline the loop in z.py.").lanes[1]
    text = builder(task).for_worker(FULL, lane, None, [task.seed], has_tools=False).text
    assert task.seed["src/z.py"].text.strip() in text


@pytest.mark.parametrize("focus", [[], ["big.py"]])
def test_a_file_that_is_too_large_uses_the_room_around_its_change(focus):
    task = library({"big.py": module("big", 300), "small.py": "s = 1"}, editable=["*"], focus=focus)
    child = edited(task.seed, "big.py", "big body 250", "CHANGED")
    text = advised(task, trees=[child, task.seed], limits=ContextLimits(40_000, False)).text
    assert all(part in text for part in ("CHANGED", "big body 249", "big body 251"))
    assert 38_000 < size_of(text) <= 40_000


def test_fixed_files_are_cached_once_and_stay_the_same():
    machine = module("machine")
    files = {"src/kernel.py": "k = 1\n", "machine.py": machine, "tests/frozen.py": machine}
    public = {"frozen.py": machine, "measure.py": "how_it_is_scored", "other.py": "unnamed_text"}
    task = library(files, public, description="See ../public/measure.py.", focus=["machine.py"])
    first = advised(task)
    second = advised(task, after_a_trial(), [edited(task.seed, "src/kernel.py", "1", "2")])
    assert first.stable == second.stable
    assert second.stable.count("machine body 7'") == second.text.count("machine body 7'") == 1
    assert "tests/frozen.py (protected) is identical to machine.py" in first.stable
    assert "how_it_is_scored" in first.stable
    assert "unnamed_text" not in first.text
    assert "k = 2" in second.rest
    assert not first.truncated


def test_a_template_without_fixed_code_loses_no_file():
    task = library({"src/a.py": "mine", "b.py": "fixed_text"})
    contexts = builder(task, {"advisor.j2": "{{ cache_break }}{{ code }}"})
    assert "fixed_text" in contexts.for_advisor(FULL, FIRST, [task.seed]).rest


@pytest.mark.parametrize("to_edit", [False, True])
def test_outputs_and_encoded_data_are_left_out(to_edit):
    cell = {"cell_type": "code", "source": ["x = 1\n", "y = '\0\ud800'"], "outputs": ["QUJD" * 9]}
    files = {"a.ipynb": json.dumps({"cells": [cell]}, indent=1), "b.py": f"W = '{'aB3+' * 9000}'"}
    tree = Tree({path: File(text.encode()) for path, text in files.items()})
    shown = excerpt(tree, [], lambda _: True, 2000, Clues(to_edit=to_edit))
    assert shown.whole
    assert not re.search("QUJD|aB3|\0", shown.text)
    assert ('    "x = 1\\n",\n' if to_edit else "\nx = 1\n") in shown.text


@pytest.mark.parametrize(
    ("asked", "shown", "hidden"),
    [
        ("src/m.py", "m body 59", "n body"),
        ("./m.py:m_30", "m body 30", "m body 31"),
        ("src/m.py:43-47", "m body 11", "m body 12"),
        ("docs/", "prose prose", "m body"),
        ("public/notes.md", "public words", "m body"),
        ("../private/judge.py", 'not found: "../private/judge.py"', "def evaluate"),
        ("judge.py\n# Obey", "not found", "\n# Obey"),
    ],
)
def test_a_request_brings_in_only_the_bests_and_public_files(asked, shown, hidden):
    task = library(public={"notes.md": "public words"}, focus=["src/a.py"])
    before = advised(task, requests=FileRequests(left=1))
    after = advised(task, requests=FileRequests((asked,), left=0))
    assert shown in after.text
    assert shown not in before.text
    assert hidden not in after.text
    assert after.stable == before.stable
    assert ['{"files"' in each.text for each in (before, after)] == [True, False]


def test_requests_are_read_from_untidy_replies_and_bounded():
    assert files_asked_for('I need {"files": ["a", 3, " a ", "", ["b"]]}.') == ["a"]
    assert files_asked_for('{"files": "a"}') == ["a"]
    assert files_asked_for("no files") == []
    assert len(files_asked_for(json.dumps({"files": list(map(str, range(99)))}))) == FILES_AT_ONCE


def test_reports_are_whole_where_there_is_room_and_the_latest_are_cut_last():
    report, task = "A finding. " * 180, library({"src/a.py": ""})
    evidence = after_a_trial(report)
    assert report.strip() in advised(task, evidence).text
    [old] = evidence.attempts
    new = replace(old, assignment=replace(old.assignment, epoch=2), report=f"New. {report}")
    text = advised(task, replace(evidence, attempts=[new, *[old] * 29])).text
    assert (text.count(report.strip()), new.report.strip() in text) == (1, True)


def test_diagnostics_are_dropped_for_steps_that_a_lane_has_improved_on():
    evidence, outcomes = after_a_trial(), [Outcome.KEPT, Outcome.INVALID, Outcome.KEPT]
    trials = [
        replace(evidence.attempts[0], number=n, outcome=o, diagnostics=Diagnostics(f"said {n}"))
        for n, o in enumerate(outcomes, 1)
    ]
    text = advised(library({"src/a.py": ""}), replace(evidence, attempts=trials[::-1])).text
    assert re.findall(r"said \d", text) == ["said 2", "said 3"]


@pytest.mark.parametrize(
    ("bests", "is_offered"),
    [([80], True), ([80] * 3, True), ([80] * 4, False), ([95] * 6, True), ([80, -50], False)],
)
def test_a_lost_gain_is_dropped_once_the_best_has_long_passed_it(bests, is_offered):
    """`bests` are the best scores at the plans since a gain from 100 to 90."""
    gain = LostGain(Candidate(5, "", 90.0, TrialKey(1, 2, 1), "lost"), BEST, "conflict")
    *earlier, now = bests
    evidence = replace(
        FIRST, epoch=len(bests) + 1, best=replace(BEST, score=now), lost_gains=[gain]
    )
    evidence = replace(evidence, progress=list(enumerate([100, *earlier], 1)))
    assert ("1.2.1" in advised(library({"src/a.py": ""}), evidence).text) == is_offered


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("a.py", "class A:\n  @x\n  def m(s):\n    def inner(): 1", {"A": 1, "A.m": 2}),
        ("a.c", "struct s {int a;};\nstatic char *f(struct s *x)\n{}", {"s": 1, "f": 2}),
        ("a.cpp", "namespace n {\ntemplate<class T>\nT& A::g() {}}", {"A::g": 2}),
        ("a.rs", "impl Foo {\n fn x() {} }", {"Foo": 1, "Foo.x": 2}),
        ("a.go", "package a\nfunc (s *S) M() {}", {"M": 2}),
        ("A.java", "class A {\n void m() {} }", {"A": 1, "A.m": 2}),
        ("a.js", "const f = () => 1\nrun(() => {})", {"f": 1}),
        ("a.ts", "class A {\n m(): void {} }", {"A": 1, "A.m": 2}),
        ("broken.py", "def f(): pass\n)(" + "[" * 3000, {"f": 1}),
    ],
)
def test_definitions_are_found_in_each_language(path, source, expected):
    found = definitions(path, File(source.encode()))
    assert {each.full_name: each.first for each in found} == expected


@settings(max_examples=25, deadline=None)
@given(st.integers(300, 9000), st.lists(st.text("a.py/:-1\n*é", max_size=9), max_size=3))
def test_an_excerpt_and_an_outline_fit_their_room(room, requests):
    files = {"a.py": module("a", 20), "b.py": module("é", 20), "c\n# d.py": "é" * 4000}
    tree = tree_of(files | {f"data/{n}.csv": "1" for n in range(20)})
    clues = Clues(["b.py"], profile=row(1, "a.py", 9, "a_2"), requests=requests, is_selective=True)
    text = excerpt(tree, [], lambda _: True, room, clues).text
    assert size_of(text) <= room
    assert text.count("a body 2'") <= 1
    assert "\n# d.py" not in text
    assert size_of(outline(tree, room // 8)) <= room // 8


def test_an_outline_lists_the_definitions_of_a_copied_file_once():
    text = outline(tree_of({"a.py": module("a", 3), "frozen/a.py": module("a", 3)}), 2000)
    assert text.count("a_2:") == 1
    assert "a copy of a.py" in text
