"""Trees are sent by hash, so that each side fetches only the files that it has not seen."""

import struct
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable, Sequence

from anyio import to_thread
from pydantic import TypeAdapter

from evaluators.files.snapshot import TreeTooLarge, check_size, safe_files
from evaluators.files.tree import File, Mode, Tree, digest_of
from orchestrator.cluster.wire import Malformed

Fetch = Callable[[Sequence[str]], Awaitable[bytes]]

_RECENT_TREES = 16
_BATCH_BYTES = 4 << 20
_BATCH_FILES = 1000
_LENGTH = struct.Struct("!I")
_MANIFEST = TypeAdapter(list[tuple[str, Mode, str]])


class TreeCache:
    """The trees that one side has received.

    They are kept in memory, so that no sandbox can read them and nothing of a run stays on a node.
    """

    def __init__(self) -> None:
        self._kept = {Tree().digest: Tree()}
        self._recent: OrderedDict[str, Tree] = OrderedDict()

    def keep(self, tree: Tree) -> None:
        """Cache a tree that is never evicted."""
        self._kept[tree.digest] = tree

    async def get(self, digest: str, fetch: Fetch, at_hand: Iterable[Tree] = ()) -> Tree:
        """Return a tree, fetching only the files that no cached tree, or one `at_hand`, has."""
        trees = {tree.digest: tree for tree in at_hand} | self._kept | self._recent
        tree = trees[digest] if digest in trees else await _fetched(digest, trees.values(), fetch)
        self._recent[digest] = tree
        self._recent.move_to_end(digest)
        if len(self._recent) > _RECENT_TREES:
            self._recent.popitem(last=False)
        return tree


class Shelf:
    """The trees that were named on one connection. The other side can fetch nothing else."""

    def __init__(self) -> None:
        self.trees: dict[str, Tree] = {}
        self._contents: dict[str, bytes] = {}

    def lend(self, tree: Tree) -> str:
        """Let the other side fetch a tree, and return its hash."""
        if tree.digest not in self.trees:
            self.trees[tree.digest] = tree
            self._contents |= {file.digest: file.content for file in tree.values()}
            self._contents[tree.digest] = tree.manifest
        return tree.digest

    def batch(self, digests: Sequence[str]) -> bytes:
        """Return the contents for as many of the first digests as make one batch."""
        batch = bytearray()
        for digest in digests:
            if digest not in self._contents:
                raise Malformed("it asked for content that is no part of its work")
            content = self._contents[digest]
            batch += _LENGTH.pack(len(content)) + content
            if len(batch) >= _BATCH_BYTES:
                break
        return bytes(batch)


async def _fetched(digest: str, known: Iterable[Tree], fetch: Fetch) -> Tree:
    contents = {file.digest: file.content for tree in known for file in tree.values()}
    try:
        entries = _MANIFEST.validate_json((await _contents_of([digest], fetch))[digest])
        check_size(len(entries), 0)
        wanted = list({blob for _, _, blob in entries} - contents.keys())
        contents |= await _contents_of(wanted, fetch)
        check_size(0, sum(len(contents[blob]) for _, _, blob in entries))
    except (ValueError, TreeTooLarge, struct.error) as error:
        raise Malformed(f"it sent an unusable tree: {error!s:.200}") from None
    tree = Tree({path: File(contents[blob], mode) for path, mode, blob in entries})
    if await to_thread.run_sync(lambda: safe_files(tree).tree.digest) != digest:
        raise Malformed("it sent a tree with a path or a link that leads out of it")
    return tree


async def _contents_of(digests: list[str], fetch: Fetch) -> dict[str, bytes]:
    contents: dict[str, bytes] = {}
    size = 0
    while wanted := digests[len(contents) : len(contents) + _BATCH_FILES]:
        batch = await fetch(wanted)
        contents |= await to_thread.run_sync(_unpacked, batch, wanted)
        size += len(batch) - _LENGTH.size * len(wanted)
        check_size(0, size)
    return contents


def _unpacked(batch: bytes, digests: list[str]) -> dict[str, bytes]:
    contents, start = {}, 0
    for digest in digests:
        (length,) = _LENGTH.unpack_from(batch, start)
        start += _LENGTH.size + length
        contents[digest] = batch[start - length : start]
        if digest_of(contents[digest]) != digest:
            raise ValueError("a file does not match its hash")
        if start >= len(batch):
            break
    return contents
