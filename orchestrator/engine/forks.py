"""Starts a fork's own history, and compares it with what its parent has corrected since."""

from orchestrator.engine import revision
from orchestrator.engine.recovery import interrupt_open_trials
from orchestrator.search.revision import with_descendants
from orchestrator.store.lease import find_run
from orchestrator.store.run import revision as stored
from orchestrator.store.run.history import History
from orchestrator.store.run.transaction import Transaction

CARRY_ADVICE = "Disqualify again here, or make a fork that carries disqualifications over"
_MOST_NAMED = 5


def begin_fork(tx: Transaction, parent: str, *, carry_disqualifications: bool = False) -> list[str]:
    """Interrupt a copied run's open trials and pause it, in its own first transaction.

    Returns a warning for each correction of the parent's scores that the fork lacks.
    """
    interrupt_open_trials(tx)
    original = History(tx.connection, tx.content, find_run(tx.connection, parent).id)
    later_bans = [tree for tree in original.banned_trees() if not tx.is_banned(tree)]
    warnings = []
    if carry_disqualifications:
        for tree in later_bans:
            _carry_over(tx, tree, parent)
    elif cheats := _candidates_built_on(tx, later_bans):
        warnings.append(_describe_cheats(tx, cheats, parent))
    if original.judge_version() != tx.judge_version():
        warnings.append(f"{parent} was rescored with another judge later, but this has the old one")
    for warning in warnings:
        tx.add_event("fork-warning", warning)
    forked = f"it was forked from {parent} in epoch {tx.last_epoch()}"
    tx.set_stopped("paused", "forked", ". Warning: ".join([forked, *warnings]))
    return warnings


def _carry_over(tx: Transaction, tree: str, parent: str) -> None:
    if cheats := _candidates_built_on(tx, [tree]):
        reply = revision.disqualify(tx, cheats[0], f"as in {parent}")
        tx.add_event("disqualify", reply.text)
    else:  # a Worker may yet make the same files
        stored.disqualify(tx, tree, [])


def _candidates_built_on(history: History, trees: list[str]) -> list[int]:
    """Return the candidates that have one of these trees, or descend from one that has."""
    ancestry = stored.ancestry(history) if trees else {}
    return sorted({each for tree in trees for each in with_descendants(ancestry, tree)})


def _describe_cheats(history: History, cheats: list[int], parent: str) -> str:
    names = ", ".join(map(str, cheats[:_MOST_NAMED]))
    if more := len(cheats[_MOST_NAMED:]):
        names += f" and {more:,} more"
    one, best = len(cheats) == 1, history.best().id
    return (
        f"{parent} disqualified candidate{'s' * (not one)} {names} later, but in this fork "
        f"{'it counts' if one else 'they count'}{f', and {best} is the best' * (best in cheats)}. "
        f"{CARRY_ADVICE}"
    )
