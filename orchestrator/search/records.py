"""These functions merge candidates whose answer is a list of finds, by uniting the lists."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from evaluators.files.tree import File, Tree
from evaluators.task_spec import RecordList
from orchestrator.search.merges import Conflict, merged

MetricsOfSides = tuple[Mapping[str, Any], Mapping[str, Any]]  # the judge's, for ours and theirs


def united(
    base: Tree,
    ours: Tree,
    theirs: Tree,
    lists: Sequence[RecordList],
    metrics: MetricsOfSides = ({}, {}),
) -> Tree:
    """Return `ours` with the records of `theirs` added to each list, and nothing else changed."""
    files = dict(ours)
    for each in lists:
        old, own, other = (_records(tree.get(each.file), each) for tree in (base, files, theirs))
        own_right, other_right = (_accepted_keys(side, each) for side in metrics)
        # Where both have a record, theirs wins if it alone was accepted, or else alone changed.
        changed = {key for key in other if own.get(key) in (None, old.get(key))}
        winning = (changed | (other_right - own_right)) - (own_right - other_right)
        taken = {key: record for key, record in other.items() if key in winning}
        if own | taken != own:
            document = _document(files.get(each.file), each) or _document(theirs[each.file], each)
            document[each.field] = list((own | taken).values())
            files[each.file] = File(f"{json.dumps(document, separators=(',', ':'))}\n".encode())
    return Tree(files)


def merged_with_records(
    base: Tree,
    ours: Tree,
    theirs: Tree,
    lists: Sequence[RecordList],
    metrics: MetricsOfSides = ({}, {}),
) -> Tree:
    """Merge as `merged` does, but unite the lists.

    No other file holds back a find: one that conflicts then stays as it is in `ours`.
    """
    result = united(base, ours, theirs, lists, metrics)
    others = set(theirs.changes_from(base)) - {each.file for each in lists}

    def apply(paths: set[str], onto: Tree) -> Tree:
        before, after = (Tree({p: tree[p] for p in paths if p in tree}) for tree in (base, theirs))
        return merged(before, onto, after)

    if result.digest == ours.digest:
        return apply(others, ours)
    for path in sorted(others):
        with suppress(Conflict):
            result = apply({path}, result)
    return result


def _accepted_keys(metrics: Mapping[str, Any], where: RecordList) -> set[str]:
    listed = metrics.get(where.accepted) if where.accepted else None
    keys = listed if isinstance(listed, list) else []
    return {json.dumps(key, sort_keys=True) for key in keys}


def _document(file: File | None, where: RecordList) -> dict[str, Any]:
    """Return the file's JSON object, or an empty one if it has no such list."""
    with suppress(ValueError, RecursionError):
        document = json.loads(file.content) if file else None
        if isinstance(document, dict) and isinstance(document.get(where.field), list):
            return document
    return {}


def _records(file: File | None, where: RecordList) -> dict[str, Any]:
    """Return the list's records by their keys. One without a key is known by all of itself."""
    records = {}
    for record in _document(file, where).get(where.field, ()):
        key = record.get(where.key, record) if isinstance(record, dict) else record
        records[json.dumps(key, sort_keys=True)] = record
    return records
