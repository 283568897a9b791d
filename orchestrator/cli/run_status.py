"""Prints a run's status, its lanes, and the commands to try next."""

from datetime import datetime

from orchestrator.cli.output import (
    command_line,
    describe_outage,
    dollars,
    duration,
    moment,
    print_fields,
    print_table,
    shown,
)
from orchestrator.search.lanes import SEED
from orchestrator.store.read.status import RunStatus

_INTEGRITY = {
    "sealed": "sealed",
    "shared": "shared: the evaluator runs beside the candidate, which could forge its score",
}


def print_status(status: RunStatus) -> None:
    tokens = f"{status.tokens:,}"
    if "tokens" in status.budget:
        tokens += f" of {status.budget['tokens']:,}"
    if status.estimated_tokens:
        tokens += f" ({status.estimated_tokens:,} estimated)"
    best = "no candidate is valid yet"
    if status.best_candidate is not None:
        best = f"{status.metric} {shown(status.best_score)}, candidate {status.best_candidate}"
        unbeaten = status.best_candidate == SEED
        seed = "the seed is unbeaten" + " so far" * bool(status.leaders or status.held)
        best += f" ({seed})" if unbeaten else f" (seed: {shown(status.seed_score)})"
        if status.verification_note and not unbeaten:
            best += ", as the search scored them"
    cost = "unknown" if status.usd is None else dollars(status.usd)
    if "usd" in status.budget:
        cost += f" of {dollars(status.budget['usd'])}"
    epochs = f"{status.epochs:,}"
    if status.unplanned_epochs:
        epochs += f" ({status.unplanned_epochs:,} without a usable plan; v_events says why)"
    truncated = status.truncated_contexts
    print_fields(
        {
            "run": status.run,
            "task": f"{status.task} ({status.direction} {status.metric})",
            "status": ": ".join(filter(None, [status.status, status.stop_detail])),
            "outage": _describe_outage(status),
            "retry": _describe_retry(status),
            "best": best,
            "change": status.verification_note,
            "measured": _describe_repeats(status),
            "holdout": status.holdout_score,
            "undecided": _describe_leaders(status),
            "held": _describe_held(status),
            "pending": ", ".join(status.pending),
            "tokens": tokens,
            "cost": cost,
            "time": duration(status.active_seconds),
            "epochs": epochs,
            "trials": _describe_trials(status),
            "contexts": f"{truncated:,} had no room for all that mattered" if truncated else None,
            "sandbox": status.sandbox,
            "integrity": _INTEGRITY[status.integrity],
        }
    )


def print_lanes(status: RunStatus) -> None:
    if status.lanes:
        print()
        rows = [(lane.worker, lane.direction, lane.candidate, lane.score) for lane in status.lanes]
        print_table(["worker", "direction", "candidate", "score"], rows)


def print_next_steps(status: RunStatus, db: str | None) -> None:
    steps = {}
    if status.stop_reason == "estimated":
        words = ("reconcile", status.run, "--estimated", "TOKENS")
        steps["To correct the charges:"] = command_line(*words, db=db)
        steps["To end it instead:"] = command_line("stop", status.run, db=db)
    if status.status != "finished":
        steps["To resume it:"] = command_line("resume", status.run, db=db)
    if status.best_candidate not in (None, SEED):
        steps["To see the change:"] = command_line("diff", status.run, "seed", "best", db=db)
        steps["To get the files:"] = command_line("export", status.run, "best/", db=db)
        steps["To describe it:"] = command_line("summary", status.run, db=db)
    if steps:
        print()
        print_fields(steps)


def describe_wait(status: RunStatus) -> str | None:
    """Say in one line what a run is waiting for, if anything."""
    return _describe_outage(status) or _describe_retry(status)


def _describe_trials(status: RunStatus) -> str:
    counts = status.outcomes if status.standings is None else status.standings
    words = ", ".join(f"{count:,} {word}" for word, count in sorted(counts.items())) or "none"
    if status.standings is None:
        words += ", as they ended; `sla summary` counts them after duels and reviews"
    return words


def _describe_outage(status: RunStatus) -> str | None:
    if status.outage_cause is None or status.outage_since is None:
        return None
    return describe_outage(status.outage_cause, datetime.fromisoformat(status.outage_since))


def _describe_retry(status: RunStatus) -> str | None:
    if status.retry_at is None:
        return None
    due = moment(datetime.fromisoformat(status.retry_at))
    return f"`sla serve` will try it again by itself, from {due}"


def _describe_repeats(status: RunStatus) -> str | None:
    if not status.best_repeats:
        return None
    spread = f" that vary by {status.best_spread:.2g}" if status.best_spread is not None else ""
    noise = f"; the task's noise is {status.noise:.2g}" if status.noise is not None else ""
    return f"from {status.best_repeats} fresh repeats{spread}{noise}"


def _describe_leaders(status: RunStatus) -> str | None:
    if not status.leaders:
        return None
    return (
        f"may be better than the best: {_ids(status.leaders)}. `sla verify` measures them further"
    )


def _ids(candidates: list[int]) -> str:
    return ", ".join(map(str, candidates[:20])) + ", ..." * (len(candidates) > 20)


def _describe_held(status: RunStatus) -> str | None:
    if not status.held:
        return None
    ids = _ids(status.held)
    return f"past the task's bound: {ids}. Use `sla show`, then `sla approve` or `sla disqualify`"
