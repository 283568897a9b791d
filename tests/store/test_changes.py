"""These tests check the views of parents, changes and steps."""

import pytest

from evaluators.files.tree import File, Tree
from orchestrator.search.changes import (
    CUT_MARK,
    FILE_PATCH_BYTES,
    TOTAL_PATCH_BYTES,
    file_changes,
)
from orchestrator.search.scores import ScoreEstimate
from orchestrator.store.lease import find_run
from orchestrator.store.run.create import copy_run
from orchestrator.store.schema import search as t
from tests.store.histories import tree_of


def files(**texts):
    return Tree({name: File(text.encode()) for name, text in texts.items()})


def counts(before, after):
    return [(each.path, each.added, each.removed) for each in file_changes(before, after)]


def numbered(count, start=0):
    return "".join(f"line é {number}\n" for number in range(start, start + count))


def test_lines_are_counted_as_git_counts_them():
    before = files(edited="-- a\n++ b\n@@ c\n", gone="x\ny\n", moved="a\nb\nc\n", ending="a")
    after = files(edited="++ a\n@@ c\ndiff d\n", new="x", moved="b\nc\na\n", ending="a\n", empty="")
    assert counts(before, after) == [
        ("edited", 2, 2),
        ("empty", 0, 0),
        ("ending", 1, 1),
        ("gone", 0, 2),
        ("moved", 1, 1),
        ("new", 1, 0),
    ]


def test_modes_links_and_binary_files_are_listed():
    before = files(script="a\n", link="a\nb\n")
    after = {"script": File(b"a\n", "executable"), "link": File(b"x", "link"), "bin": File(b"\0")}
    assert counts(before, Tree(after)) == [("bin", None, None), ("link", 1, 2), ("script", 0, 0)]
    assert file_changes(before, Tree(after))[0].patch is None


def test_patches_are_bounded_and_a_short_one_is_not_crowded_out():
    after = files(**{f"big{n}": numbered(3000) for n in range(8)}, small="one line\n")
    *large, small = file_changes(Tree(), after)
    assert small.patch.endswith("+one line\n")
    assert {each.added for each in large} == {3000}
    sizes = [len(each.patch.encode()) for each in large if each.patch]
    assert max(sizes) <= FILE_PATCH_BYTES
    assert TOTAL_PATCH_BYTES * 0.9 < sum(sizes) <= TOTAL_PATCH_BYTES
    assert all(each.patch.endswith(f"\n{CUT_MARK}") for each in large if each.patch)


def test_a_long_file_that_changed_throughout_is_only_counted():
    [change] = file_changes(files(data=numbered(20_000)), files(data=numbered(20_000, 5000)))
    assert (change.added, change.removed, change.patch) == (5000, 5000, None)


def test_a_long_file_whose_lines_only_moved_is_only_counted():
    tours = ("".join(f"{city ^ flip}\n" for city in range(20_000)) for flip in (0, 1))
    [change] = file_changes(*(files(tour=tour) for tour in tours))
    assert (change.added, change.removed, change.patch) == (9999, 9999, None)


def test_files_share_the_limit_on_work_and_the_cheapest_go_first():
    before = files(**dict.fromkeys("abc", numbered(2000)), z="1\n")
    after = files(**dict.fromkeys("abc", numbered(2000, 2000)), z="2\n")
    assert [each.path for each in file_changes(before, after) if each.patch] == ["a", "b", "z"]


@pytest.mark.parametrize("sign", [1, -1])
def test_views_follow_a_merge_and_a_fork(recorder, database, rows, sign):
    recorder.plan("a", "b", "c")
    recorder.trial(1, 5, tree_of("a\n"))
    recorder.trial(1, 6, tree_of("a\nmore\n"))
    recorder.trial(2, 3, tree_of("b\n"))
    recorder.trial(3, 4)
    before_merge = recorder.seq
    with recorder.step() as tx:
        tx.add_offer(tree_of("a\nmore\nb\n"), onto=2, gain=3)
        for candidate, score in {0: 10, 1: None, 2: 16, 5: 19}.items():
            tx.set_estimate(candidate, ScoreEstimate(score and sign * score))
        tx.set_best(tx.candidate(5))
        cheat = t.candidates.update().where(t.candidates.c.id == 4)
        tx.connection.execute(cheat.values(disqualified_seq=tx.seq))
    with database.writing() as connection:
        copy_run(connection, database.content, find_run(connection, "r"), before_merge, "f", None)

    merge = "FROM {} WHERE run = 'r' AND candidate = 5"
    assert rows(f"SELECT position, parent {merge.format('v_parents')} ORDER BY 1") == [
        (1, 2),
        (2, 3),
    ]
    [(added, removed, patch)] = rows(f"SELECT added, removed, patch {merge.format('v_changes')}")
    assert (added, removed, patch.splitlines()[-3:]) == (1, 0, [" a", " more", "+b"])
    steps = "SELECT step, candidate, origin, direction, gain FROM v_steps WHERE run = 'r'"
    assert rows(f"{steps} ORDER BY 1") == [
        (0, 0, "seed", None, None),
        (1, 1, "worker", "a", None),
        (2, 2, "worker", "a", 6),
        (3, 5, "merge", "b", 3),
    ]
    assert rows("SELECT max(candidate) FROM v_changes WHERE run = 'f'") == [(4,)]
    assert rows("SELECT run, trial FROM v_trials WHERE disqualified") == [("r", 4)]
