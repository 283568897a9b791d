"""Trees are sent by hash, so that each side fetches only the files that it has not seen."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable, Mapping

from anyio import to_thread
from pydantic import TypeAdapter

from evaluators.files.snapshot import TreeTooLarge, check_size, safe_files
from evaluators.files.tree import File, Mode, Tree, digest_of

# Returns the contents for at least one of the hashes.
Fetch = Callable[[list[str]], Awaitable[Mapping[str, bytes]]]

_MANIFEST = TypeAdapter(list[tuple[str, Mode, str]])


class TreeCache:
    """The trees that one side has at hand.

    They are kept in memory, so that no sandbox can read them and nothing of a run stays on a node.
    """

    def __init__(self, recent: int) -> None:
        """Hold so many `recent` trees, besides those that are kept."""
        self.kept = {Tree().digest: Tree()}
        self._recent: OrderedDict[str, Tree] = OrderedDict()
        self._most_recent = recent

    def keep(self, tree: Tree) -> None:
        """Cache a tree that is never evicted."""
        self.kept[tree.digest] = tree

    async def get(self, digest: str, fetch: Fetch) -> Tree:
        """Return a tree, fetching the files that no cached tree has. May raise ValueError."""
        trees = self.kept | self._recent
        tree = trees[digest] if digest in trees else await _fetched(digest, trees.values(), fetch)
        self._recent[digest] = tree
        self._recent.move_to_end(digest)
        if len(self._recent) > self._most_recent:
            self._recent.popitem(last=False)
        return tree


def contents_of(trees: Iterable[Tree]) -> dict[str, bytes]:
    """Return the manifests and the files of these trees, by hash."""
    contents = {}
    for tree in trees:
        contents[tree.digest] = tree.manifest
        contents |= {file.digest: file.content for file in tree.values()}
    return contents


async def _fetched(digest: str, known: Iterable[Tree], fetch: Fetch) -> Tree:
    contents = contents_of(known)

    async def obtain(digests: Iterable[str]) -> None:
        while wanted := list(set(digests) - contents.keys()):
            contents.update(await to_thread.run_sync(_verified, await fetch(wanted)))

    await obtain([digest])
    entries = _MANIFEST.validate_json(contents[digest])
    try:
        check_size(len(entries), 0)
        await obtain([blob for _, _, blob in entries])
        check_size(0, sum(len(contents[blob]) for _, _, blob in entries))
    except TreeTooLarge as error:
        raise ValueError(str(error)) from None
    tree = Tree({path: File(contents[blob], mode) for path, mode, blob in entries})
    if await to_thread.run_sync(lambda: safe_files(tree).tree.digest) != digest:
        raise ValueError("a path or a link leads out of its tree")
    return tree


def _verified(contents: Mapping[str, bytes]) -> Mapping[str, bytes]:
    if any(digest_of(content) != digest for digest, content in contents.items()):
        raise ValueError("a file does not match its hash")
    return contents
