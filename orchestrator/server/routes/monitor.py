"""Defines the routes for health, metrics, the queue and the stream of events."""

from collections.abc import AsyncIterable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Annotated

import anyio
from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from orchestrator.errors import InputError, StorageError
from orchestrator.server.dependencies import RunName, TheDatabase
from orchestrator.server.metrics import Metrics
from orchestrator.store.database import Database
from orchestrator.store.lease import find_run
from orchestrator.store.notifications import RunPosition, events_since, positions
from orchestrator.store.queue import QueueEntry, queue_entries

health = APIRouter(tags=["watching"])
router = APIRouter(tags=["watching"])
_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Queued:
    run: str
    daemon: str | None  # None while it waits
    failures: int
    retry_at: str | None  # while it waits to be tried again; ISO 8601


@health.get("/healthz")
def healthz(database: TheDatabase) -> JSONResponse:
    """Whether the daemon can reach its database. Needs no token."""
    try:
        with database.reading() as connection:
            positions(connection)
    except StorageError:
        return JSONResponse({"status": "unavailable"}, 503)
    return JSONResponse({"status": "ok"})


@router.get("/metrics", response_class=Response)
def metrics(database: TheDatabase) -> Response:
    """Return the metrics in Prometheus's text format."""
    return Response(generate_latest(Metrics(database)), media_type=CONTENT_TYPE_LATEST)


@router.get("/api/queue")
def queue(database: TheDatabase) -> list[Queued]:
    """The runs that daemons have, and those that wait, in order."""
    with database.reading() as connection:
        entries = queue_entries(connection)
    return [_queued(entry) for entry in entries]


def _queued(entry: QueueEntry) -> Queued:
    if entry.daemon:
        return Queued(entry.run, str(entry.daemon), entry.failures, None)
    due = datetime.fromtimestamp(entry.not_before, UTC).isoformat(timespec="seconds")
    return Queued(entry.run, None, entry.failures, due if entry.not_before else None)


class EventFeed:
    """One client's position in the stream of events.

    It is built before the stream starts, while a bad request can still get an error status.
    """

    def __init__(
        self,
        database: TheDatabase,
        run: Annotated[RunName | None, Query(description="Default: all runs.")] = None,
        after: Annotated[
            int | None, Query(ge=0, le=2**62, description="A step of `run`. Default: from now.")
        ] = None,
        last_event_id: Annotated[int | None, Header(ge=0, le=2**62)] = None,
    ) -> None:
        self._database: Database = database
        self._run = run
        after = after if last_event_id is None else last_event_id
        if run is None and after is not None:
            raise InputError("steps are counted for each run, so `after` needs `run`")
        with database.reading() as connection:
            if run is not None:
                find_run(connection, run)
            self._seqs = {
                position.run: position.step if after is None else after
                for position in positions(connection)
            }
        self._totals: dict[str, tuple[int, int]] = {}

    def read(self) -> list[ServerSentEvent]:
        """Return the events since the last call."""
        found: list[ServerSentEvent] = []
        with self._database.reading() as connection:
            for position in positions(connection):
                if self._run in (None, position.run):
                    seq = self._seqs.get(position.run, 0)
                    unseen = events_since(connection, position, seq) if position.step > seq else []
                    found += [ServerSentEvent(data=asdict(item)) for item in unseen]
                    found += self._progress(position, has_events=bool(unseen))
                    self._seqs[position.run] = position.step
        return found

    def _progress(self, position: RunPosition, *, has_events: bool) -> list[ServerSentEvent]:
        """Return a `progress` event, if anything has changed.

        Only these events have an id, so that a client never resumes in the middle of a transaction.
        """
        totals = (position.tokens, position.trials)
        if self._totals.get(position.run) == totals and not has_events:
            return []
        self._totals[position.run] = totals
        data = {"run": position.run, "step": position.step, "kind": "progress"}
        data |= {"tokens": position.tokens, "trials": position.trials}
        return [ServerSentEvent(data=data, id=None if self._run is None else str(position.step))]


@router.get("/api/events", response_class=EventSourceResponse)
async def events(
    request: Request, feed: Annotated[EventFeed, Depends()]
) -> AsyncIterable[ServerSentEvent]:
    """Server-sent events: `progress`, each new `best`, and the rows of `v_events`."""
    while not request.app.state.is_closing:
        try:
            found = await run_sync(feed.read)
        except StorageError:
            return  # the client will connect again
        for event in found:
            yield event
        await anyio.sleep(_POLL_SECONDS)
