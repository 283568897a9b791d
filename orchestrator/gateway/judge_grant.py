"""This module defines `JudgeGrant`, one evaluation's right to call a model."""

from collections.abc import Iterator
from contextlib import contextmanager

import anyio

from orchestrator.gateway.dialects.base import ProviderRequest
from orchestrator.gateway.errors import BadRequest, CallFailed, Halt, Halted, Unavailable
from orchestrator.gateway.grant import Grant
from orchestrator.gateway.http_client import Relay
from orchestrator.gateway.retrier import Retrier
from orchestrator.gateway.upstream import Upstream

_LEAST_PATIENCE = 1.0  # seconds; a call that is dropped sooner was not dropped for being slow
# A candidate could drop a call to void a bad result. This is half of the SDKs' usual timeout.
_LEAST_PATIENCE_OF_CANDIDATE = 300.0


class JudgeGrant(Grant):
    """A grant that may spend what is kept for scoring, and that remembers every failed call.

    A program may take a failed call for a wrong answer, so the last call is not all that counts.
    """

    def __init__(
        self, retrier: Retrier, invocation: int, upstream: Upstream, tokens: int, port: int
    ) -> None:
        super().__init__(retrier, invocation, upstream, tokens, "evaluation's token cap")
        self._caller.is_judge = True
        self.port = port
        self.was_refused = False  # a call met a gateway that had halted
        self.of_candidate = _CandidateGrant(retrier, self)
        self._trouble: str | None = None
        self._was_impatient = False  # the candidate dropped a call that nothing was wrong with
        self._longest_answered = self._longest_dropped = 0.0
        self._under_way = 0
        self._since = self._earlier_seconds = 0.0

    @property
    def is_used_up(self) -> bool:
        """Whether a call or its reply did not fit the evaluation's cap."""
        return self._caller.cap.closed

    @property
    def cut_by(self) -> Halt | None:
        """The limit of the run's budget for which a reply was cut short, if one was."""
        return self._caller.cut_by

    @property
    def answered_tokens(self) -> int:
        return self._caller.answered_tokens

    @property
    def spent_usd(self) -> float:
        return self._caller.cap.spent_usd

    @property
    def seconds(self) -> float:
        """The time for which any call has been under way."""
        return self._earlier_seconds + (
            anyio.current_time() - self._since if self._under_way else 0
        )

    def trouble(self, *, has_score: bool) -> str | None:
        """Return how the provider failed the evaluation, if a program may have noticed.

        A crash drops the calls in flight too, so without a score only an unusual wait counts.
        """
        if self._trouble:
            return self._trouble
        if self.is_used_up and self.spent_tokens > self.answered_tokens and not self._was_impatient:
            return "calls that broke off used up evaluator.model_tokens"
        usual = 0 if has_score else 2 * self._longest_answered
        if (waited := self._longest_dropped) >= max(_LEAST_PATIENCE, usual):
            return f"a program gave up on a call that had no answer for {waited:.0f} s"
        return None

    def variables(self, gateway_url: str) -> dict[str, str]:
        model = self.upstream.config
        api = "openai-chat" if model.api == "local" else model.api
        return super().variables(gateway_url) | {"SLA_MODEL": model.name, "SLA_MODEL_API": api}

    def candidate_variables(self, gateway_url: str) -> dict[str, str]:
        return self.variables(gateway_url) | self.of_candidate.variables(gateway_url)

    async def forward(
        self, request: ProviderRequest, relay: Relay | None, *, is_candidate: bool = False
    ) -> str:
        began, has_answer = anyio.current_time(), False

        async def relay_and_note(event: bytes) -> None:
            nonlocal has_answer
            has_answer = True
            if relay:
                await relay(event)

        try:
            with self._timing():
                reply = await super().forward(request, relay and relay_and_note)
        except Halted:
            self.was_refused |= not self.is_used_up
            raise
        except CallFailed as failure:
            if not isinstance(failure, BadRequest):
                self._trouble = str(failure)
            raise
        except anyio.get_cancelled_exc_class():
            waited = 0 if has_answer else anyio.current_time() - began
            if isinstance(self._caller.failure, Unavailable):
                self._trouble = str(self._caller.failure)
            elif is_candidate and waited < _LEAST_PATIENCE_OF_CANDIDATE:
                self._was_impatient = True
            else:
                self._longest_dropped = max(self._longest_dropped, waited)
            raise
        self._longest_answered = max(self._longest_answered, anyio.current_time() - began)
        return reply

    @contextmanager
    def _timing(self) -> Iterator[None]:
        self._count_calls(1)
        try:
            yield
        finally:
            self._count_calls(-1)

    def _count_calls(self, more: int) -> None:
        self._earlier_seconds, self._since = self.seconds, anyio.current_time()
        self._under_way += more


class _CandidateGrant(Grant):
    """A second token for an evaluation's cap, which tells the candidate's calls apart."""

    def __init__(self, retrier: Retrier, evaluation: JudgeGrant) -> None:
        super().__init__(retrier, evaluation._caller.invocation, evaluation.upstream, None)
        self._caller = evaluation._caller
        self._evaluation = evaluation

    async def forward(self, request: ProviderRequest, relay: Relay | None) -> str:
        return await self._evaluation.forward(request, relay, is_candidate=True)
