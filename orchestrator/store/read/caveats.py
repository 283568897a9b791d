"""Says in sentences why a candidate's score is no confirmed gain, for whoever takes its files."""

from orchestrator.search.duel import Verdict
from orchestrator.search.lanes import SEED, Candidate
from orchestrator.store.run.history import History

_MOST_NAMED = 5


def caveats(history: History, candidate: Candidate, noisy: bool) -> list[str]:
    """Return what someone who takes a candidate's files should know of its score."""
    name = _name(candidate)
    if candidate.disqualified:
        return [f"{name} is disqualified, so its score does not count"]
    if candidate.held:
        return [f"{name} is held for review, since its score is past the task's bound"]
    best, duel = history.best(), history.duel_record(candidate.id)
    if candidate.id == best.id == SEED:
        state = "no candidate is valid" if best.score is None else "the seed is unbeaten"
        return [f"{state}, so there is no gain", *_unconfirmed(history, noisy)]
    if candidate.score is None:
        return [f"{name} has no valid score"]
    if candidate.id != best.id and duel and duel.verdict == Verdict.UNDECIDED:
        return [f"{name} is not a confirmed gain. {duel.describe()}"]
    return []


def _unconfirmed(history: History, noisy: bool) -> list[str]:
    """Describe the candidates that may yet turn out to be better than the best."""
    found = []
    for leader in history.undecided_leaders() if noisy else []:
        duel = history.duel_record(leader.id)
        found.append(f"{_name(leader)} is an unconfirmed leader. {duel.describe() if duel else ''}")
    for held in history.held():
        found += caveats(history, history.candidate(held), noisy)
    if more := len(found[_MOST_NAMED:]):
        found[_MOST_NAMED:] = [f"{more:,} more are undecided or held"]
    return [each.strip() for each in found]


def _name(candidate: Candidate) -> str:
    is_seed = candidate.id == SEED
    return "the seed" if is_seed else f"candidate {candidate.id} ({candidate.rank.label})"
