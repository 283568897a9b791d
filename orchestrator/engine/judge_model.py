"""Pays for the model calls of evaluations, and keeps their failures from becoming verdicts."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

import anyio

from evaluators.judge.model_access import ModelCalls
from evaluators.judge.result import MODEL_TOKENS, Evaluation
from orchestrator.concurrency import background_tasks
from orchestrator.engine.control import Control, Stop
from orchestrator.engine.judge_check import JudgeBroken
from orchestrator.engine.outages import until_outage_holds_up
from orchestrator.gateway import Gateway, Halt, JudgeGrant, Upstream

OUT_OF_BUDGET = "unscored"  # the reason of the pause


class ModelUnavailable(JudgeBroken):
    """No evaluation can call its model now, for lack of budget or of a provider."""

    def __init__(self, cause: str, pause: Stop) -> None:
        super().__init__(f"the judge's model cannot be called: {cause}")
        self._pause = pause

    @classmethod
    def of(cls, halt: Halt) -> "ModelUnavailable":
        if halt.kind == "fault":
            return cls(halt.message, Stop("paused", "provider", halt.message))
        cause = f"{halt.message}. Raise budget.{halt.kind}"
        detail = f"scoring is unfinished, since {cause} and resume; no candidate is blamed for it"
        return cls(cause, Stop("paused", OUT_OF_BUDGET, detail))

    @property
    def stop(self) -> Stop:
        return self._pause


class JudgeModel:
    """Gives each evaluation a token of its own for one model, good for up to `tokens`."""

    def __init__(
        self,
        gateway: Gateway,
        upstream: Upstream,
        tokens: int,
        new_invocation: Callable[[], Awaitable[int]],
        control: Control | None = None,
    ) -> None:
        self.on_spend: Callable[[int, float], None] = lambda tokens, usd: None
        self._gateway = gateway
        self._upstream = upstream
        self._tokens = tokens
        self._new_invocation = new_invocation
        self._control = control or Control()

    async def metered(self, evaluate: Callable[[ModelCalls], Awaitable[Evaluation]]) -> Evaluation:
        """Run an evaluation once the provider takes calls. May raise ModelUnavailable.

        If the provider failed a call, the result is an `error`, whatever the judge made of it.
        """
        self._require_gateway()
        invocation, evaluation = await self._new_invocation(), None
        async with (
            self._gateway.judge_grant(invocation, self._upstream, self._tokens) as grant,
            background_tasks() as tasks,
        ):
            tasks.start_soon(self._cut_off_when_pausing, grant, tasks.cancel_scope)
            await grant.wait_for_provider()
            if not self._gateway.halt:
                evaluation = await evaluate(grant)
        if evaluation is None or grant.was_refused:
            self._require_gateway()
        if evaluation is None:
            stop, cause = self._control.stop, "its provider is down, and the run is stopping"
            is_pause = stop and stop.status == "paused"
            raise ModelUnavailable(
                cause, stop if stop and is_pause else Stop("paused", "provider", cause)
            )
        if grant.cut_by:
            raise ModelUnavailable.of(grant.cut_by)
        if trouble := grant.trouble(has_score=evaluation.score is not None):
            log = f"The model's provider failed: {trouble}"
            return Evaluation("error", feedback="The model did not answer the evaluation.", log=log)
        self.on_spend(grant.spent_tokens, grant.spent_usd)
        return self._with_spend(evaluation, grant)

    def _with_spend(self, evaluation: Evaluation, grant: JudgeGrant) -> Evaluation:
        if grant.is_used_up:
            feedback = (
                "The evaluation ran out of tokens for its model calls "
                f"(evaluator.model_tokens is {self._tokens:,})."
            )
            evaluation = Evaluation("failed", feedback=feedback, log=evaluation.log)
        return replace(
            evaluation, metrics=evaluation.metrics | {MODEL_TOKENS: grant.answered_tokens}
        )

    def _require_gateway(self) -> None:
        if halt := self._gateway.halt:
            raise ModelUnavailable.of(halt)

    async def _cut_off_when_pausing(self, grant: JudgeGrant, scope: anyio.CancelScope) -> None:
        """End the wait for a provider, unless the run is only ending and should score first."""
        control = self._control
        while not (
            control.stop and (control.stop.status == "paused" or control.stop.reason == "user")
        ):
            await control.changed.wait()
        await until_outage_holds_up(grant)
        scope.cancel()
