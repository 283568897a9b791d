"""A merge unites the lists of finds that a task names."""

import json

import pytest

from evaluators.files.tree import File, Tree
from evaluators.task_spec import RecordList
from orchestrator.search.merges import Conflict
from orchestrator.search.records import merged_with_records, united

LISTS = [RecordList(file="finds.json", field="finds", key="id", accepted="right")]


def tree(finds, **others):
    records = [{"id": key, "value": value} for key, value in finds.items()]
    files = {"finds.json": json.dumps({"version": 1, "finds": records}), **others}
    return Tree({path: File(text.encode()) for path, text in files.items()})


def finds(tree):
    document = json.loads(tree["finds.json"].content)
    assert document["version"] == 1
    return [(each["id"], each["value"]) for each in document["finds"]]


def test_each_key_is_kept_once_with_the_side_that_changed_it():
    base = tree({"a": 0, "b": 0, "c": 0})
    ours, theirs = tree({"a": 1, "b": 0, "c": 0, "d": 1}), tree({"a": 0, "b": 2, "d": 2, "e": 2})
    expected = [("a", 1), ("b", 2), ("c", 0), ("d", 1), ("e", 2)]
    assert finds(united(base, ours, theirs, LISTS)) == expected


def test_a_record_that_the_judge_accepted_wins_over_one_that_it_rejected():
    base = tree({"c": 1})
    ours, theirs = tree({"a": 1, "b": 1, "c": 1, "d": 1}), tree({"a": 2, "b": 2, "c": 2, "d": 2})
    metrics = {"right": ["b", "c", "d"]}, {"right": ["a", "d", "absent"]}
    expected = [("a", 2), ("b", 1), ("c", 1), ("d", 1)]
    assert finds(merged_with_records(base, ours, theirs, LISTS, metrics)) == expected
    assert finds(united(base, ours, theirs, LISTS, ({"right": 3}, {})))[0] == ("a", 1)


def test_a_conflict_in_another_file_holds_back_no_find():
    base, ours = tree({}, solver="0"), tree({"a": 1}, solver="1")
    result = merged_with_records(base, ours, tree({"b": 2}, solver="2", helper="2"), LISTS)
    assert finds(result) == [("a", 1), ("b", 2)]
    assert (result["solver"].text, result["helper"].text) == ("1", "2")
    with pytest.raises(Conflict):
        merged_with_records(base, ours, tree({"a": 1}, solver="2"), LISTS)


@pytest.mark.parametrize("text", ["", "[]", '{"finds": 3}', pytest.param("[" * 100_000, id="deep")])
def test_a_file_without_the_list_has_no_finds(text):
    broken, good = Tree({"finds.json": File(text.encode())}), tree({"a": 1})
    assert united(broken, good, broken, LISTS).digest == good.digest
    assert finds(united(Tree(), broken, good, LISTS)) == [("a", 1)]
