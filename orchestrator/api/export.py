"""Exports a candidate as files, as a patch, or with its lineage as git commits."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from evaluators.files.outputs import OUTPUTS_FOLDER
from evaluators.files.snapshot import folders_above, write_tree
from evaluators.files.tree import GIT_MODES, File, Tree
from evaluators.task import Task
from orchestrator.analysis.commit_messages import (
    added_seed_message,
    squashed_message,
    step_message,
)
from orchestrator.analysis.step_text import described_steps
from orchestrator.errors import InputError
from orchestrator.git import GitFailed, git
from orchestrator.search.lanes import SEED
from orchestrator.search.patch import git_quoted, patch
from orchestrator.store.read.run import RunBrowser
from orchestrator.store.read.status import CandidateSummary, RunInspector
from orchestrator.text import clean

_SUBMODULE = "160000"


def export(
    browser: RunBrowser, candidate: int | str, folder: Path, *, git: bool, squash: bool
) -> None:
    """Write a candidate and the judge's outputs to an empty folder; with `git`, its lineage too."""
    inspector = browser.report
    summary = inspector.summary(candidate)
    if squash and not git:
        raise InputError("only an export as git commits can be squashed")
    if git and not shutil.which("git"):
        raise InputError("an export as commits needs git; install it")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder} is not empty; export into a new folder")
        outputs = {f"{OUTPUTS_FOLDER}/{path}": f for path, f in inspector.outputs(summary).items()}
        write_tree(Tree({**inspector.tree(summary), **outputs}), folder)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    if git:
        _add_history(browser, summary.candidate, folder, squash)


def source_patch(inspector: RunInspector, candidate: int | str) -> str:
    """Return the patch from the seed, with paths from the top of the task's repository."""
    prefix = _source_prefix(inspector.task)
    before, after = (
        Tree({prefix + path: file for path, file in tree.items()})
        for tree in (inspector.task.seed, inspector.tree(inspector.summary(candidate)))
    )
    return patch(before, after)


def export_onto(
    browser: RunBrowser, candidate: int | str, repository: Path, branch: str, *, squash: bool
) -> str | None:
    """Add a candidate's lineage to an existing repository as a new branch, and return its tip.

    This adds objects and one reference. It leaves the work tree, the index and HEAD alone. If the
    best is asked for and the seed is unbeaten, it adds nothing and returns None.
    """
    inspector = browser.report
    last, seed = inspector.summary(candidate).candidate, inspector.task.seed
    git(repository, "rev-parse", "--git-dir")
    _require_new_branch(repository, branch)
    if last == SEED and str(candidate).strip().lower() == "best":
        return None
    base = _BaseCommit(repository, inspector.task)
    writer = _CommitWriter(repository, base.commit, base.prefix)
    # What the seed had beyond its commit is part of what was scored, so the branch needs it too.
    uncommitted = base.differences(seed)
    commits = _commits(browser, last, squash)
    if squash and last != SEED:
        commits = [replace(commits[-1], parents=[])]
    else:
        message = added_seed_message(browser.run.name, commits[0].candidate)
        commits[0] = replace(commits[0], message=message)
    for commit in commits:
        tree = inspector.tree(commit.candidate)
        changed = tree.changes_from(inspector.tree(commit.parents[0]) if commit.parents else seed)
        base.require_untouched(changed)
        paths = changed if commit.parents else sorted({*changed, *uncommitted})
        if paths or commit.candidate.candidate != SEED:
            writer.add(commit, tree, paths)
    return writer.create_branch(branch)


@dataclass(frozen=True)
class _Commit:
    """A commit to be made, whose files are a candidate's."""

    candidate: CandidateSummary
    parents: list[CandidateSummary]
    message: str


def _commits(browser: RunBrowser, last: int, squash: bool) -> list[_Commit]:
    """Return the seed's commit, and then one for each step, or one for them all."""
    inspector, run = browser.report, browser.run.name
    steps, commits = described_steps(browser, last), []
    for step, text in steps[:1] if squash else steps:
        number = step.candidate.candidate
        found, note = (None, None) if number == SEED else inspector.verification(number)
        # That the steps on the way are unverified goes without saying.
        message = step_message(
            inspector.task, run, step, text, note if found or number == last else None
        )
        commits.append(_Commit(step.candidate, step.parents, message))
    if squash and last != SEED:
        message = squashed_message(inspector.task, run, steps, inspector.verification(last))
        commits.append(_Commit(steps[-1][0].candidate, [commits[0].candidate], message))
    return commits


def _add_history(browser: RunBrowser, last: int, folder: Path, squash: bool) -> None:
    """Make `folder` a git repository that starts at the seed."""
    git(folder, "init", "--quiet")
    git(folder, "symbolic-ref", "HEAD", "refs/heads/main")
    writer = _CommitWriter(folder)
    for commit in _commits(browser, last, squash):
        tree = browser.report.tree(commit.candidate)
        before = browser.report.tree(commit.parents[0]) if commit.parents else Tree()
        writer.add(commit, tree, tree.changes_from(before))
    writer.create_branch("main")
    git(folder, "read-tree", "HEAD")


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


class _CommitWriter:
    """Collects commits for `git fast-import`. No reference names them until `create_branch`."""

    def __init__(self, repository: Path, base: str | None = None, prefix: str = "") -> None:
        self._repository = repository
        self._base = base
        self._prefix = prefix
        self._marks: dict[int, str] = {}  # by candidate
        self._bodies: list[bytes] = []

    def add(self, commit: _Commit, tree: Tree, paths: list[str]) -> None:
        """Add a commit in which `paths` are as in `tree`, and all else as in its first parent.

        The base stands in for a parent that has no commit, and for none at all.
        """
        parents = [self._marks.get(each.candidate, self._base) for each in commit.parents]
        first, *others = parents or [self._base]
        links = f"from {first}\n" * bool(first) + "".join(f"merge {each}\n" for each in others)
        message = _data(f"{clean(commit.message)}\n".encode())
        self._bodies.append(b"".join([message, links.encode(), *self._changes(tree, paths)]))
        self._marks[commit.candidate.candidate] = f":{len(self._bodies)}"

    def create_branch(self, name: str) -> str:
        """Write the commits, name the last one, and return its id."""
        tip = self._base
        if self._bodies:
            tip = git(self._repository, "fast-import", "--quiet", stdin=b"".join(self._stream()))
        assert tip is not None
        # The empty old value makes git refuse a branch that has appeared meanwhile.
        git(self._repository, "update-ref", "-m", "sla export", f"refs/heads/{name}", tip, "")
        return tip

    def _stream(self) -> Iterator[bytes]:
        count = len(self._bodies)
        people = {role: _identity(self._repository, role) for role in ("author", "committer")}
        show_date = ("log", "-1", "--no-show-signature", "--format=%ct")
        base_date = int(git(self._repository, *show_date, self._base, "--")) if self._base else 0
        for mark, body in enumerate(self._bodies, 1):
            yield f"commit refs/sla/export\nmark :{mark}\n".encode()
            for role, identity in people.items():
                # A second apart and after the base, since `git log` orders a merge's sides by date.
                who, now, zone = identity.rsplit(" ", 2)
                date = max(int(now) - count, min(base_date, int(now))) + mark
                yield os.fsencode(f"{role} {who} {date} {zone}\n")
            yield body
        yield f"\nget-mark :{count}\nreset refs/sla/export\n\n".encode()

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
