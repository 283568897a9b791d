"""Pauses a run whose budget went on estimated charges, and corrects those charges on request."""

import shlex

from orchestrator.config.run import BudgetConfig
from orchestrator.engine.control import Stop
from orchestrator.engine.stored_settings import stored_run_spec
from orchestrator.store.run.estimated import Amount, estimated_spend, replace_estimates
from orchestrator.store.run.history import History
from orchestrator.store.run.requests import ControlReply
from orchestrator.store.run.transaction import Transaction

ESTIMATED = "estimated"  # the stop reason
RULES_ON_SPEND = ("tokens", "usd")
_MOST_ESTIMATED = 0.05  # of a budget, for a run to finish on it


def paused_if_estimated(history: History, stop: Stop, run: str) -> Stop:
    """Return `stop`, or a pause if it ends the run on a budget that is partly an estimate."""
    if stop.status != "finished" or stop.reason not in RULES_ON_SPEND:
        return stop
    estimated = estimated_spend(history)
    limit = getattr(stored_run_spec(history).config.budget, stop.reason)
    if not limit or (share := getattr(estimated, stop.reason) / limit) <= _MOST_ESTIMATED:
        return stop
    return Stop(
        "paused",
        ESTIMATED,
        f"budget.{stop.reason} is used up, but {share:.1%} of it is estimated: "
        f"{estimated.tokens:,} tokens of calls whose usage the provider never reported. Give "
        f"its own figure for them with `sla reconcile {shlex.quote(run)} --estimated TOKENS`, "
        "then resume. Or raise the budget, or end the run with `sla stop`",
    )


def stays_paused(history: History, before: BudgetConfig, after: BudgetConfig) -> bool:
    """Return whether the run has paused for its estimates, and this budget changes nothing."""
    is_same = (before.tokens, before.usd) == (after.tokens, after.usd)
    return is_same and history.stop_reason() == ESTIMATED


def reconcile(tx: Transaction, tokens: int) -> tuple[ControlReply, Amount]:
    """Replace the estimated charges by `tokens`. Return the reply, and what the run gets back."""
    estimated = estimated_spend(tx).tokens
    if not estimated:
        return ControlReply("the run has no estimated charges", refused=True), Amount()
    if tokens > estimated:
        why = (
            f"{tokens:,} is more than the {estimated:,} tokens that are estimated, "
            "which are an upper bound. Give the provider's figure for those calls alone: its "
            "total for the run, less the tokens that are not estimated"
        )
        return ControlReply(why, refused=True), Amount()
    refund = replace_estimates(tx, tokens)
    text = f"replaced {estimated:,} estimated tokens by {tokens:,}; {tx.spent()[0]:,} are spent"
    reason = tx.stop_reason()
    if reason == ESTIMATED or (reason in RULES_ON_SPEND and refund.tokens):
        tx.set_stopped("paused", "reconciled", "its estimated charges were corrected")
        text += ", and the run can be resumed"
    return ControlReply(text), refund


def reconcile_idle_run(tx: Transaction, tokens: int) -> ControlReply:
    """Reconcile a run with no gateway, whose open calls are therefore those of a dead process."""
    tx.settle_abandoned_calls()
    return reconcile(tx, tokens)[0]
