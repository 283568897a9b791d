"""Writes the text of a pull request for a run's best candidate, in Markdown, from the records."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from datetime import timedelta

from evaluators.task_spec import TaskSpec
from orchestrator.analysis.commit_messages import result_title
from orchestrator.analysis.report.verification import verification
from orchestrator.analysis.step_text import (
    StepText,
    described_steps,
    fraction_changed,
    one_line,
    percent,
    score_of,
)
from orchestrator.search.changes import file_changes
from orchestrator.search.duel import Verdict
from orchestrator.search.lanes import SEED
from orchestrator.store.read.run import RunBrowser
from orchestrator.store.read.status import RunStatus
from orchestrator.store.read.steps import Step
from orchestrator.store.read.summary import RunSummary, run_summary
from orchestrator.text import clip, fence

# With these limits the text stays within the 65,536 characters that GitHub takes.
_MOST_STEPS, _MOST_REPORTS, _MOST_FILES, _REPORT_BYTES = 50, 15, 30, 1200
_WORD = re.compile(r"(?:`[^`]*`|\S)+")
# Markdown's own signs, and what code hosts turn into links, mentions and emoji.
_ACTIVE = re.compile(r"[\\`*_\[\]<>|~&$#@]|://|www\.|GH-\d|:[\w+-]+:", re.I)
_AROUND = re.compile(r"""([("']*)(.*?)([.,;:?"']*)""", re.DOTALL)


def pull_request(browser: RunBrowser) -> str:
    """Return the change, its steps, how it was judged and what it cost."""
    summary = run_summary(browser)
    if summary.status.best_candidate in (None, SEED):
        notes = browser.report.caveats(SEED)
        result = ["# No gain", "\n".join(f"- {_sentence(note)}" for note in notes)]
    else:
        steps = described_steps(browser, "best")
        result = [*_result(browser, summary.status, steps), *_steps(steps[1:], summary.noisy)]
    return (
        "\n\n".join([*result, *_judging(browser.report.task.spec, summary), *_cost(summary)]) + "\n"
    )


def as_text(text: str, width: int = 600) -> str:
    """Return one line of Markdown that shows as this text, with its active words set as code."""

    def inactive(word: re.Match[str]) -> str:
        if not _ACTIVE.search(word[0]):
            return word[0]
        parts = _AROUND.fullmatch(word[0])
        assert parts is not None
        code = parts[2].replace("`", "").strip()
        return f"{parts[1]}{code and f'`{code}`'}{parts[3]}"

    return _WORD.sub(inactive, one_line(text, width))


def _result(
    browser: RunBrowser, status: RunStatus, steps: Sequence[tuple[Step, StepText]]
) -> Iterator[str]:
    task, seed, best = browser.report.task, steps[0][0].candidate, steps[-1][0].candidate
    yield f"# {as_text(result_title(task, seed, best, status.verification))}"
    better = "lower" if status.direction == "minimize" else "higher"
    fraction = None if task.spec.evaluator.noisy else fraction_changed(seed, best)
    scores = f"from {score_of(seed)} to {score_of(best)}" + (
        f" ({percent(fraction)})" if fraction else ""
    )
    metric = f"{as_text(status.metric)} ({better} is better)"
    notes = [_sentence(line) for line in (status.verification_note or "").splitlines()]
    if status.verification and not status.verification.failure:
        yield f"The metric is {metric}, measured afresh beside the seed after the search chose."
    else:
        yield f"As the search scored them, {metric} went {scores}."
    if notes:
        yield "\n".join([f"- **{notes[0]}**", *(f"- {note}" for note in notes[1:])])
    changes = file_changes(task.seed, browser.report.tree(best))
    rows = [
        (each.path, *("binary" if n is None else f"{n:,}" for n in (each.added, each.removed)))
        for each in changes[:_MOST_FILES]
    ]
    yield _table(["File", "Lines added", "Lines removed"], rows)
    if more := len(changes[_MOST_FILES:]):
        yield f"{more:,} more files have changed."


def _steps(steps: Sequence[tuple[Step, StepText]], noisy: bool) -> Iterator[str]:
    yield "## Steps"
    rows = []
    for step, text in _largest(steps, _MOST_STEPS):
        own = step.candidate
        what = one_line(text.headline, 160)
        built_on = " + ".join(parent.label for parent in step.parents)
        rows.append((own.label, built_on, what, score_of(own), _what_it_gave(step, text)))
    yield _table(["Step", "Built on", "What was done", "Score", "Change"], rows)
    if more := len(steps) - len(rows):
        yield f"{more:,} smaller steps are left out."
    if noisy:
        yield (
            "Each change comes from the step's duel, in which both sides were measured in turn. "
            "The search chose by these figures, so they tend to flatter, and need not add up."
        )
    reported = _largest([each for each in steps if each[1].report or each[1].notes], _MOST_REPORTS)
    if reported:
        yield "<details><summary>The Workers' own reports, and notes on the steps</summary>"
        for step, text in reported:
            yield " ".join([f"**{step.candidate.label}**", *map(as_text, text.notes[:5])])
            if text.report:
                lines = clip(text.report, _REPORT_BYTES).splitlines()
                yield fence("\n".join(textwrap.fill(line, 100) for line in lines), "text")
        yield "</details>"


def _what_it_gave(step: Step, text: StepText) -> str:
    if not (step.duel and step.duel.change and step.start):
        return text.gain
    against = step.duel.incumbent.label
    figures = step.duel.change.describe() + f" against {against}" * (against != step.start.label)
    return figures + ", undecided" * (step.duel.verdict == Verdict.UNDECIDED)


def _largest(steps: Sequence[tuple[Step, StepText]], count: int) -> list[tuple[Step, StepText]]:
    """Return the `count` steps that moved the score most, in their order."""

    def size(index: int) -> float:
        step = steps[index][0]
        before, after = step.start.score if step.start else None, step.candidate.score
        return float("inf") if before is None or after is None else abs(after - before)

    chosen = sorted(range(len(steps)), key=size, reverse=True)[:count]
    return [steps[index] for index in sorted(chosen)]


def _judging(spec: TaskSpec, summary: RunSummary) -> Iterator[str]:
    yield "## How it was judged"
    limits = [f"{name} {bounds.describe()}" for name, bounds in spec.constraints.items()]
    rules = {
        "Editable files": "" if spec.editable == ("*",) else ", ".join(spec.editable),
        "Constraints": "; ".join(limits),
        "Tie-breaks": ", ".join(f"{each.direction} {each.metric}" for each in spec.tie_breaks),
    }
    notes = [(each.subject, each.text) for each in verification(summary)]
    yield "\n".join(
        f"- **{subject}.** {as_text(text)}"
        for subject, text in [*rules.items(), *notes]
        if text and subject not in ("Change", "Contexts")
    )
    if spec.commands:  # agents see these too; the judge itself stays private
        yield "The task's commands:"
        lines = (f"{name}: {one_line(c, 400)}" for name, cs in spec.commands.items() for c in cs)
        yield fence(clip("\n".join(lines), 2000), "text")


def _cost(summary: RunSummary) -> Iterator[str]:
    status = summary.status
    trials = ", ".join(f"{count:,} {word}" for word, count in sorted(summary.standings.items()))
    dollars = "at an unknown price" if status.usd is None else f"for ${status.usd:,.2f}"
    tokens = f"{status.tokens:,} tokens of {as_text(', '.join(summary.models))} {dollars}"
    yield "## Cost"
    yield (
        f"- Spend: {tokens if summary.models else 'no model calls through the gateway'}\n"
        f"- Time: {timedelta(seconds=round(status.active_seconds))}\n"
        f"- Trials: {trials or 'none'}"
    )
    state = "" if status.status == "finished" else f", which is {status.status} and may go on"
    yield f"Written by `sla summary` from the records of the run {as_text(status.run)}{state}."


def _sentence(note: str) -> str:
    return as_text(f"{note[0].upper()}{note[1:]}".removesuffix(".") + ".")


def _table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def cell(text: str) -> str:
        # A bar ends a cell even inside code, and a backslash before it would undo its escape.
        return as_text(text, 200).replace("\\|", "\\ |").replace("|", "\\|")

    lines = [columns, ["---"] * len(columns), *([cell(text) for text in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
