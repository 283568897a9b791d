"""This module reads an Advisor's plan, and makes the default plans used without one."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ValidationError, field_validator

from orchestrator.search.lanes import SEED, Assignment, Lane
from orchestrator.search.replies.loose_json import last_list_with, last_object_with, with_lower_keys
from orchestrator.search.replies.reasoning import without_reasoning
from orchestrator.text import clip

DIRECTION_LENGTH = 60
PROPOSAL_SIZE = 6000
OPEN_PROPOSAL = "Choose the change that you expect to improve the score most, and make it."
FILES_AT_ONCE = 12
_REQUEST_SIZE = 500


class UnusablePlan(Exception):
    """The Advisor's reply holds no plan that can be used.

    The message tells the next Advisor what was wrong, without quoting the plan.
    """


class _Entry(BaseModel):
    worker: int
    direction: str
    proposal: str
    start: str | int | None = None
    port: str | int | None = None

    @field_validator("worker", mode="before")
    @classmethod
    def _number_in_name(cls, worker: Any) -> Any:
        return re.sub(r"(?i)^w(orker)?[ _#-]*", "", worker) if isinstance(worker, str) else worker

    @field_validator("proposal", mode="before")
    @classmethod
    def _steps_as_text(cls, steps: Any) -> Any:
        is_steps = isinstance(steps, list) and all(isinstance(step, str) for step in steps)
        return "\n".join(steps) if is_steps else steps


class _Plan(BaseModel):
    assignments: list[_Entry]


def read_plan(
    reply: str, epoch: int, workers: int, find: Callable[[str], int | None] = lambda name: None
) -> list[Assignment]:
    """Return the assignments in an Advisor's reply, or raise UnusablePlan.

    `find` gives the id of the valid candidate that a name stands for.
    """

    def named(entry: _Entry, key: str) -> int | None:
        if (name := getattr(entry, key)) in (None, ""):
            return None
        if (candidate := find(str(name).strip().lower())) is None:
            raise UnusablePlan(f"Worker {entry.worker}'s `{key}` named no candidate with a score")
        return candidate

    try:
        plan = _Plan.model_validate({"assignments": _entries_in(reply)})
    except ValidationError as error:
        first = error.errors()[0]
        raise UnusablePlan(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    assignments: dict[int, Assignment] = {}
    for entry in plan.assignments:
        direction, proposal = normalise_direction(entry.direction), entry.proposal.strip()
        if not 1 <= entry.worker <= workers:
            raise UnusablePlan(f"it named a Worker outside 1 to {workers}")
        if entry.worker in assignments:
            raise UnusablePlan(f"it gave Worker {entry.worker} two assignments")
        if not direction or not proposal:
            raise UnusablePlan(f"Worker {entry.worker} had an empty direction or proposal")
        start, port = named(entry, "start"), named(entry, "port")
        if port == SEED:
            raise UnusablePlan(f"Worker {entry.worker} was to port the seed, which is no change")
        assignments[entry.worker] = Assignment(
            epoch, entry.worker, direction, clip(proposal, PROPOSAL_SIZE), start, port
        )
    if not assignments:
        raise UnusablePlan("it rested every Worker, and only the budget ends a run")
    return [assignments[worker] for worker in sorted(assignments)]


def normalise_direction(tag: str) -> str:
    """Return the one spelling of a direction, so that respelling it does not restart a lane."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", tag).casefold())
    printable = "".join(c if c.isprintable() else " " for c in folded)
    words = re.sub(r"[\s_\-\u2010-\u2015\u2212]+", "-", printable).strip("-")
    return words[:DIRECTION_LENGTH].rstrip("-")


def duplicates_in(plan: Sequence[Assignment]) -> str | None:
    """Return a sentence that names the Workers given the same experiment, if any were."""
    workers: dict[tuple[object, ...], list[int]] = {}
    for assignment in plan:
        words = re.sub(r"[.,;:!]+(\s|$)", " ", assignment.proposal.casefold()).split()
        same = workers.setdefault((assignment.start, assignment.port, *words), [])
        same.append(assignment.worker)
    groups = [" and ".join(map(str, same)) for same in workers.values() if len(same) > 1]
    return f"Workers {', and Workers '.join(groups)} had the same proposal" if groups else None


def pages_asked_for(reply: str, last_epoch: int) -> list[int]:
    """Return the epochs of the raw record that a reply without a plan asks to see."""
    try:
        pages = find_object(reply, "pages")["pages"]
    except UnusablePlan:
        return []
    asked = pages if isinstance(pages, list) else [pages]
    return list(dict.fromkeys(p for p in asked if type(p) is int and 1 <= p <= last_epoch))


def files_asked_for(reply: str) -> list[str]:
    """Return the files, or parts of files, that a reply without a plan asks to see."""
    try:
        files = find_object(reply, "files")["files"]
    except UnusablePlan:
        return []
    asked = files if isinstance(files, list) else [files]
    names = (clip(each.strip(), _REQUEST_SIZE) for each in asked if isinstance(each, str))
    return list(dict.fromkeys(filter(None, names)))[:FILES_AT_ONCE]


def find_object(reply: str, name: str) -> Any:
    """Return the last JSON object in a reply that has the key `name`.

    The reply may have reasoning, prose, fences or drafts around it.
    """
    found = last_object_with(without_reasoning(reply), name)
    if found is None:
        raise UnusablePlan(f'it held no complete JSON object with "{name}"')
    return found


def _entries_in(reply: str) -> Any:
    """Return a reply's assignments, in any shape that has one meaning."""
    try:
        entries = find_object(reply, "assignments")["assignments"]
    except UnusablePlan:
        answer = without_reasoning(reply)
        is_cut_off = '"assignments"' in answer
        if is_cut_off or not (entries := last_list_with(answer, "worker")):
            raise
    if isinstance(entries, dict) and all(isinstance(each, dict) for each in entries.values()):
        entries = [{"worker": worker, **entry} for worker, entry in entries.items()]
    elif isinstance(entries, dict):
        entries = [entries]
    return [*map(with_lower_keys, entries)] if isinstance(entries, list) else entries


def default_plan(epoch: int, workers: int, lanes: Mapping[int, Lane]) -> list[Assignment]:
    """Return the plan in which each lane keeps its assignment.

    A Worker without a lane gets an open assignment of its own.
    """
    return [
        _continued(lanes[worker], epoch)
        if worker in lanes
        else Assignment(epoch, worker, f"open-{worker}", OPEN_PROPOSAL)
        for worker in range(1, workers + 1)
    ]


def _continued(lane: Lane, epoch: int) -> Assignment:
    """Return a lane's assignment for another epoch. If that is done, only its direction stays."""
    if lane.is_done:
        return Assignment(epoch, lane.assignment.worker, lane.assignment.direction, OPEN_PROPOSAL)
    return replace(lane.assignment, epoch=epoch, start=None, port=lane.porting)


def sampling_plan(epoch: int, workers: int) -> list[Assignment]:
    """Return the best-of-N plan, which gives every Worker the same open assignment."""
    return [Assignment(epoch, w, "open", OPEN_PROPOSAL) for w in range(1, workers + 1)]


def plan_schema(workers: int) -> dict[str, Any]:
    """Return the JSON schema of a short plan with every Worker in it.

    It is for servers that constrain a small model's output.
    """

    def entry(worker: int) -> dict[str, Any]:
        return _object_schema(
            worker={"const": worker},
            direction={"type": "string", "minLength": 3, "maxLength": 24},
            proposal={"type": "string", "minLength": 10, "maxLength": 160},
        )

    entries = [entry(worker) for worker in range(1, workers + 1)]
    return _object_schema(assignments={"type": "array", "prefixItems": entries})


def _object_schema(**properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
