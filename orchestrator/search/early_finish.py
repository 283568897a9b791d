"""A Worker may say that its assignment is done, which frees the trials that it has left."""

import re
from dataclasses import replace

from orchestrator.search.lanes import Assignment, Lane, Outcome, goes_on

DONE_LINE = "ASSIGNMENT DONE"
_DONE = re.compile(rf"[\W_]*{DONE_LINE}[\W_]*", re.IGNORECASE)  # models add bold type and stops


def says_done(report: str) -> bool:
    """Return whether a report's last line says that the assignment is done."""
    return bool(_DONE.fullmatch(report.rstrip().rpartition("\n")[2]))


def without_claim(report: str) -> str:
    """Return a report without that line, which a later Worker would take to mean its own work."""
    return report.rstrip().rpartition("\n")[0].rstrip() if says_done(report) else report


def repeats(assignment: Assignment, lane: Lane) -> bool:
    """Return whether an assignment asks a lane for nothing but what its own does."""
    own = lane.assignment
    is_same = assignment.proposal == own.proposal and assignment.port in (None, own.port)
    return is_same and goes_on(lane, assignment)


def may_end_assignment(outcome: Outcome) -> bool:
    """Return whether a claim to be done stands. Broken files show that the work is not."""
    return outcome.measured or outcome == Outcome.UNCHANGED


def finished(lane: Lane, outcome: Outcome, freed: int | None) -> Lane:
    """Return the lane after a trial, done if its Worker said so and thus `freed` some trials.

    Trials that an idle Worker gives up count as idle too, so that it stalls no later for it.
    """
    if freed is None or not may_end_assignment(outcome):
        return lane
    return replace(lane, is_done=True, idle_trials=lane.idle_trials and lane.idle_trials + freed)
