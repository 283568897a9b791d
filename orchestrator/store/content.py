"""Trees and files are stored once, by hash, and an edited file as a difference from its source."""

import json
import sys
import threading
from collections import OrderedDict
from importlib import import_module

from sqlalchemy import Connection, Insert, Table, select

from evaluators.files.tree import File, Tree, digest_of
from orchestrator.store.schema.search import blobs

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

_TREES_CACHED = 16
_SMALLEST_DIFFERENCED = 2048
_LARGEST_WINDOW_LOG = 30
_DIGESTS_PER_QUERY = 500


class BlobStore:
    """Reads and writes trees, keeping the latest few in memory with their files shared."""

    def __init__(self) -> None:
        self._trees: OrderedDict[str, Tree] = OrderedDict()
        self._lock = threading.Lock()

    def put(self, connection: Connection, tree: Tree, parent: Tree | None = None) -> str:
        """Store a tree and return its digest. `parent`, if given, must be stored already."""
        before = parent or Tree()
        changed = [path for path in tree.changes_from(before) if path in tree]
        _put_whole(connection, [tree[path] for path in changed if path not in before])
        for path in filter(before.__contains__, changed):
            put_blob(connection, tree[path].content, like=before[path].digest)
        put_blob(connection, tree.manifest, parent.digest if parent else None)
        self._remember(tree.digest, tree)
        return tree.digest

    def get(self, connection: Connection, digest: str) -> Tree:
        tree = self._trees.get(digest)
        if tree is None:
            tree = self._load(connection, digest)
        self._remember(digest, tree)
        return tree

    def _load(self, connection: Connection, digest: str) -> Tree:
        entries = json.loads(get_blob(connection, digest))
        with self._lock:
            cached = {(f.digest, f.mode): f for tree in self._trees.values() for f in tree.values()}
        known = {path: cached.get((blob, mode)) for path, mode, blob in entries}
        wanted = list({blob for path, _, blob in entries if known[path] is None})
        contents = {}
        for start in range(0, len(wanted), _DIGESTS_PER_QUERY):
            batch = blobs.c.digest.in_(wanted[start : start + _DIGESTS_PER_QUERY])
            for row in connection.execute(select(blobs).where(batch)).all():
                contents[row.digest] = _unpack(connection, row.base, row.data)
        return Tree({path: known[path] or File(contents[b], mode) for path, mode, b in entries})

    def _remember(self, digest: str, tree: Tree) -> None:
        with self._lock:
            self._trees[digest] = tree
            self._trees.move_to_end(digest)
            if len(self._trees) > _TREES_CACHED:
                self._trees.popitem(last=False)


def put_blob(connection: Connection, content: bytes, like: str | None = None) -> str:
    """Store content and return its digest. `like` names a stored blob that it may resemble."""
    digest = digest_of(content)
    if connection.scalar(select(blobs.c.digest).where(blobs.c.digest == digest)):
        return digest
    base, data = None, None
    if like and len(content) >= _SMALLEST_DIFFERENCED:
        # Differences are always from a whole blob, so that reading never follows a chain.
        base = connection.scalar(select(blobs.c.base).where(blobs.c.digest == like)) or like
        data = _difference(content, get_blob(connection, base))
    if data is None or len(data) > len(content) // 10:
        whole = zstd.compress(content)
        if data is None or len(data) > len(whole) // 2:
            base, data = None, whole
    row = {"digest": digest, "base": base, "data": data}
    connection.execute(insert_if_absent(connection, blobs), row)
    return digest


def get_blob(connection: Connection, digest: str) -> bytes:
    row = connection.execute(select(blobs).where(blobs.c.digest == digest)).one()
    return _unpack(connection, row.base, row.data)


def insert_if_absent(connection: Connection, table: Table) -> Insert:
    """Return an INSERT that does nothing if the row's key exists."""
    # Only the dialect in use is imported, because the other is slow to import.
    module = import_module(f"sqlalchemy.dialects.{connection.dialect.name}")
    statement: Insert = module.insert(table).on_conflict_do_nothing()
    return statement


def _put_whole(connection: Connection, files: list[File]) -> None:
    """Store files without differencing, in batches, since a seed can have thousands."""
    for start in range(0, len(files), _DIGESTS_PER_QUERY):
        batch = {file.digest: file.content for file in files[start : start + _DIGESTS_PER_QUERY]}
        stored = set(connection.scalars(select(blobs.c.digest).where(blobs.c.digest.in_(batch))))
        rows = [
            {"digest": digest, "base": None, "data": zstd.compress(content)}
            for digest, content in batch.items()
            if digest not in stored
        ]
        if rows:
            connection.execute(insert_if_absent(connection, blobs), rows)


def _difference(content: bytes, base: bytes) -> bytes | None:
    """Compress `content` against `base`, or return None if `base` is too small to help."""
    if len(base) < _SMALLEST_DIFFERENCED:
        return None
    window_log = min((len(base) + len(content)).bit_length(), _LARGEST_WINDOW_LOG)
    options: dict[int, int] = {
        zstd.CompressionParameter.window_log: window_log,
        zstd.CompressionParameter.enable_long_distance_matching: 1,
    }
    prefix = zstd.ZstdDict(base, is_raw=True).as_prefix
    return zstd.compress(content, options=options, zstd_dict=prefix)


def _unpack(connection: Connection, base: str | None, data: bytes) -> bytes:
    if base is None:
        return zstd.decompress(data)
    return zstd.decompress(
        data,
        zstd_dict=zstd.ZstdDict(get_blob(connection, base), is_raw=True).as_prefix,
        options={zstd.DecompressionParameter.window_log_max: _LARGEST_WINDOW_LOG},
    )
