"""Applies the rules of `search/stop_rules.py` to a live run."""

from dataclasses import replace
from functools import partial

from orchestrator.engine.control import Stop
from orchestrator.engine.run import Run
from orchestrator.search import stop_rules
from orchestrator.search.stop_rules import BudgetUsed, rule_reached
from orchestrator.store.run.history import History

_HARD_RULES = ("tokens", "time")  # the others let running trials finish


def may_start_trial(run: Run, worker: int = 1) -> bool:
    limit = run.config.budget.trials
    has_room = limit is None or run.progress.trials + run.trials_running < limit
    return has_room and worker <= run.config.workers.count and not run.control.stop


async def has_stalled(run: Run) -> bool:
    """Pause the run if its Workers have stalled, and return whether it is stopping."""
    epochs = run.config.search.stall_epochs
    first = run.progress.epoch - epochs + 1
    if first <= run.stall_forgiven_until:
        return False

    def look(history: History) -> bool:
        has_duels = run.task.spec.evaluator.noisy
        has_unmarked_noise = not has_duels and bool(history.noise_at(history.best().score))
        return stop_rules.has_stalled(history.idleness_since(first), has_unmarked_noise)

    if await run.store.read(look):
        cause = (
            f"for {epochs} epochs the Workers have changed nothing that moved a score or a metric. "
            "Read their transcripts with `sla show RUN --trial N`, or raise search.stall_epochs"
        )
        run.control.drain(Stop("paused", "stalled", cause))
    return run.control.stop is not None


async def should_stop(run: Run, *, between_epochs: bool) -> bool:
    """Stop the run if it has reached a limit, and return whether it is stopping."""
    best, epochs = await run.store.read(lambda history: (history.best(), history.last_epoch()))
    progress, budget = run.progress, run.config.budget
    progress.best_score, progress.epoch = best.score, epochs
    may_be_found_late = run.config.search.schedule == "rolling" or run.task.spec.evaluator.noisy
    if between_epochs and budget.patience and may_be_found_late:
        found = await run.store.read(partial(History.epoch_found, best=best))
        best = replace(best, rank=best.rank._replace(epoch=found))
    used = BudgetUsed(run.gateway.spent_tokens, progress.seconds, progress.trials, epochs, best)
    if rule := rule_reached(budget, run.objective, used, between_epochs=between_epochs):
        stop = run.control.halt if rule in _HARD_RULES else run.control.drain
        stop(Stop("finished", rule, f"budget.{rule} was reached"))
    return run.control.stop is not None
