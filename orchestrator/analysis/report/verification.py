"""How a run's result was verified, and what a reader should hold against it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from orchestrator.store.read.summary import RunSummary


class VerificationNote(NamedTuple):
    tone: Literal["good", "plain", "warn", "bad"]
    subject: str
    text: str


def verification(dossier: RunSummary) -> list[VerificationNote]:
    return [*_backend(dossier), *_measurement(dossier), *_record(dossier)]


def _backend(dossier: RunSummary) -> Iterator[VerificationNote]:
    sandbox = dossier.status.sandbox
    if dossier.status.integrity == "shared":
        text = "Shared: candidates ran where the judge does, so one could have forged its score."
        yield VerificationNote("bad", "Judge", text)
    elif sandbox == "none":
        yield VerificationNote(
            "bad", "Judge", "In a process of its own, but with no sandbox to protect it."
        )
    else:
        text = "Sealed: it ran apart from candidates, and never loaded their code."
        yield VerificationNote("good", "Judge", text)
    for start in dossier.isolations:
        name, _, gaps = start.removeprefix("sandbox: ").partition(".")
        if name == "none":
            yield VerificationNote(
                "bad", "Sandbox", "None: agents and candidates could reach the judge."
            )
        else:
            yield VerificationNote("warn" if gaps else "good", "Sandbox", f"{name}.{gaps}")


def _measurement(dossier: RunSummary) -> Iterator[VerificationNote]:
    status = dossier.status
    if status.best_candidate is None:
        yield VerificationNote("warn", "Score", "No candidate is valid.")
        return
    judge = f"by judge version {dossier.judge_version}"
    if status.best_repeats:
        spread = "" if status.best_spread is None else f", spread {status.best_spread:.2g}"
        text = f"The mean of {status.best_repeats} fresh measurements{spread}, {judge}."
        yield VerificationNote("good", "Score", text)
    elif dossier.noisy:
        yield VerificationNote(
            "warn", "Score", f"Measured once, {judge}, although the task is noisy."
        )
    else:
        yield VerificationNote(
            "plain", "Score", f"Measured once, {judge}. The task is not marked noisy."
        )
    if status.holdout_score is not None:
        seed = dossier.seed_holdout
        beside = "" if seed is None else f" The seed scores {seed:.8g} there."
        text = f"{status.holdout_score:.8g}, on a split that decided nothing and no agent saw."
        yield VerificationNote("plain", "Holdout", text + beside)
    elif dossier.has_holdout:
        yield VerificationNote(
            "warn", "Holdout", "The task has one, but the best has no score on it."
        )
    else:
        yield VerificationNote(
            "plain", "Holdout", "The task has none, so overfitting would not show."
        )
    if dossier.lineage[-1].review == "approved":
        yield VerificationNote(
            "warn", "Bound", "The best is past the task's bound; a person approved it."
        )
    elif dossier.bound is not None:
        yield VerificationNote("good", "Bound", f"Within the task's bound of {dossier.bound:.8g}.")


def _record(dossier: RunSummary) -> Iterator[VerificationNote]:
    status = dossier.status
    if status.held:
        text = f"Scores past the bound that await review, and are left out: {len(status.held):,}."
        yield VerificationNote("warn", "Held", text)
    if status.estimated_tokens:
        text = f"{status.estimated_tokens:,} tokens are upper bounds, for want of a usage report."
        yield VerificationNote("warn", "Spend", text)
    if status.truncated_contexts:
        text = f"{status.truncated_contexts:,} left out part of the task or the code."
        yield VerificationNote("warn", "Contexts", text)
    if dossier.parent_run:
        text = f"Of {dossier.parent_run}; the curves and the spend include what it inherited."
        yield VerificationNote("plain", "Fork", text)
    own = [step for step in dossier.lineage if step.direction is None and len(step.parents) == 1]
    if own:
        ids = ", ".join(str(step.candidate) for step in own)
        text = f"The winning lineage has work that the spend did not buy: candidate {ids}."
        yield VerificationNote("warn", "By a person", text)
    for event in dossier.caveats:
        yield VerificationNote("warn", event.kind.replace("-", " ").capitalize(), event.detail)
    if dossier.caveats_left_out:
        text = f"{dossier.caveats_left_out:,} earlier events of such kinds are in v_events."
        yield VerificationNote("warn", "More", text)
