"""The judge of an imported task runs its evaluator, sealed or shared as the plan says."""

from __future__ import annotations

import base64
import json
import math
import re
import sys
import time
from typing import Any

from .job import Outcome
from .layout import DRIVER, PRIVATE, SHIPPED, ship, write
from .relay import Relay, refused

_TIME_USED = 0.9  # the share of the timeout after which forwarding is given up
CLOCK = re.compile(rb"\b(time\(\)|perf_counter|monotonic|timeit|time_ns)")
_SAME = 1e-9
_CHANGES = "the candidate changes objects that the evaluator holds, such as its arguments"


def evaluate(candidate: Any) -> dict[str, Any]:
    plan = json.loads((PRIVATE / "plan.json").read_text("utf-8"))
    for path, content in plan["originals"].items():
        write(PRIVATE / "task" / path, base64.b64decode(content))
    (PRIVATE / "task").mkdir(exist_ok=True)
    is_sealed = plan["choice"]["integrity"] == "sealed"
    outcome = _run_sealed(candidate, plan) if is_sealed else _run_shared(candidate)
    if outcome.get("private"):
        print(f"Private metrics: {outcome['private']}", file=sys.stderr)
    verdict = {key: outcome.get(key) for key in ("score", "metrics", "feedback")}
    verdict["valid"] = verdict["score"] is not None
    if plan["probe"]:
        probe = {"score": outcome.get("last_score"), "obstacle": outcome.get("obstacle")}
        verdict["files"] = {"probe.json": json.dumps(probe)}
    if outcome.get("failure") and not verdict["score"] and not outcome.get("obstacle"):
        raise outcome["failure"]
    if outcome.get("crash"):
        sys.exit(str(outcome["crash"]))
    return verdict


def _run_shared(candidate: Any) -> Outcome:
    ship(candidate, PRIVATE.rglob("*"))
    command = f'PYTHONPATH="$PWD/{SHIPPED}/lib${{PYTHONPATH:+:$PYTHONPATH}}" exec "$@" >&2'
    result = f"{SHIPPED}/outcome.json"
    if candidate.run(["sh", "-c", command, "sh", *DRIVER, ".", result, candidate.split])[0]:
        raise candidate.Error("The evaluator, with the candidate in it, ended without a result.")
    try:
        return {**json.loads(candidate.read(result)), "failure": None}
    except (ValueError, TypeError):
        raise candidate.Error("The evaluator's result is unreadable.") from None


def _run_sealed(candidate: Any, plan: dict[str, Any]) -> Outcome:
    """Score the candidate as in one process, unless its changes to arguments improve the score.

    Those could be a cheat, such as setting all distances to zero. To find out, a candidate that
    has made any is scored again with copies.
    """
    started, allowed = time.monotonic(), _TIME_USED * plan["timeout"]
    relay = Relay(candidate, plan, started + min(allowed, plan["patience"] or allowed))
    outcome = _outcome_of(relay, plan)
    if not relay.saw_changes or _merit(outcome, plan) == -math.inf:
        return outcome
    if time.monotonic() - started > allowed / 2:
        return refused(f"{_CHANGES}, and leaves no time to score it without those changes")
    candidate.restart()
    copied = _outcome_of(Relay(candidate, plan, started + allowed, takes_changes=False), plan)
    with_changes, without = _merit(outcome, plan), _merit(copied, plan)
    if with_changes <= without or math.isclose(with_changes, without, rel_tol=_SAME):
        return outcome
    if plan["probe"] or plan["choice"]["noisy"] or plan["choice"]["is_insisted"]:
        return _with_notes(copied, [f"This is the worse of two scores, since {_CHANGES}."])
    return refused(f"{_CHANGES}, and scores better for it; it should change only its own copies")


def _outcome_of(relay: Relay, plan: dict[str, Any]) -> Outcome:
    outcome, notes = relay.run(), relay.notes
    added = relay.waited_seconds - relay.call_seconds
    may_be_timed = plan["choice"]["noisy"] and added > relay.call_seconds / 10
    if may_be_timed and _reads_a_clock():
        notes.append(
            f"If the score depends on time: the seal added about {added:.2g} s to the "
            f"{relay.call_seconds:.2g} s that the candidate's calls took."
        )
    return {**_with_notes(outcome, notes), "failure": relay.failure}


def _merit(outcome: Outcome, plan: dict[str, Any]) -> float:
    """Return a number that is higher for a better score, and lowest for none."""
    score = outcome.get("last_score" if plan["probe"] else "score")
    if not isinstance(score, (int, float)) or not math.isfinite(score):
        return -math.inf
    return score if plan["direction"] == "maximize" else -score


def _with_notes(outcome: Outcome, notes: list[str]) -> Outcome:
    return {**outcome, "feedback": "\n".join(filter(None, [*notes, outcome.get("feedback")]))}


def _reads_a_clock() -> bool:
    files = [*PRIVATE.glob("task/**/*eval*.py"), *PRIVATE.glob("task/**/grad*.py")]
    return any(CLOCK.search(file.read_bytes()) for file in files)
