"""Writes the messages of exported commits. Nothing that an agent wrote can act in one."""

import re
import textwrap
from collections.abc import Sequence

from evaluators.task import Task
from orchestrator.analysis.step_text import (
    StepText,
    describe_measured,
    fraction_changed,
    one_line,
    percent,
    score_of,
)
from orchestrator.search.verification import Verification
from orchestrator.store.read.status import CandidateSummary
from orchestrator.store.read.steps import Step

_WIDTH = 72
_CLAUSE = re.compile(
    r",? (?:which|because|since|so|instead of|rather than) |[;:] | \(| [-\u2013\u2014] "
)
# Code hosts close an issue, or skip the checks, for these words anywhere in a message.
_CLOSES_ISSUE = re.compile(
    r"\b((?:clos|fix|resolv|implement)\w*:?[\s>]+(?:issues?[\s>]+)?)(\S*(?:#|GH-|/issues/)\d+)",
    re.I,
)
_SKIPS_CHECKS = re.compile(r"\[((?:skip|no)[ _-]\w+|\w+[ _-]skip)\]", re.I)


def step_message(task: Task, run: str, step: Step, text: StepText, verified: str | None) -> str:
    """Return the message of a step's commit. `verified` is the note on its verification."""
    own = step.candidate
    if text.is_described:
        subject = _subject(text.headline, text.gain)
    else:
        subject = one_line(f"{own.direction or 'seed'}: {task.spec.metric} {score_of(own)}")
    # Quoted, its lines cannot pass for trailers, comments or the start of a patch.
    report = "\n".join(_wrapped(line, "> ", "> ") or ">" for line in text.report.splitlines())
    notes = "\n".join(map(_wrapped, text.notes))
    return _message(run, own, subject, report, notes, _wrapped(text.measured), verified)


def added_seed_message(run: str, seed: CandidateSummary) -> str:
    """Return the message of the commit that adds what the seed had and the repository lacked."""
    why = "The search began with these files, which the parent commit does not have in this form."
    return _message(run, seed, "Add the files that the search started from", _wrapped(why))


def squashed_message(
    task: Task,
    run: str,
    steps: Sequence[tuple[Step, StepText]],
    verification: tuple[Verification | None, str | None],
) -> str:
    """Return the message of one commit that holds all the steps, of which the seed is the first."""
    seed, last = steps[0][0].candidate, steps[-1][0].candidate
    found, note = verification
    subject = one_line(result_title(task, seed, last, found))
    listed = [
        _wrapped(_with_gain(text.headline, text.gain), "- ", "  ")
        for step, text in steps[1:]
        if step.candidate.origin != "merge"
    ]
    measured = describe_measured(task, Step(last, seed))
    return _message(run, last, subject, "\n".join(listed), _wrapped(measured), note)


def result_title(
    task: Task, seed: CandidateSummary, last: CandidateSummary, found: Verification | None
) -> str:
    """Say in a line how the metric has changed, with a percentage only if that can be trusted."""
    metric = one_line(task.spec.metric)
    if last.disqualified or last.score is None:
        return f"Take up {last.label}, whose score is {score_of(last)}"
    fraction = None if task.spec.evaluator.noisy else fraction_changed(seed, last)
    if found:
        is_clear = found.low is not None and found.high is not None and found.low * found.high > 0
        fraction = found.change if is_clear else None
    if fraction:
        return f"{'Raise' if fraction > 0 else 'Lower'} {metric} by {percent(fraction)[1:]}"
    doubt = " (not verified)" * bool(task.spec.evaluator.noisy or found)
    return f"Bring {metric} from {score_of(seed)} to {score_of(last)}{doubt}"


def _subject(headline: str, gain: str) -> str:
    """Fit a headline and its gain on a line, by dropping its last clauses if that is enough."""
    room = max(_WIDTH - len(_with_gain("", gain)), _WIDTH // 2)
    ends = [found.start() for found in _CLAUSE.finditer(headline)]
    fitting = [end for end in [*ends, len(headline)] if room // 3 <= end <= room]
    return _with_gain(one_line(headline[: max(fitting, default=None)], room), gain)


def _with_gain(headline: str, gain: str) -> str:
    return f"{headline} ({one_line(gain)})" if gain else headline


def _wrapped(text: str, first: str = "", rest: str = "") -> str:
    wrapper = textwrap.TextWrapper(
        _WIDTH, first, rest, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill(text)


def _message(run: str, candidate: CandidateSummary, *paragraphs: str | None) -> str:
    trailers = f"Run: {one_line(run)}\nLabel: {candidate.label}\nCandidate: {candidate.candidate}"
    message = "\n\n".join([*filter(None, paragraphs), trailers])
    return _SKIPS_CHECKS.sub(r"(\1)", _CLOSES_ISSUE.sub(r"\1(\2)", message))
