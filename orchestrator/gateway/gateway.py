"""This module starts the gateway, and issues the tokens with which invocations use it."""

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager
from typing import TypeVar

import anyio

from orchestrator.concurrency import background_tasks
from orchestrator.gateway.budget import Budget, SpendRecorder
from orchestrator.gateway.callbacks import CallbackChannel
from orchestrator.gateway.connections import HttpClients
from orchestrator.gateway.cut_replies import CutReplies
from orchestrator.gateway.errors import Halt
from orchestrator.gateway.grant import Grant
from orchestrator.gateway.judge_grant import JudgeGrant
from orchestrator.gateway.meter import Meter
from orchestrator.gateway.prices import require_prices
from orchestrator.gateway.proxy import ProxyGrant
from orchestrator.gateway.retrier import Retrier
from orchestrator.gateway.retries import Outage, RetryPolicy
from orchestrator.gateway.server import listen
from orchestrator.gateway.upstream import Upstream

AnyGrant = TypeVar("AnyGrant", bound=Grant)


class Gateway:
    """A running gateway, which issues tokens and reports the run's spend."""

    def __init__(
        self,
        port: int,
        budget: Budget,
        retrier: Retrier,
        by_token: dict[str, Grant | CallbackChannel],
        proxy_grants: dict[str, ProxyGrant],
    ) -> None:
        self.port = port
        self._budget = budget
        self._retrier = retrier
        self._by_token = by_token
        self._proxy_grants = proxy_grants

    @property
    def spent_tokens(self) -> int:
        """The run's settled spend, without the reservations of calls in flight."""
        return self._budget.spent

    @property
    def spent_usd(self) -> float:
        """The cost of that spend, as far as its models have prices."""
        return self._budget.spent_usd

    @property
    def outage(self) -> Outage | None:
        """The outage that calls are waiting out, or the oldest if there are several."""
        return self._retrier.outage()

    @property
    def halt(self) -> Halt | None:
        """Why no call at all is taken any more, not even an evaluation's."""
        return self._budget.last_halt

    @property
    def is_only_for_scoring(self) -> bool:
        """Whether no more is left of the budget than is kept for scoring."""
        return self._budget.is_only_for_scoring

    def keep_for_scoring(self, tokens: int, usd: float) -> None:
        """Keep so much of the budget, but no more than half, for the calls of evaluations."""
        self._budget.keep_for_scoring(tokens, usd)

    def set_limits(self, tokens: int | None, usd: float | None) -> None:
        """Change the budget for later calls. Calls in flight keep their reservations."""
        self._budget.set_limits(tokens, usd)

    def refund(self, tokens: int, usd: float) -> None:
        """Lower the settled spend, after estimated charges have been corrected."""
        self._budget.refund(tokens, usd)

    def grant(
        self, invocation: int, upstream: Upstream, tokens: int | None = None
    ) -> AbstractAsyncContextManager[Grant]:
        """Let one invocation call one model, for up to `tokens`.

        On exit, its calls in flight are cancelled and settled.
        """
        return self._issue(Grant(self._retrier, invocation, upstream, tokens))

    @asynccontextmanager
    async def judge_grant(
        self, invocation: int, upstream: Upstream, tokens: int
    ) -> AsyncIterator[JudgeGrant]:
        """Do the same for one evaluation."""
        grant = JudgeGrant(self._retrier, invocation, upstream, tokens, self.port)
        async with self._issue(grant), self._issue(grant.of_candidate):
            yield grant

    @asynccontextmanager
    async def _issue(self, grant: AnyGrant) -> AsyncIterator[AnyGrant]:
        if self._budget.usd is not None:
            require_prices(grant.upstream.config)
        self._by_token[grant.token] = grant
        try:
            yield grant
        finally:
            del self._by_token[grant.token]
            await grant.revoke()

    @asynccontextmanager
    async def callback_channel(self) -> AsyncIterator[CallbackChannel]:
        """Let one invocation send commands from its sandbox."""
        channel = CallbackChannel()
        self._by_token[channel.token] = channel
        try:
            yield channel
        finally:
            del self._by_token[channel.token]
            channel.close()

    @asynccontextmanager
    async def proxy_grant(
        self, hosts: Sequence[str], report: Callable[[str], None]
    ) -> AsyncIterator[ProxyGrant]:
        """Let one invocation reach `hosts`. On exit, its connections are closed."""
        async with background_tasks() as connections:
            proxy_grant = ProxyGrant(hosts, report, connections)
            self._proxy_grants[proxy_grant.token] = proxy_grant
            try:
                yield proxy_grant
            finally:
                del self._proxy_grants[proxy_grant.token]


@asynccontextmanager
async def open_gateway(
    recorder: SpendRecorder,
    *,
    tokens: int | None,
    spent_tokens: int,
    on_halt: Callable[[Halt], None],
    usd: float | None = None,
    spent_usd: float = 0,
    concurrency: int | None = None,
    retries: RetryPolicy | None = None,
    answered: Collection[Upstream] = (),
    avoid_ports: Collection[int | None] = (),
    cut_replies: CutReplies | None = None,
) -> AsyncIterator[Gateway]:
    """Serve a gateway on loopback, on a port that is not among `avoid_ports`.

    `tokens` and `usd` are the limits, and `spent_tokens` and `spent_usd` what the run has used
    already. `on_halt` is called when a limit or a fault stops agents' calls, or all. If `recorder`
    raises, the body of the `async with` is cancelled and that error is raised. `answered` holds
    the models that have answered this run before, whose outages are waited out from the start.
    Without `cut_replies`, a reply that is cut off changes nothing, as an experiment needs.
    """
    body = anyio.CancelScope()
    recorder_errors: list[Exception] = []

    def fail(error: Exception) -> None:
        recorder_errors.append(error)
        body.cancel()

    budget = Budget(tokens, spent_tokens, on_halt, usd=usd, spent_usd=spent_usd)
    by_token: dict[str, Grant | CallbackChannel] = {}
    proxy_grants: dict[str, ProxyGrant] = {}
    try:
        async with (
            aclosing(HttpClients()) as clients,
            listen(by_token, proxy_grants, avoid_ports) as port,
        ):
            meter = Meter(recorder, budget, clients, concurrency, fail, cut_replies)
            retrier = Retrier(meter, budget, retries or RetryPolicy(), answered)
            with body:
                yield Gateway(port, budget, retrier, by_token, proxy_grants)
    finally:
        if recorder_errors:
            raise recorder_errors[0]
