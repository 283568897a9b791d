"""Makes a workspace a git repository, whose one commit holds its starting files.

The repository is built in memory, so the machine needs no git and none runs outside a sandbox.
"""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

from evaluators.files.snapshot import write_tree
from evaluators.files.tree import GIT_MODES, File, Tree

_AUTHOR = "Worker <worker@sla.invalid>"
_CONFIG = b"""\
[core]
repositoryformatversion = 0
filemode = true
[user]
name = Worker
email = worker@sla.invalid
"""
# The commit holds the files byte for byte, whatever their own .gitattributes would convert.
_ATTRIBUTES = b"* -text -filter -ident -working-tree-encoding\n"


def add_repository(workspace: Path, tree: Tree, ignored: Iterable[str]) -> None:
    """Write a `.git` that has `tree` as its only commit, and passes over the `ignored` patterns."""
    excludes = "".join(f"{pattern}\n" for pattern in ignored).encode(errors="replace")
    files = {"config": _CONFIG, "info/attributes": _ATTRIBUTES, "info/exclude": excludes}
    files |= _history_of(tree)
    write_tree(Tree({path: File(data) for path, data in files.items()}), workspace / ".git")


def _history_of(tree: Tree) -> dict[str, bytes]:
    """Return the files in which git keeps one commit of a tree, and its index."""
    from dulwich.index import IndexEntry, commit_tree, write_index_dict
    from dulwich.object_format import SHA1
    from dulwich.object_store import MemoryObjectStore
    from dulwich.objects import Blob, Commit
    from dulwich.pack import SHA1Writer, write_pack_index, write_pack_objects

    store, entries = MemoryObjectStore(), {}
    for path, file in tree.items():
        store.add_object(blob := Blob.from_string(file.content))
        mode, size = int(GIT_MODES[file.mode], 8), len(file.content)
        entries[path.encode()] = IndexEntry(0, 0, 0, 0, mode, 0, 0, size, blob.id)
    commit = Commit()
    commit.tree = commit_tree(store, [(path, e.sha, e.mode) for path, e in entries.items()])
    commit.author = commit.committer = _AUTHOR.encode()
    commit.author_time = commit.commit_time = commit.author_timezone = commit.commit_timezone = 0
    commit.message = b"The starting files\n"

    pack, pack_index, index = BytesIO(), BytesIO(), BytesIO()
    objects = [commit, *(store[name] for name in store)]
    places, checksum = write_pack_objects(pack, objects, SHA1, compression_level=1)
    write_pack_index(pack_index, sorted((name, *at) for name, at in places.items()), checksum)
    write_index_dict(signed := SHA1Writer(index), entries)
    signed.write_sha()
    return {
        "HEAD": b"ref: refs/heads/main\n",
        "refs/heads/main": commit.id + b"\n",
        "index": index.getvalue(),
        "objects/pack/pack-start.pack": pack.getvalue(),
        "objects/pack/pack-start.idx": pack_index.getvalue(),
    }
