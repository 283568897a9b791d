"""These functions merge candidates whose answer is a list of finds, by uniting the lists."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from evaluators.files.tree import File, Tree
from evaluators.task_spec import RecordList
from orchestrator.search.merges import Conflict, merged


def united(base: Tree, ours: Tree, theirs: Tree, lists: Sequence[RecordList]) -> Tree:
    """Return `ours` with the records of `theirs` added to each list, and nothing else changed."""
    files = dict(ours)
    for each in lists:
        old, own, other = (_records(tree.get(each.file), each) for tree in (base, files, theirs))
        # Where both have a record, theirs wins only if it alone was changed.
        taken = {key: other[key] for key in other if own.get(key) in (None, old.get(key))}
        if own | taken != own:
            document = _document(files.get(each.file), each) or _document(theirs[each.file], each)
            document[each.field] = list((own | taken).values())
            files[each.file] = File(f"{json.dumps(document, separators=(',', ':'))}\n".encode())
    return Tree(files)


def merged_with_records(base: Tree, ours: Tree, theirs: Tree, lists: Sequence[RecordList]) -> Tree:
    """Merge as `merged` does, but unite the lists.

    No other file holds back a find: one that conflicts then stays as it is in `ours`.
    """
    result = united(base, ours, theirs, lists)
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
