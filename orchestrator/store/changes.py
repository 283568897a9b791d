"""These functions store what each candidate changed in its first parent, for `v_changes`."""

from dataclasses import asdict

import structlog
from sqlalchemy import Connection, and_, insert, select

from evaluators.files.tree import Tree
from orchestrator.search.changes import file_changes
from orchestrator.store.content import BlobStore
from orchestrator.store.schema import search as t
from orchestrator.store.schema.changes import changes

_CANDIDATES_PER_MESSAGE = 2000

log = structlog.get_logger()


def add_changes(
    connection: Connection, run_id: int, candidate: int, seq: int, parent: Tree, tree: Tree
) -> None:
    key = {"run_id": run_id, "candidate": candidate, "seq": seq}
    rows = [
        key | {"position": position} | asdict(change)
        for position, change in enumerate(file_changes(parent, tree))
    ]
    if rows:
        connection.execute(insert(changes), rows)


def add_changes_of_stored_runs(connection: Connection) -> None:
    """Store the changes of every candidate, in a database that was written without them."""
    child, parent, edge = t.candidates.c, t.candidates.alias("parent"), t.parents.c
    first = and_(edge.run_id == child.run_id, edge.candidate == child.id, edge.position == 0)
    rows = connection.execute(
        select(child.run_id, child.id, child.seq, parent.c.tree, child.tree)
        .join_from(t.candidates, t.parents, first)
        .join(parent, and_(parent.c.run_id == edge.run_id, parent.c.id == edge.parent))
        .order_by(child.run_id, child.id)
    ).all()
    content = BlobStore()
    for done, (run_id, candidate, seq, *digests) in enumerate(rows, 1):
        before, after = (content.get(connection, digest) for digest in digests)
        add_changes(connection, run_id, candidate, seq, before, after)
        if done % _CANDIDATES_PER_MESSAGE == 0:
            log.warning("upgrading the database", candidates=f"{done:,} of {len(rows):,}")
