"""This module keeps a run from paying again and again for a reply that the output cap cuts off."""

import hashlib
from collections import Counter

from orchestrator.gateway.dialects.base import Ending, ProviderRequest
from orchestrator.gateway.errors import BadRequest, Halted
from orchestrator.gateway.upstream import Upstream

_EMPTY_CUTS_BEFORE_PAUSE = 3
_REQUESTS_KEPT = 1000
_CURE = "Raise model.max_output_tokens, or lower model.reasoning_effort"


class CutReplies:
    """Remembers the requests whose replies were cut off at a cap that the gateway chose.

    Where a run samples the same request on purpose, `allow_repeats` lets it.
    """

    def __init__(self, *, allow_repeats: bool = False) -> None:
        self._allow_repeats = allow_repeats
        self._caps: dict[bytes, int] = {}  # by request
        self._empty_in_a_row: Counter[Upstream] = Counter()

    def refuse_repeat(self, request: ProviderRequest, cap: int) -> None:
        """Raise BadRequest if this very request has been cut off at this cap, or a higher one."""
        if self._caps and cap <= (before := self._caps.get(_digest(request), 0)):
            raise BadRequest(
                f"the reply to this request was cut off at {before:,} tokens, so it is not sent "
                f"again unchanged. {_CURE}"
            )

    def note(
        self, upstream: Upstream, request: ProviderRequest, cap: int, ending: Ending
    ) -> Halted | None:
        """Note how an answer ended, and return the reason to pause the run, if there is one."""
        if upstream.config.api == "local" or cap == request.output_cap:
            return None  # it cost nothing, or the caller asked for no more
        if ending.has_content:
            self._empty_in_a_row[upstream] = 0
        if not ending.is_cut:
            return None
        if not self._allow_repeats:
            self._caps[_digest(request)] = cap
            if len(self._caps) > _REQUESTS_KEPT:
                del self._caps[next(iter(self._caps))]
        if upstream.output_cap.raise_after_cut(cap) or ending.has_content:
            return None
        self._empty_in_a_row[upstream] += 1
        if (count := self._empty_in_a_row[upstream]) < _EMPTY_CUTS_BEFORE_PAUSE:
            return None
        return Halted(
            f"{upstream}: {count} replies in a row were cut off at the output limit of {cap:,} "
            f"tokens, before any answer. {_CURE}, then resume"
        )


def _digest(request: ProviderRequest) -> bytes:
    return hashlib.sha256(b"".join(segment.digest for segment in request.segments)).digest()
