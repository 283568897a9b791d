"""This module sends one HTTP request to a provider, and tracks what is known of its usage."""

import json
import re
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import Any

import anyio
import httpx2

from orchestrator.gateway.connections import describe_error, keep_connection_alive, no_connection
from orchestrator.gateway.dialects.base import Ending, ProviderRequest
from orchestrator.gateway.errors import (
    TIMED_OUT_UPSTREAM,
    BrokeOff,
    CallFailed,
    ContextOverflow,
    Misconfigured,
    NotAnAnswer,
    Unavailable,
    diagnose,
    names_a_rate_limit,
)
from orchestrator.gateway.json_body import Json, encode, parse_object
from orchestrator.gateway.log import warn
from orchestrator.gateway.retries import retry_after
from orchestrator.gateway.upstream import Upstream
from orchestrator.usage import Usage

Relay = Callable[[bytes], Awaitable[None]]  # passes a stream's events on to the agent

_MAX_REPLY_BYTES = 32 * 2**20
_MAX_STREAM_BYTES = 4 * _MAX_REPLY_BYTES  # each token comes in an envelope of its own
_NAMES_STREAMING = re.compile(r"\bstream(ing|_options)?\b", re.IGNORECASE)
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_CONNECT_SECONDS = 20


class RetryAdjusted(Exception):
    """The gateway has adapted to a refusal, so the call is worth sending again."""

    def __init__(self, **changes: Any) -> None:
        self.changes = changes  # to the `ProviderRequest`, for this call alone


class ProviderCall:
    """One HTTP request to a provider. Its `usage` can be read however the request ends."""

    def __init__(
        self,
        client: httpx2.AsyncClient,
        upstream: Upstream,
        idle_seconds: float,
        on_progress: Callable[[], None],
    ) -> None:
        self._on_progress = on_progress
        self._client = client
        self._idle_seconds = idle_seconds
        self._upstream = upstream
        self._parser = upstream.dialect.response_parser()
        self._billable = False

    @property
    def usage(self) -> Usage | None:
        """What the provider may bill for this call, or None if that is unknown."""
        return self._parser.usage if self._billable else Usage()

    @property
    def usage_so_far(self) -> Usage | None:
        """What a stream had counted before it ended. The output may have grown since."""
        return self._parser.usage_so_far

    @property
    def ending(self) -> Ending:
        return self._parser.ending

    @property
    def answered(self) -> bool:
        return self._parser.complete

    async def run(self, request: ProviderRequest, output_cap: int, relay: Relay | None) -> str:
        """Send the request and return the reply's body, or pass its events to `relay`.

        The provider is asked for a stream either way, since a long silence looks like a broken
        connection.
        """
        upstream = self._upstream
        await upstream.renew_token()
        url, body = upstream.url_and_body(request, output_cap)
        post = self._client.build_request(
            "POST",
            url,
            content=encode(body),
            headers=upstream.headers(request.headers),
            timeout=httpx2.Timeout(self._idle_seconds, connect=_CONNECT_SECONDS),
            extensions={"trace": keep_connection_alive},
        )
        await anyio.lowlevel.checkpoint_if_cancelled()
        self._billable = True
        try:
            async with aclosing(await self._client.send(post, stream=True)) as response:
                if not response.is_success:
                    self._billable = response.status_code in TIMED_OUT_UPSTREAM
                    refusal = await self._refusal(request, body, response)
                    raise self._with_lower_cap(refusal, output_cap)
                if "text/event-stream" not in response.headers.get("content-type", ""):
                    reply = await _read(response)
                elif relay:
                    await self._relay_events(response, relay)
                    return ""
                else:
                    reply = await self._collect_events(response)
        except _NEVER_SENT as error:
            self._billable = False
            raise no_connection(error, upstream) from None
        except httpx2.RequestError as error:
            if self.answered:  # only the end of the stream is missing
                return ""
            raise self._broken(error) from None
        if not self._parser.take_body(reply):
            raise self._failure(response, reply)
        if relay:
            raise CallFailed("the provider did not stream its reply, though it was asked to")
        if not request.may_stream:  # so the stream was what it refused
            self._stop_streaming("it refuses to stream")
        return upstream.redact_answer(reply)

    async def _refusal(
        self, request: ProviderRequest, sent: Json, response: httpx2.Response
    ) -> Exception:
        """Return the exception for a reply with an error status."""
        try:
            error = await _read(response)
        except httpx2.RequestError:
            error = ""  # the status says enough
        if response.status_code == 400 and self._upstream.dialect.adapt(sent, error):
            return RetryAdjusted()
        only_we_stream = sent.get("stream") and not request.streamed
        if only_we_stream and response.status_code in (400, 422) and _NAMES_STREAMING.search(error):
            return RetryAdjusted(may_stream=False)
        if request.long_cache and response.status_code == 400 and re.search(r"\bttl\b", error):
            self._upstream.cache_lifetime.keep_short()
            warn(f"{self._upstream} refuses to cache for an hour")
            return RetryAdjusted()
        redacted = self._upstream.redact_error(error)
        failure = diagnose(response.status_code, redacted, retry_after(response.headers))
        self._billable = isinstance(failure, BrokeOff)
        return failure

    def _with_lower_cap(self, refusal: Exception, sent: int) -> Exception:
        """Return `RetryAdjusted` in place of a refusal that a lower output cap may cure."""
        cap = self._upstream.output_cap
        if isinstance(refusal, CallFailed) and (lower := cap.after_refusal(sent, refusal)):
            return RetryAdjusted(output_cap=lower) if lower < cap.current else RetryAdjusted()
        return refusal

    async def _collect_events(self, response: httpx2.Response) -> str:
        """Read a stream to its end, and return the body of the same reply unstreamed."""
        events, size = [], 0
        try:
            async for event in httpx2.EventSource(response, max_event_size=_MAX_REPLY_BYTES):
                if not self._parser.take_event(event.data):
                    raise self._failure(response, event.data)
                if (size := size + len(event.data)) > _MAX_STREAM_BYTES:
                    raise CallFailed(f"the provider's stream is over {_MAX_STREAM_BYTES >> 20} MiB")
                events.append(event.data)
                if self._parser.begun:
                    self._on_progress()
        except httpx2.RequestError:
            if not self.answered:  # else only the end of the stream is missing
                raise
        else:
            self._upstream.streams_report_usage |= self._parser.usage is not None
            is_normal = self.answered and self.ending.has_content
            if is_normal and not self._upstream.streams_report_usage:
                self._stop_streaming("its streams report no usage")
        if not self.answered:
            raise BrokeOff("the provider's stream ended before its answer did")
        whole = self._upstream.dialect.assemble(filter(None, map(parse_object, events)))
        return json.dumps(whole)

    def _stop_streaming(self, cause: str) -> None:
        if self._upstream.streams:
            self._upstream.streams = False
            warn(f"{self._upstream} is asked for whole replies from now on, since {cause}")

    async def _relay_events(self, response: httpx2.Response, relay: Relay) -> None:
        """Pass a stream's events on as they come, with the key redacted.

        Those before the answer are held back, so that the agent never sees an attempt that is
        retried.
        """
        buffered = ""
        async for event in httpx2.EventSource(response, max_event_size=_MAX_REPLY_BYTES):
            if not self._parser.take_event(event.data):
                failure = self._failure(response, event.data)
                if buffered and not isinstance(failure, Unavailable | NotAnAnswer):
                    await relay(self._upstream.redact_answer(buffered).encode())
                raise failure
            lines = [] if event.event == "message" else [f"event: {event.event}"]
            lines += [f"data: {line}" for line in event.data.split("\n")]
            buffered += "\n".join(lines) + "\n\n"
            if self._parser.begun or self.answered or len(buffered) > _MAX_REPLY_BYTES:
                self._on_progress()
                await relay(self._upstream.redact_answer(buffered).encode())
                buffered = ""
        if not self.answered:
            raise BrokeOff("the provider's stream ended before its answer did")

    def _failure(self, response: httpx2.Response, error: str) -> CallFailed:
        """Return the failure for an error that came with a success status.

        An overload, a server error, a limit of the account or an overflow costs nothing if it comes
        before any of the answer, unless the provider reports usage with it.
        """
        error = self._upstream.redact_error(error)
        status = 429 if names_a_rate_limit(error) else response.status_code
        failure = diagnose(status, error, retry_after(response.headers))
        if self._parser.begun and isinstance(failure, Unavailable | NotAnAnswer):
            return BrokeOff(f"the provider's reply broke off: {failure}")
        if isinstance(failure, Unavailable) or (status == 429 and not self._parser.begun):
            if (usage := self._parser.usage) and usage.tokens:
                # It was billed, so it is not retried blindly.
                return BrokeOff(str(failure), retry_after(response.headers))
            self._billable = False
        elif isinstance(failure, Misconfigured | ContextOverflow) and not self._parser.begun:
            self._billable = bool(self._parser.usage or self._parser.usage_so_far)
        return failure

    def _broken(self, error: httpx2.RequestError) -> CallFailed:
        """Return the failure for a reply that could not be read to its end."""
        if isinstance(error, httpx2.ReadTimeout):
            return BrokeOff(
                f"the provider was silent for {self._idle_seconds:g} s (gateway.idle_timeout)"
            )
        kind = CallFailed if isinstance(error, httpx2.SSEError) else BrokeOff
        return kind(f"the provider's reply broke off ({describe_error(error, self._upstream)})")


async def _read(response: httpx2.Response) -> str:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > _MAX_REPLY_BYTES:
            raise CallFailed(f"the provider's reply is over {_MAX_REPLY_BYTES >> 20} MiB")
    return body.decode(errors="replace")
