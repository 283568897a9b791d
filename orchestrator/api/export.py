"""Exports a candidate as files, as a patch, or with its lineage as git commits."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from evaluators.files.outputs import OUTPUTS_FOLDER
from evaluators.files.snapshot import folders_above, write_tree
from evaluators.files.tree import GIT_MODES, File, Tree
from evaluators.task import Task
from orchestrator.errors import InputError
from orchestrator.git import GitFailed, git
from orchestrator.search.patch import git_quoted, patch
from orchestrator.store.read.status import CandidateSummary, RunInspector
from orchestrator.text import clean, number

_SUBMODULE = "160000"


def export(inspector: RunInspector, candidate: int | str, folder: Path, *, git: bool) -> None:
    """Write a candidate and the judge's outputs to an empty folder; with `git`, its lineage too."""
    summary = inspector.summary(candidate)
    if git and not shutil.which("git"):
        raise InputError("--git needs git; install it")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder} is not empty; export into a new folder")
        outputs = {f"{OUTPUTS_FOLDER}/{path}": f for path, f in inspector.outputs(summary).items()}
        write_tree(Tree({**inspector.tree(summary), **outputs}), folder)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    if git:
        _add_history(inspector, summary, folder)


def source_patch(inspector: RunInspector, candidate: int | str) -> str:
    """Return the patch from the seed, with paths from the top of the task's repository."""
    prefix = _source_prefix(inspector.task)
    before, after = (
        Tree({prefix + path: file for path, file in tree.items()})
        for tree in (inspector.task.seed, inspector.tree(inspector.summary(candidate)))
    )
    return patch(before, after)


def export_onto(
    inspector: RunInspector, candidate: int | str, repository: Path, branch: str
) -> None:
    """Add a candidate's lineage to an existing repository, as a new branch.

    This adds objects and one reference. It leaves the work tree, the index and HEAD alone.
    """
    lineage, before = inspector.lineage(candidate), inspector.task.seed
    git(repository, "rev-parse", "--git-dir")
    _require_new_branch(repository, branch)
    base = _BaseCommit(repository, inspector.task)
    commits = _CommitChain(repository, base.commit, base.prefix)
    # What the seed had beyond its commit is part of what was scored, so the branch needs it too.
    uncommitted = base.differences(before)
    for ancestor in lineage:
        tree = inspector.tree(ancestor)
        changed = tree.changes_from(before)
        base.require_untouched(changed)
        if ancestor.parent is not None or changed or uncommitted:
            paths = sorted({*changed, *uncommitted})
            commits.add(_commit_message(inspector, ancestor), tree, paths)
        before, uncommitted = tree, []
    commits.create_branch(branch)


def _add_history(inspector: RunInspector, last: CandidateSummary, folder: Path) -> None:
    """Make `folder` a git repository with one commit for each candidate in the lineage."""
    git(folder, "init", "--quiet")
    git(folder, "symbolic-ref", "HEAD", "refs/heads/main")
    commits, before = _CommitChain(folder), Tree()
    for ancestor in inspector.lineage(last.candidate):
        tree = inspector.tree(ancestor)
        commits.add(_commit_message(inspector, ancestor), tree, tree.changes_from(before))
        before = tree
    commits.create_branch("main")
    git(folder, "read-tree", "HEAD")


def _commit_message(inspector: RunInspector, ancestor: CandidateSummary) -> str:
    metric, proposal = inspector.task.spec.metric, inspector.details(ancestor.candidate).proposal
    subject = f"{ancestor.direction or 'seed'}: {metric} {number(ancestor.score)}"
    note = None if ancestor.parent is None else inspector.verification(ancestor.candidate)[1]
    parts = [subject, proposal, note, f"Candidate: {ancestor.candidate}"]
    return "\n\n".join(filter(None, parts))


def _source_prefix(task: Task) -> str:
    source = task.spec.source
    return f"{source.subfolder}/" if source and source.subfolder else ""


def _require_new_branch(repository: Path, branch: str) -> None:
    try:
        # Git answers with another name for a shorthand such as @{-1}.
        usable = branch.isprintable() and branch != "@"
        usable = usable and git(repository, "check-ref-format", "--branch", branch) == branch
    except GitFailed:
        usable = False
    if not usable:
        raise InputError(f"{branch!r} is not a name that git allows for a branch")
    reference = f"refs/heads/{branch}"
    taken = git(repository, "for-each-ref", "--format=%(refname)", reference).splitlines()
    if reference in taken or git(repository, "branch", "--show-current") == branch:
        raise InputError(f"{repository} already has a branch {branch!r}; choose a new name")


class _BaseCommit:
    """The commit to build on, and its files in the folder that the seed came from."""

    def __init__(self, repository: Path, task: Task) -> None:
        source = task.spec.source
        name = source.commit if source else "HEAD"
        try:
            self.commit = git(repository, "rev-parse", "--verify", f"{name}^{{commit}}")
        except GitFailed:
            hint = ", which the task came from; fetch it, or name that repository" if source else ""
            raise InputError(f"{repository} has no commit {name}{hint}") from None
        here = git(repository, "rev-parse", "--show-prefix")
        self.prefix = _source_prefix(task) if source else here
        self._entries: dict[str, tuple[str, str]] = {}  # mode and object, by path
        listing = git(repository, "ls-tree", "-rz", "--full-tree", self.commit)
        for line in filter(None, listing.split("\0")):
            description, _, path = line.partition("\t")
            mode, _, blob = description.split()
            if path.startswith(self.prefix):
                self._entries[path.removeprefix(self.prefix)] = mode, blob
        self._others = self._entries.keys() - task.seed.keys()
        self._others_folders = {above for path in self._others for above in folders_above(path)}
        if not source and (differing := self.differences(task.seed)):
            raise InputError(
                f"the task names no `source` commit, and {len(differing):,} of its seed's files, "
                f"such as {differing[0]!r}, are not the same at HEAD of {repository}. Check out "
                "the commit that the seed came from, or use --patch"
            )

    def differences(self, seed: Tree) -> list[str]:
        """Return the seed's paths that differ from this commit.

        Copies of submodules' files are left out, since this repository does not hold them.
        """
        submodules = {path for path, (mode, _) in self._entries.items() if mode == _SUBMODULE}
        return [
            path
            for path, file in seed.items()
            if self._entries.get(path) != (GIT_MODES[file.mode], self._object_id(file))
            and submodules.isdisjoint(folders_above(path))
        ]

    def require_untouched(self, changed: list[str]) -> None:
        """Refuse changes that collide with a submodule or with files that the seed lacked."""
        for path in changed:
            if path in self._others_folders or self._others & {path, *folders_above(path)}:
                raise InputError(
                    f"the lineage changes {path!r}, where the repository has a submodule or files "
                    "that were not in the seed; export to a folder, and merge it by hand"
                )

    def _object_id(self, file: File) -> str:
        algorithm = hashlib.sha1 if len(self.commit) == 40 else hashlib.sha256
        return algorithm(b"blob %d\0" % len(file.content) + file.content).hexdigest()


class _CommitChain:
    """A chain of commits for `git fast-import`. No reference names it until `create_branch`."""

    def __init__(self, repository: Path, base: str | None = None, prefix: str = "") -> None:
        self._repository = repository
        self._base = base
        self._prefix = prefix
        self._stream: list[bytes] = []
        self._identities = "".join(
            f"{role} {_identity(repository, role)}\n" for role in ("author", "committer")
        )

    def add(self, message: str, tree: Tree, paths: list[str]) -> None:
        """Add a commit in which `paths` are as in `tree`, and every other file is unchanged."""
        parent = f"from {self._base}\n" if self._base and not self._stream else ""
        self._stream += [
            os.fsencode(f"commit refs/sla/export\nmark :1\n{self._identities}"),
            _data(f"{clean(message)}\n".encode()),
            parent.encode(),
            *self._changes(tree, paths),
        ]

    def create_branch(self, name: str) -> None:
        tip = self._base
        if self._stream:
            stream = b"".join([*self._stream, b"\nget-mark :1\nreset refs/sla/export\n\n"])
            tip = git(self._repository, "fast-import", "--quiet", stdin=stream)
        assert tip is not None
        # The empty old value makes git refuse a branch that has appeared meanwhile.
        git(self._repository, "update-ref", "-m", "sla export", f"refs/heads/{name}", tip, "")

    def _changes(self, tree: Tree, paths: list[str]) -> Iterator[bytes]:
        # Deletions first, in case a file has given way to a folder.
        for path in sorted(paths, key=lambda path: path in tree):
            quoted = git_quoted(self._prefix + path)
            if path in tree:
                yield os.fsencode(f"M {GIT_MODES[tree[path].mode]} inline {quoted}\n")
                yield _data(tree[path].content)
            else:
                yield os.fsencode(f"D {quoted}\n")


def _identity(repository: Path, role: str) -> str:
    """Return the user's git identity, or sla's own if none is configured.

    Git would otherwise guess one from the host's name.
    """
    try:
        return git(repository, "-c", "user.useConfigOnly=true", "var", f"GIT_{role.upper()}_IDENT")
    except GitFailed:
        return f"sla <> {int(time.time())} +0000"


def _data(content: bytes) -> bytes:
    """Return `content` as a `data` command of `git fast-import`."""
    return b"data %d\n%b\n" % (len(content), content)
