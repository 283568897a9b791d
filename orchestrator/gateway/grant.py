"""This module defines `Grant`, one invocation's right to call one model."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio

from orchestrator.errors import OUTAGE_MESSAGE
from orchestrator.gateway.budget import Budget
from orchestrator.gateway.dialects.base import Completion, Dialect, Prompt, ProviderRequest
from orchestrator.gateway.errors import (
    CallFailed,
    ContextOverflow,
    Halted,
    NotAnAnswer,
    Unavailable,
    UnknownToken,
)
from orchestrator.gateway.http_client import Relay
from orchestrator.gateway.meter import Caller
from orchestrator.gateway.retrier import Retrier
from orchestrator.gateway.retries import Outage
from orchestrator.gateway.upstream import Upstream
from orchestrator.gateway.waits import WaitTracker

# More calls wait unread, so that one agent can fill neither the process's memory nor the queue.
_CALLS_AT_ONCE = 16


class Grant:
    """One invocation's right to call one model, up to an optional token cap.

    An agent in a sandbox sends `token` in place of the provider's key. Code in the run process
    calls `ask`. Both go through the `Meter`, which charges the cap and the run's budget. The
    properties say how the latest call went, so that the engine can tell a provider's failure from
    an agent's. `Gateway.grant` makes a grant, and revokes it when the invocation ends.
    """

    def __init__(
        self,
        retrier: Retrier,
        invocation: int,
        upstream: Upstream,
        tokens: int | None,
        cap_name: str = "trial's token cap",
    ) -> None:
        self.token = f"sla-{secrets.token_urlsafe(32)}"
        self._retrier = retrier
        cap = Budget(tokens, 0, on_halt=lambda halt: None, name=cap_name)
        self._caller = Caller(invocation, upstream, cap)
        self._slots = anyio.Semaphore(_CALLS_AT_ONCE, fast_acquire=True)
        self._calls: dict[anyio.CancelScope, anyio.Event] = {}
        self._revoked = False
        self.has_called = False

    @property
    def upstream(self) -> Upstream:
        return self._caller.upstream

    @property
    def dialect(self) -> Dialect:
        return self._caller.upstream.dialect

    @property
    def fault(self) -> str | None:
        """Why the last call failed, if it did. A call that is only cancelled does not count."""
        failure = self._caller.failure
        return str(failure) if failure and not self.capped else None

    @property
    def overflowed(self) -> bool:
        """Whether the last call failed because it did not fit the model's context."""
        return isinstance(self._caller.failure, ContextOverflow)

    @property
    def warning(self) -> str | None:
        """What the gateway has noticed and logged of a server that answered amiss."""
        return self._caller.warning

    @property
    def unanswered(self) -> bool:
        """Whether the provider has been called, and has not answered once."""
        return self._caller.silent_since is not None and self._caller.answers == 0

    @property
    def silent_seconds(self) -> float:
        """How long the provider has said nothing in the latest call, if that is unanswered."""
        since = self._caller.silent_since
        return 0.0 if since is None else anyio.current_time() - since

    @property
    def broke_off(self) -> bool:
        """Whether the last call failed on the provider's side, so that another might succeed."""
        failure = self._caller.failure
        return type(failure) is CallFailed or isinstance(failure, Unavailable | NotAnAnswer)

    @property
    def lost_to_outage(self) -> bool:
        """Whether the last call was given up, by the agent or the run, during an outage.

        It is never so for a provider that has not answered yet, whose failures need a person.
        """
        failure = self._caller.failure
        timed_out = isinstance(failure, Halted) and str(failure).startswith(OUTAGE_MESSAGE)
        no_room_to_retry = self._caller.cap.closed and not self.capped
        failed = timed_out or no_room_to_retry or isinstance(failure, Unavailable)
        return failed and self._retrier.waits_for(self.upstream)

    @property
    def outage(self) -> Outage | None:
        """The outage that one of this grant's calls is waiting out."""
        return self._retrier.outage(self._caller)

    @property
    def waits(self) -> WaitTracker:
        return self._caller.waits

    @property
    def capped(self) -> bool:
        """Whether a call did not fit this grant's cap, so that it and later ones are refused.

        A retry that does not fit, after a broken attempt was charged for, is a fault instead.
        """
        return self._caller.cap.closed and not self._caller.was_charged_in_vain

    @property
    def spent_tokens(self) -> int:
        return self._caller.cap.spent

    @property
    def last_call_tokens(self) -> int:
        return self._caller.last_tokens

    def variables(self, gateway_url: str) -> dict[str, str]:
        """Return the environment for an agent that reaches the gateway at `http://HOST:PORT`."""
        return self.dialect.variables(gateway_url.rstrip("/"), self.token)

    async def ask(self, prompt: Prompt) -> Completion:
        """Make one metered call without tools, and return the model's answer."""
        async with self.calling():
            reply = await self.forward(
                self.dialect.validate(self.dialect.build_request(prompt)), None
            )
        return self.dialect.parse_completion(prompt, reply)

    async def wait_for_provider(self) -> None:
        """Wait while the model's calls are held, until it is back or the gateway halts."""
        with suppress(Halted):
            async with self.calling():
                await self._retrier.wait_until_back(self._caller)

    async def forward(self, request: ProviderRequest, relay: Relay | None) -> str:
        """Make a metered call. Use it only inside `calling`."""
        self.has_called = True
        return await self._retrier.call(self._caller, request, relay)

    @asynccontextmanager
    async def calling(self) -> AsyncIterator[None]:
        """Wrap one call, so that its failure is recorded and `revoke` can cancel it."""
        if self._revoked:
            raise UnknownToken("the invocation has ended")
        scope = anyio.CancelScope()
        ended = self._calls[scope] = anyio.Event()
        try:
            with scope:
                async with self._slots:
                    yield
        except CallFailed as failure:
            self._caller.failure = failure
            raise
        finally:
            del self._calls[scope]
            ended.set()
        if scope.cancelled_caught:
            raise UnknownToken("the invocation has ended")

    async def revoke(self) -> None:
        """Cancel the calls in flight, and return once each is settled."""
        self._revoked = True
        for scope in self._calls:
            scope.cancel()
        with anyio.CancelScope(shield=True):
            for ended in list(self._calls.values()):
                await ended.wait()
        if self.lost_to_outage:
            self._retrier.note_abandoned(self._caller)
