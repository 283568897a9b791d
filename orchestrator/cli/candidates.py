"""Prints a candidate, its changes and its lineage."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from orchestrator.cli.output import command_line, print_fields, print_table, printable, shown

if TYPE_CHECKING:
    from orchestrator.search.changes import FileDiff
    from orchestrator.store.read.status import CandidateDetails, CandidateSummary, Measurement


def print_lineage(ancestors: Sequence["CandidateSummary"]) -> None:
    columns = ["candidate", "label", "parent", "score", "epoch", "worker", "direction", "note"]
    rows = [
        (
            each.candidate,
            each.label,
            "+".join(map(str, each.parents)) or None,
            each.score,
            each.epoch,
            each.worker,
            each.direction,
            ", ".join(filter(None, [_kind(each), _standing(each)])),
        )
        for each in ancestors
    ]
    print_table(columns, rows)


def print_candidate(details: "CandidateDetails", parents: Sequence["CandidateSummary"]) -> None:
    standing, outcome = _standing(details), details.outcome
    if outcome and standing not in (None, outcome):
        outcome = f"{standing} ({outcome} at the time)"
    fields = {
        "candidate": details.candidate,
        "label": details.label,
        "origin": _kind(details) or details.origin,
        "parents" if len(parents) > 1 else "parent": "\n".join(map(_describe_parent, parents)),
        "score": details.score,
        "outcome": outcome or standing,
        "warning": "\n".join(details.caveats),
        "repeats": details.repeats or None,
    }
    names = "spread holdout_score duel epoch worker trial direction proposal report detail"
    print_fields(fields | {name: getattr(details, name) for name in names.split()})
    _print_measurements(details.measurements)


def print_changes(
    run: str, details: "CandidateDetails", changes: Sequence["FileDiff"], db: str | None
) -> None:
    """Print the diff from a candidate's first parent, and the commands that show more."""
    from orchestrator.search.changes import CUT_MARK

    print("\n=== " + ("its files" if details.parent is None else f"diff from {details.parent}"))
    for each in changes:
        size = "binary" if each.added is None else f"+{each.added:,} -{each.removed:,}, not shown"
        print(printable(each.patch or f"{each.path} ({size})\n"), end="")
    more, own = {}, str(details.candidate)
    is_cut = any(each.patch is None or each.patch.endswith(CUT_MARK) for each in changes)
    for parent in details.parents[0 if is_cut else 1 :]:
        more[f"The whole diff from {parent}:"] = command_line("diff", run, str(parent), own, db=db)
    if details.trial:
        words = ("show", run, "--trial", str(details.trial))
        more["The Worker's context and transcript:"] = command_line(*words, db=db)
    if more:
        print()
        print_fields(more)


def _print_measurements(measurements: Sequence["Measurement"]) -> None:
    """Print first, holdout and failed measurements in full, and a range for the many others."""
    repeats: dict[str, list[float]] = defaultdict(list)
    for each in measurements:
        kind = each.split if each.purpose in ("first", "holdout") else each.purpose
        where = f"{kind}, judge {each.judge_version}"
        if each.purpose not in ("first", "holdout") and each.score is not None:
            repeats[where].append(each.score)
            continue
        print()
        extras = {"metrics": each.metrics or None, "feedback": each.feedback, "log": each.log}
        result = f"{each.status}, {shown(each.score)} ({where})"
        print_fields({"measured": result, **extras, "files": ", ".join(each.files)})
    for where, scores in repeats.items():
        print()
        spread = " to ".join(dict.fromkeys(map(shown, (min(scores), max(scores)))))
        print_fields({"measured": f"{len(scores):,} more, all valid: {spread} ({where})"})


def _describe_parent(parent: "CandidateSummary") -> str:
    facts = [parent.label, parent.direction, _standing(parent) or shown(parent.score)]
    return f"{parent.candidate} ({', '.join(filter(None, facts))})"


def _kind(candidate: "CandidateSummary") -> str | None:
    """Say how a candidate was made, unless it is the seed or a Worker's plain step."""
    if candidate.origin == "worker":
        return f"port of {candidate.parents[1]}" if candidate.parents[1:] else None
    return None if candidate.origin == "seed" else candidate.origin


def _standing(candidate: "CandidateSummary") -> str | None:
    if candidate.disqualified:
        return "disqualified"
    return candidate.review or ("undecided" if candidate.verdict == "undecided" else None)
