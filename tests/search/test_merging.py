import pytest

from evaluators.files.tree import File, Tree
from orchestrator.search.merges import Conflict, base_of, merged, unmerged_chains


def tree(**files):
    return Tree({name: f if isinstance(f, File) else File(f) for name, f in files.items()})


def test_edits_additions_deletions_and_run_bits_carry_over():
    base = tree(a=b"1\r\n2\r\n3\r\n4", gone=b"x", tool=b"one\ntwo\n")
    ours = tree(a=b"one\r\n2\r\n3\r\n4", gone=b"x", tool=b"1\ntwo\n", mine=b"\0")
    theirs = tree(a=b"1\r\n2\r\n3\r\nfour", tool=File(b"one\ntwo\n", "executable"), new=b"\xff")
    assert merged(base, ours, theirs) == tree(
        a=b"one\r\n2\r\n3\r\nfour", tool=File(b"1\ntwo\n", "executable"), mine=b"\0", new=b"\xff"
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "both"),
    [
        ("Xbcde", "abcdY", "XbcdY"),
        ("Xabcde", "abcdeY", "XabcdeY"),
        ("bcde", "abde", "bde"),
        ("XbcdY", "XbZde", "XbZdY"),  # an edit that both made counts once
        ("aXbcde", "abYcde", "aXbYcde"),
    ],
)
def test_edits_with_a_line_between_them_merge(ours, theirs, both):
    def lines(letters):
        return tree(a="".join(f"{letter}\n" for letter in letters).encode())

    assert merged(lines("abcde"), lines(ours), lines(theirs)) == lines(both)
    assert merged(lines("abcde"), lines(theirs), lines(ours)) == lines(both)


@pytest.mark.parametrize(
    "versions",
    [
        (b"1\n2\n", b"3\n2\n", b"1\n4\n"),
        (b"1\n2\n", b"1\n3\n2\n", b"1\n4\n2\n"),
        (b"1\n2\n3\n4\n5\n", b"1\n5\n", b"1\n2\n6\n4\n5\n"),
        (b"1\n", b"2\n", b"3\n"),
        (None, b"2\n", b"3\n"),
        (b"1\n", None, b"3\n"),
        (b"1\n", b"2\n", None),
        (b"1\n\0\n2\n", b"3\n\0\n2\n", b"1\n\0\n4\n"),
        (b"1\n", b"2\n", File(b"1\n", "link")),
    ],
)
def test_conflicts(versions):
    with pytest.raises(Conflict):
        merged(*(tree(a=each) if each else tree() for each in versions))


def test_a_chain_of_gains_is_lost_from_where_it_left_the_best():
    gains = {1: 0, 2: 1, 3: 2, 4: 0, 6: 5}  # 5 was a direction's first step, and no gain
    lost = {gain: parent for gain, parent in gains.items() if gain != 1}
    assert unmerged_chains(lost) == {3: 1, 4: 0, 6: 5}
    assert base_of(lost, 2) == 1  # a lane may go on after the Advisor has named its gain
