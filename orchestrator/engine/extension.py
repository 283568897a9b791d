"""Changes the settings of a stored run, and says which limits would still end it at once."""

from dataclasses import replace

from orchestrator.config.load import RunSpec
from orchestrator.config.run import BudgetConfig, RunConfig
from orchestrator.engine.reconcile import ESTIMATED, RULES_ON_SPEND, stays_paused
from orchestrator.engine.stored_settings import stored_form, stored_run_spec
from orchestrator.search.objective import Objective
from orchestrator.store.run.history import History
from orchestrator.store.run.spend import smallest_recent_call
from orchestrator.store.run.transaction import Transaction
from orchestrator.text import number


def change_settings(tx: Transaction, after: RunSpec) -> dict[str, str]:
    """Store new settings, and reopen a run that has ended if they let it go on.

    Returns the limits that still bind, as `binding_limits` does.
    """
    before = stored_run_spec(tx)
    binding = binding_limits(tx, before, after)
    tx.set_settings(stored_form(after))
    if tx.status() == "finished":
        # Another setting may give work that spends none of the budget, such as tuning.
        if not binding or with_limits_of(before.config, after.config) != after.config:
            tx.set_stopped("paused", "extended", "its settings were changed after it had ended")
        elif tx.stop_reason() not in (*binding, "user"):
            tx.set_stopped("finished", rule := next(iter(binding)), f"budget.{rule} was reached")
    elif tx.stop_reason() == ESTIMATED and binding.keys().isdisjoint(RULES_ON_SPEND):
        budgets = before.config.budget, after.config.budget
        if not stays_paused(tx, *budgets):
            tx.set_stopped("paused", "extended", "its budget was changed after it had ended")
    return binding


def with_limits_of(config: RunConfig, other: RunConfig) -> RunConfig:
    """Return `config` with the other's budget and number of Workers, which may change live."""
    workers = config.workers.model_copy(update={"count": other.workers.count})
    return config.model_copy(update={"budget": other.budget, "workers": workers})


def binding_limits(history: History, before: RunSpec, after: RunSpec) -> dict[str, str]:
    """Return the limits that leave no room under the settings `after`, with their use in words."""
    budget, best = after.config.budget, history.best()
    binding = _spend_limits(history, before.config.budget, budget)
    trials, seconds = history.trials_and_seconds()
    if budget.time and seconds >= budget.time:
        binding["time"] = f"{seconds:,.0f} of {budget.time:,.0f} s used"
    if budget.trials and trials >= budget.trials:
        binding["trials"] = f"{trials:,} of {budget.trials:,} used"
    if budget.target is not None and not Objective.of(after.task.spec).better(
        budget.target, best.score
    ):
        binding["target"] = f"the best, {number(best.score)}, meets {number(budget.target)}"
    epochs = history.last_epoch()
    is_last_epoch_over = history.stop_reason() in ("epochs", "patience") or all(
        done >= after.config.workers.trials or history.has_finished(worker)
        for worker, done in history.trials_done(epochs).items()
    )
    if is_last_epoch_over:
        if budget.epochs and epochs >= budget.epochs:
            binding["epochs"] = f"{epochs:,} of {budget.epochs:,} used"
        if after.config.search.schedule == "rolling" or after.task.spec.evaluator.noisy:
            best = replace(best, rank=best.rank._replace(epoch=history.epoch_found(best)))
        if budget.patience and (waited := epochs - best.rank.epoch) >= budget.patience:
            binding["patience"] = f"{waited:,} of {budget.patience:,} epochs without a new best"
    return binding


def describe_binding(binding: dict[str, str]) -> str:
    """Name the limits that bind, as in `budget.trials (2 of 2 used) leaves no room`."""
    limits = " and ".join(f"budget.{rule} ({use})" for rule, use in binding.items())
    return f"{limits} leave{'s' * (len(binding) == 1)} no room"


def _spend_limits(history: History, before: BudgetConfig, after: BudgetConfig) -> dict[str, str]:
    """Return the limits on spend that leave too little for one more call."""
    if history.status() == "running":  # its spend includes reservations, most of which come back
        return {}
    binding, reason = {}, history.stop_reason()
    smallest = smallest_recent_call(history.connection, history.run_id)
    for rule, spent, call in zip(RULES_ON_SPEND, history.spent(), smallest, strict=True):
        if (limit := getattr(after, rule)) is None:
            continue
        was_too_little = reason == rule and limit <= (getattr(before, rule) or 0)
        if was_too_little or spent >= limit or spent + call > limit:
            amount = "{:,}".format if rule == "tokens" else "${:,.4f}".format
            rest = ", and the rest is too little for a call" * (spent < limit)
            binding[rule] = f"{amount(spent)} of {amount(limit)} used{rest}"
    return binding
