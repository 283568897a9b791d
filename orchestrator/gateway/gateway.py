"""The gateway's lifetime, and that of its grants."""

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import aclosing, asynccontextmanager

import anyio

from orchestrator.concurrency import background_tasks
from orchestrator.gateway.budget import Budget, SpendRecorder
from orchestrator.gateway.callbacks import CallbackChannel
from orchestrator.gateway.errors import Halt
from orchestrator.gateway.grant import Grant
from orchestrator.gateway.http_client import Clients
from orchestrator.gateway.meter import Meter
from orchestrator.gateway.prices import require_prices
from orchestrator.gateway.proxy import ProxyGrant
from orchestrator.gateway.retries import RetryPolicy
from orchestrator.gateway.server import listen
from orchestrator.gateway.upstream import Upstream


class Gateway:
    def __init__(
        self,
        port: int,
        budget: Budget,
        meter: Meter,
        holders: dict[str, Grant | CallbackChannel],
        passages: dict[str, ProxyGrant],
    ) -> None:
        self.port = port
        self._budget = budget
        self._meter = meter
        self._holders = holders
        self._passages = passages

    @property
    def spent_tokens(self) -> int:
        """The run's settled spend, without the reservations of calls in flight."""
        return self._budget.spent

    @property
    def spent_usd(self) -> float:
        """The cost of that spend, as far as its models have prices."""
        return self._budget.spent_usd

    def set_limits(self, tokens: int | None, usd: float | None) -> None:
        """Calls in flight keep their reservations; every later one is held to these."""
        self._budget.set_limits(tokens, usd)

    @asynccontextmanager
    async def grant(
        self, invocation: int, upstream: Upstream, tokens: int | None = None
    ) -> AsyncIterator[Grant]:
        """Let one invocation call one model, for up to `tokens`. On exit its calls are settled."""
        if self._budget.usd is not None:
            require_prices(upstream.config)
        grant = Grant(self._meter, invocation, upstream, tokens)
        self._holders[grant.token] = grant
        try:
            yield grant
        finally:
            del self._holders[grant.token]
            await grant.revoke()

    @asynccontextmanager
    async def callback_channel(self) -> AsyncIterator[CallbackChannel]:
        callback_channel = CallbackChannel()
        self._holders[callback_channel.token] = callback_channel
        try:
            yield callback_channel
        finally:
            del self._holders[callback_channel.token]
            callback_channel.close()

    @asynccontextmanager
    async def proxy_grant(
        self, hosts: Sequence[str], report: Callable[[str], None]
    ) -> AsyncIterator[ProxyGrant]:
        """Let one invocation reach `hosts`. On exit its connections are cut."""
        async with background_tasks() as connections:
            proxy_grant = ProxyGrant(hosts, report, connections)
            self._passages[proxy_grant.token] = proxy_grant
            try:
                yield proxy_grant
            finally:
                del self._passages[proxy_grant.token]


@asynccontextmanager
async def open_gateway(
    ledger: SpendRecorder,
    *,
    tokens: int | None,
    spent_tokens: int,
    on_halt: Callable[[Halt], None],
    usd: float | None = None,
    spent_usd: float = 0,
    concurrency: int | None = None,
    retries: RetryPolicy | None = None,
    dask_ports: Collection[int | None] = (),
) -> AsyncIterator[Gateway]:
    """Serve on loopback. If the ledger raises, the body is cancelled and that error comes out."""
    body = anyio.CancelScope()
    ledger_errors: list[Exception] = []

    def fail(error: Exception) -> None:
        ledger_errors.append(error)
        body.cancel()

    budget = Budget(tokens, spent_tokens, on_halt, usd=usd, spent_usd=spent_usd)
    holders: dict[str, Grant | CallbackChannel] = {}
    passages: dict[str, ProxyGrant] = {}
    try:
        async with aclosing(Clients()) as clients, listen(holders, passages, dask_ports) as port:
            meter = Meter(ledger, budget, clients, retries or RetryPolicy(), concurrency, fail)
            with body:
                yield Gateway(port, budget, meter, holders, passages)
    finally:
        if ledger_errors:
            raise ledger_errors[0]
