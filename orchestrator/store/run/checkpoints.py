"""Stores the checkpoints of running trials: their changed files and their transcripts.

Checkpoints are no part of a run's history. They are kept apart from the shared blobs, are deleted
when their trial ends, and are not copied into a fork. Each holds only the files that differ from
the checkpoint before it, and the first those that differ from the trial's parent.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, insert, select, update

from evaluators.files.tree import File, Tree
from orchestrator.store.content import zstd
from orchestrator.store.run.rows import RowReader, RowWriter
from orchestrator.store.schema import search as t

CHECKPOINTS_KEPT = 6
PERIODIC_KEPT = 4  # besides, so that a burst of edits does not push out what had stood for long


class CheckpointReader(RowReader):
    """The part of `History` that reads checkpoints."""

    def has_checkpoints(self, trial: int) -> bool:
        return bool(self._file_versions(trial))

    def checkpoints(self, trial: int) -> list[Tree]:
        """Return the files of a trial's latest checkpoints, latest first."""
        rows = self._find(t.checkpoint_files, ("number",), trial=trial)
        if not rows:
            return []
        files, trees, kept = dict(self._parent_tree(trial).items()), [], _numbers_kept(rows)
        for row, following in zip(rows, [*rows[1:], None], strict=True):
            if row.data is None:
                files.pop(row.path, None)
            else:
                files[row.path] = File(zstd.decompress(row.data), row.mode)
            is_complete = following is None or following.number != row.number
            if is_complete and row.number in kept:
                trees.append(Tree(files))
        return trees[::-1]

    def checkpoint_transcript(self, invocation: int) -> str:
        """Return an invocation's transcript so far, if its final one has not been stored."""
        rows = self._find(t.checkpoint_transcripts, invocation=invocation)
        return zstd.decompress(rows[0].data).decode() if rows else ""

    def _file_versions(self, trial: int) -> Sequence[Any]:
        """Return a trial's rows without their content, oldest first."""
        of = t.checkpoint_files.c
        query = select(of.number, of.position, of.path, of.mode, of.digest, of.periodic)
        ours = query.where(self._visible(t.checkpoint_files), of.trial == trial)
        return self.connection.execute(ours.order_by(of.number)).all()

    def _parent_tree(self, trial: int) -> Tree:
        parent = self._one(t.trials, id=trial).parent
        return self.tree(self._one(t.candidates, id=parent).tree)


class CheckpointWriter(CheckpointReader, RowWriter):
    """The part of `Transaction` that writes checkpoints."""

    def add_checkpoint(self, trial: int, tree: Tree) -> None:
        """Store a trial's files, unless they are the same as in its last checkpoint."""
        parent, versions = self._parent_tree(trial), self._file_versions(trial)
        latest = {row.path: (row.mode, row.digest) for row in versions}
        number, rows = versions[-1].number + 1 if versions else 1, list[dict[str, Any]]()
        for path in sorted({*tree.changes_from(parent), *latest}):
            file = tree.get(path)
            mode, digest = (file.mode, file.digest) if file else (None, None)
            if latest.get(path) != (mode, digest):
                data = zstd.compress(file.content) if file else None
                place = {"trial": trial, "number": number, "position": len(rows)}
                rows.append(place | {"path": path, "mode": mode, "digest": digest, "data": data})
        if rows:
            self.connection.execute(
                insert(t.checkpoint_files).values(run_id=self.run_id, periodic=False), rows
            )
            self._drop_unneeded_versions(trial)

    def mark_checkpoint_periodic(self, trial: int) -> None:
        """Keep a trial's latest checkpoint for longer."""
        number = self._largest(t.checkpoint_files, "number", trial=trial)
        latest = update(t.checkpoint_files).filter_by(
            run_id=self.run_id, trial=trial, number=number
        )
        self.connection.execute(latest.values(periodic=True))

    def set_checkpoint_transcript(self, invocation: int, transcript: str) -> None:
        self.drop_checkpoint_transcript(invocation)
        data = zstd.compress(transcript.encode(errors="replace"))
        row = {"run_id": self.run_id, "invocation": invocation, "data": data}
        self.connection.execute(insert(t.checkpoint_transcripts), row)

    def drop_checkpoint_transcript(self, invocation: int) -> None:
        table = t.checkpoint_transcripts
        self.connection.execute(delete(table).filter_by(run_id=self.run_id, invocation=invocation))

    def drop_checkpoints(self, trial: int) -> None:
        self.connection.execute(
            delete(t.checkpoint_files).filter_by(run_id=self.run_id, trial=trial)
        )

    def _drop_unneeded_versions(self, trial: int) -> None:
        """Delete the file versions that belong to no checkpoint that is kept."""
        versions, needed = self._file_versions(trial), set[tuple[str, int]]()
        for kept in _numbers_kept(versions):
            needed |= {row.path: row.number for row in versions if row.number <= kept}.items()
        ours = delete(t.checkpoint_files).filter_by(run_id=self.run_id, trial=trial)
        for row in versions:
            if (row.path, row.number) not in needed:
                self.connection.execute(ours.filter_by(number=row.number, position=row.position))


def _numbers_kept(rows: Sequence[Any]) -> set[int]:
    """Return the numbers of the checkpoints that are kept, given a trial's rows, oldest first."""
    periodic = sorted({row.number for row in rows if row.periodic})
    latest = rows[-1].number
    return {*range(latest - CHECKPOINTS_KEPT + 1, latest + 1), *periodic[-PERIODIC_KEPT:]}
