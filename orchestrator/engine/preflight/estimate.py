"""Estimates how many epochs a budget buys, to catch one far too small.

It goes by a run's own trials and plans where there are any, and otherwise by sample contexts.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from evaluators.evaluator_spec import EvaluatorSpec
from orchestrator.config.roles import AdvisorConfig, WorkersConfig
from orchestrator.config.run import RunConfig
from orchestrator.engine.run import AgentSlot
from orchestrator.gateway.prices import cost
from orchestrator.search.contexts.builder import Context, ContextBuilder
from orchestrator.search.contexts.lane_notes import Briefing, LaneRecord
from orchestrator.search.evidence import Diagnostics, DirectionStats, Evidence, FinishedTrial
from orchestrator.search.lanes import SEED, Candidate, Lane, Outcome, TrialKey
from orchestrator.search.plan import default_plan
from orchestrator.store.run.past_spend import PastSpend
from orchestrator.text import size_of
from orchestrator.usage import Usage

FEW_EPOCHS = 5

_BYTES_PER_TOKEN = 4
_REPLY_TOKENS = 2000
_TRIAL_TOKENS = 1_000_000
# Most of a conversation with tools is its history, sent again with each call.
_CALL_WITH_TOOLS = Usage(cached=45_000, cache_write=4000, output=1000)


@dataclass(frozen=True)
class BudgetEstimate:
    """How far a budget goes, with the assumptions behind the figure."""

    epochs: float | None  # None if no limit can be turned into epochs
    limit: str | None  # the key of the one that comes first
    tokens_per_epoch: int
    usd_per_epoch: float | None  # None if a model has no prices
    assumptions: list[str]
    epochs_left: float | None = None  # of a run that has had trials

    @property
    def is_short(self) -> bool:
        return self.epochs is not None and self.epochs < FEW_EPOCHS

    @property
    def summary(self) -> str:
        if self.epochs is None:
            return "no limit of the budget can be turned into epochs"
        epochs = _rough(self.epochs)
        bought = f"{self.limit} buys about {epochs} epoch{'s' * (epochs != '1')}"
        if self.epochs_left is not None:
            bought += f" ({_rough(self.epochs_left)} left)"
        return f"{bought}, and the search needs {FEW_EPOCHS} or more" if self.is_short else bought


def _rough(epochs: float) -> str:
    return f"{epochs:,.0f}" if epochs >= 10 else f"{epochs:.2g}"


@dataclass(frozen=True)
class _Spend:
    """The estimated spend of one invocation."""

    tokens: int
    usd: float | None
    assumption: str


def estimate_epochs(
    config: RunConfig,
    contexts: ContextBuilder,
    advisor: AgentSlot | None,
    workers: Sequence[AgentSlot],
    past: PastSpend | None = None,
) -> BudgetEstimate:
    budget, trials = config.budget, config.workers.trials
    invocations: Counter[_Spend] = Counter()  # in one epoch
    for slot, times in _by_model(workers, trials) + _by_model([advisor] if advisor else [], 1):
        if spend := _spend(config, contexts, slot, past):
            invocations[spend] += times
    if spend := _spend_of_evaluation(config, contexts.task.spec.evaluator, past):
        duel = contexts.task.spec.evaluator.max_repeats * contexts.task.spec.evaluator.noisy
        invocations[spend] += len(workers) * trials * (1 + duel)
    tokens = sum(spend.tokens * times for spend, times in invocations.items())
    usd = None
    if all(spend.usd is not None for spend in invocations):
        usd = sum((spend.usd or 0) * times for spend, times in invocations.items())

    limits = {
        "budget.epochs": (budget.epochs, 1),
        "budget.trials": (budget.trials, len(workers) * trials),
        "budget.tokens": (budget.tokens, tokens),
        "budget.usd": (budget.usd, usd),
    }
    bought = {key: whole / each for key, (whole, each) in limits.items() if whole and each}
    first = min(bought, key=bought.__getitem__, default=None)
    assumptions = [f"{times} x {spend.assumption}" for spend, times in invocations.items()]
    used = past.used if past and past.used.get("trials") else {}
    left = [
        max(whole - used[key.removeprefix("budget.")], 0) / each
        for key, (whole, each) in limits.items()
        if used and whole and each
    ]
    epochs = bought[first] if first else None
    return BudgetEstimate(epochs, first, tokens, usd, assumptions, min(left, default=None))


def _by_model(slots: Sequence[AgentSlot], times: int) -> list[tuple[AgentSlot, int]]:
    """Return one slot for each model, with the invocations of all the slots that share it."""
    counts = Counter(slot.upstream for slot in slots)
    by_model = {slot.upstream: slot for slot in slots}
    return [(slot, counts[upstream] * times) for upstream, slot in by_model.items()]


def _spend(
    config: RunConfig, contexts: ContextBuilder, slot: AgentSlot, past: PastSpend | None
) -> _Spend | None:
    if slot.upstream is None:
        return None
    model, is_advisor = slot.upstream.config, isinstance(slot.config, AdvisorConfig)
    what, role = ("plan", "advisor") if is_advisor else ("trial", "worker")
    if past and (mean := past.means.get((role, slot.config.agent, model.name))):
        call, tokens = mean.call, mean.tokens
        basis = f"the mean of {mean.samples:,} in run {past.run}"
        if not is_advisor and config.workers.tokens and tokens > config.workers.tokens:
            tokens, basis = config.workers.tokens, f"all of workers.tokens, which is below {basis}"
    elif is_advisor or not slot.agent.has_tools:
        prompt = size_of(sample_context(contexts, slot).text) // _BYTES_PER_TOKEN
        call = Usage(prompt, output=min(_REPLY_TOKENS, slot.upstream.max_output_tokens))
        tokens = call.tokens
        basis = f"one call with an early context ({prompt:,}) and a reply of {call.output:,}"
    else:
        call, tokens = _CALL_WITH_TOOLS, config.workers.tokens or _TRIAL_TOKENS
        source = "all of workers.tokens" if config.workers.tokens else "a guess"
        basis = f"{source}, with {call.cached / call.tokens:.0%} read from the cache"
    usd = cost(model.prices, call) * tokens / call.tokens if model.prices else None
    return _Spend(tokens, usd, f"a {what} by {model.name}, {tokens:,} tokens: {basis}")


def _spend_of_evaluation(
    config: RunConfig, settings: EvaluatorSpec, past: PastSpend | None
) -> _Spend | None:
    if not (settings.model_access and (model := config.judge.model)):
        return None
    if past and past.evaluations:
        tokens, usd = (fmean(each) for each in zip(*past.evaluations, strict=True))
        basis = f"the mean of {len(past.evaluations):,} in run {past.run}"
    else:
        tokens, basis = settings.model_tokens, "all of evaluator.model_tokens"
        usd = cost(model.prices, Usage(settings.model_tokens)) if model.prices else 0
    assumption = f"an evaluation with {model.name}, {tokens:,.0f} tokens: {basis}"
    return _Spend(round(tokens), usd if model.prices else None, assumption)


def render_samples(contexts: ContextBuilder, slots: Sequence[AgentSlot]) -> None:
    """Raise InputError for a mistake in a template that these slots use."""
    for slot in {(slot.agent, slot.limits): slot for slot in slots}.values():
        sample_context(contexts, slot)


def sample_context(contexts: ContextBuilder, slot: AgentSlot) -> Context:
    """Build a context as after one trial, so that the templates for outcomes are rendered too."""
    tree = contexts.task.seed
    seed = Candidate(SEED, tree.digest, 1.0, TrialKey(0, 0, 0), None)
    (assignment,) = default_plan(1, 1, {})
    lane = Lane(assignment, seed, since_epoch=1)
    attempt = FinishedTrial(assignment, 1, Outcome.KEPT, 1.0, 1.0, Diagnostics("valid"), "a report")
    if not isinstance(slot.config, AdvisorConfig):
        is_briefed = isinstance(slot.config, WorkersConfig) and slot.config.briefing
        return contexts.for_worker(
            slot.limits,
            lane,
            attempt,
            [tree],
            has_tools=slot.agent.has_tools,
            record=LaneRecord([attempt][: contexts.search.reports]),
            briefing=Briefing(slot.config.timeout) if is_briefed else None,
        )
    tally = DirectionStats(assignment.direction, 1, 1, not_better=1, best_score=1.0)
    evidence = Evidence(2, 1.0, seed, Diagnostics(), [(1, 1.0)], {1: lane}, [tally], [attempt])
    return contexts.for_advisor(slot.limits, evidence, [tree])
