"""Puts into words what a step did and what it measured, for commits and summaries."""

import math
import re
import textwrap
from dataclasses import dataclass

from evaluators.files.tree import Tree
from evaluators.task import Task
from orchestrator.search.duel import Verdict
from orchestrator.search.tuning.marks import find_marks
from orchestrator.store.read.run import RunBrowser
from orchestrator.store.read.status import CandidateSummary, RunInspector
from orchestrator.store.read.steps import Step, steps_to
from orchestrator.text import number, printable

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)\s+|\n\s*\n")
# Code, headings and the marks of a list's items, each of which also ends a sentence.
_LAYOUT = re.compile(r"^```(?s:.*?)(?:^```|\Z)|^#+ .*|^[ \t]*(?:[-*>\u2022]|\d+[.)]) ", re.M)
_LEAD_IN = re.compile(
    r"\A(?:(?:report|summary|changes?)(?: [a-z]+){,2}|here(?:'s| is| are)\b.*?):", re.I
)
_MOST_SENTENCES = 3  # that are tried for a headline; later ones seldom say what was done
_FEWEST_WORDS = 3  # "Done." says nothing


@dataclass(frozen=True)
class StepText:
    """The words for one step. Any of them may hold an agent's text, made printable."""

    headline: str
    is_described: bool  # if not, no report says what was done, and the headline only names files
    report: str  # the Worker's
    notes: list[str]  # the harness's own sentences on how the files came about
    gain: str  # as short as `-12.5%`; empty if there is no such figure
    measured: str  # in sentences


def described_steps(browser: RunBrowser, candidate: int | str) -> list[tuple[Step, StepText]]:
    """Return the steps from the seed to a candidate, each with its words."""
    return [(step, _describe(browser.report, step)) for step in steps_to(browser, candidate)]


def _describe(inspector: RunInspector, step: Step) -> StepText:
    task = inspector.task
    own, other, notes = step.candidate, step.other, []
    report = printable(step.report).strip()
    headline = _first_sentence(report)
    if own.origin == "merge" and other:
        headline = f"Merge {name_of(other)}"
        if since := step.merged_since:
            notes.append(
                f"Only the change made after {since.label} is merged. That step was no gain, or "
                "had been ported already, so the steps up to it on this side are left out."
            )
    elif own.origin == "tuning" and step.start:
        headline, notes = _describe_tuning(task, inspector.tree(step.start), inspector.tree(own))
    elif own.origin == "person":
        headline = "Take up a person's own files"
    elif other:
        notes.append(f"The Worker was given the change of {name_of(other)} to port.")
    if report and step.is_early_submission:
        notes.append("The Worker submitted these files and went on, so its report covers more.")
    files = (
        inspector.tree(own).changes_from(inspector.tree(step.start))
        if step.start and not headline
        else []
    )
    fallback = one_line(f"Change {', '.join(files) or 'no file'}", 100)
    return StepText(
        headline or fallback,
        bool(headline),
        report,
        notes,
        _gain(task, step),
        describe_measured(task, step),
    )


def name_of(candidate: CandidateSummary) -> str:
    """Return a candidate's label with its direction, as in `2.1.3 (sieve)`."""
    direction = candidate.direction and one_line(candidate.direction)
    return f"{candidate.label} ({direction})" if direction else candidate.label


def score_of(candidate: CandidateSummary) -> str:
    """Return a candidate's score, or the word for why it has none that counts."""
    if candidate.disqualified:
        return "disqualified"
    if candidate.score is None:
        return "held" if candidate.review == "held" else "none"
    return f"{candidate.score:.6g}" if candidate.repeats else number(candidate.score)


def fraction_changed(before: CandidateSummary, after: CandidateSummary) -> float | None:
    """Return the change between two scores as a fraction of the first, if there is one."""
    if not before.score or after.score is None or after.disqualified:
        return None
    return (after.score - before.score) / abs(before.score)


def percent(fraction: float) -> str:
    """Format a change with its sign, and with enough digits that none is rounded to 0 or -100%."""
    if abs(fraction) >= 1e6:
        return f"{100 * fraction:+.3g}%"
    if 0 < (left := 1 + fraction) < 0.001:
        return f"{fraction:+.{math.ceil(-math.log10(left)) - 1}%}"
    return f"{fraction:+.1%}" if abs(fraction) >= 0.001 else f"{100 * fraction:+.2g}%"


def one_line(text: str, width: int = 200) -> str:
    """Return text as one printable line, cut at a word."""
    line = " ".join(printable(text).split())
    short = textwrap.shorten(line, width, placeholder="...")
    return line[: width - 3] + "..." if short == "..." else short


def _first_sentence(report: str) -> str | None:
    """Return the first of a report's opening sentences that can serve as a headline."""
    sentences = _SENTENCE_END.split(_LAYOUT.sub("\n\n", report).replace("**", ""))
    opening = [" ".join(each.split()) for each in sentences if each.strip()][:_MOST_SENTENCES]
    return next(filter(None, map(_as_headline, opening)), None)


def _as_headline(sentence: str) -> str | None:
    sentence = re.sub(
        r"^I(?: have|'ve)? (?=[a-z]+ )", "", _LEAD_IN.sub("", sentence).strip()
    ).rstrip(".:")
    words = sentence.split()
    if len(words) < _FEWEST_WORDS or not (sentence[0].isalpha() or sentence[0] == "`"):
        return None
    is_identifier = re.search(r"[\d_.(]", words[0])
    return sentence if is_identifier else sentence[0].upper() + sentence[1:]


def _describe_tuning(task: Task, before: Tree, after: Tree) -> tuple[str, list[str]]:
    old = {mark.name: mark.literal.text for mark in find_marks(task, before).marks}
    moved = [m for m in find_marks(task, after).marks if old.get(m.name) != m.literal.text]
    notes = [one_line(f"{m.name}, from {old.get(m.name)} to {m.literal.text}.", 300) for m in moved]
    paths = ", ".join(dict.fromkeys(mark.path for mark in moved)) or "the marked files"
    count = "a constant" if len(moved) == 1 else f"{len(moved) or 'the'} constants"
    return one_line(f"Tune {count} in {paths}"), notes


def _gain(task: Task, step: Step) -> str:
    own, start, duel = step.candidate, step.start, step.duel
    if own.disqualified or own.review == "held":
        return score_of(own)
    if start is None or own.score is None:
        return ""
    if own.score == start.score or (duel and duel.verdict == Verdict.WON and not duel.is_ahead):
        return "same score"  # it may have won by the tie-breaks
    if not task.spec.evaluator.noisy:
        fraction = fraction_changed(start, own)
        return f"{task.spec.metric} {score_of(own)}" if fraction is None else percent(fraction)
    if duel and duel.verdict == Verdict.UNDECIDED:
        return "undecided"
    # Noisy scores from different times cannot be compared, so only its duel gives a figure.
    is_own_step = duel and duel.incumbent.label == start.label
    return percent(duel.change.change) if duel and duel.change and is_own_step else ""


def describe_measured(task: Task, step: Step) -> str:
    """Say what a step scored, and how that compares with its start."""
    own, start, metric = step.candidate, step.start, one_line(task.spec.metric)
    if own.disqualified:
        return "It is disqualified, so its score does not count."
    if own.review == "held":
        return "Its score is past the task's bound, and is held for review."
    if own.score is None:
        return "It has no valid score."
    sentence = f"Measured: {metric} {score_of(own)}"
    if start and start.score is not None and not task.spec.evaluator.noisy:
        fraction = fraction_changed(start, own)
        sentence += f", from {score_of(start)}" + (f" ({percent(fraction)})" if fraction else "")
    approval = "A person approved this score, which is past the task's bound."
    duel = step.duel.describe() if step.duel else ""
    return " ".join(filter(None, [f"{sentence}.", duel, approval if own.review else ""]))
