"""An upper bound on the tokens of a prompt, without the provider's tokenizer."""

import hashlib
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from orchestrator.gateway.dialects.validation import CACHE_MARKS
from orchestrator.gateway.json_body import Json, encode

# What a provider's chat template and tool preamble add to a prompt.
OVERHEAD_TOKENS = 1024
IMAGE_TOKENS = 50_000
# Text and code take 3 to 5 bytes a token; hardly anything takes this many.
MOST_BYTES_PER_TOKEN = 12

# Fields that label or carry a call, and are no part of what the model reads.
_UNREAD = {"stream", "stream_options", "prompt_cache_key", "client_metadata", *CACHE_MARKS}
# Enough for an agent's main conversation to outlast its side calls.
_COUNTS_KEPT = 32


@dataclass(frozen=True)
class PromptSegment:
    """One message of a prompt, or all that stands before the messages."""

    digest: bytes
    text_bytes: int
    images: int
    sealed: bool  # it holds earlier output in encrypted form, whose size says nothing certain
    deferred: bool  # it defines tools that the provider counts only once they are used

    @classmethod
    def of(
        cls, content: Json, images: Sequence[str] = (), *, sealed: bool = False
    ) -> "PromptSegment":
        encoded = encode(content)
        return cls(
            digest=hashlib.sha256(encode(_as_read(content))).digest(),
            text_bytes=len(encoded) - sum(map(len, images)),
            images=len(images),
            sealed=sealed,
            deferred=b'"defer_loading":true' in encoded,
        )

    @classmethod
    def before(cls, messages: str, body: Json, images: Sequence[str] = ()) -> "PromptSegment":
        rest = {name: body[name] for name in body if name != messages and name not in _UNREAD}
        return cls.of(rest, images)


@dataclass(frozen=True)
class _Count:
    parts: tuple[PromptSegment, ...]
    tokens: int
    output_before: int  # what the model had written by the time of this prompt


class PromptBounds:
    """One invocation's prompts. Most extend an earlier one, which the provider has counted."""

    def __init__(self) -> None:
        self._counts: deque[_Count] = deque(maxlen=_COUNTS_KEPT)
        self.output = 0  # all that the model has written for this invocation

    def bound(self, parts: tuple[PromptSegment, ...]) -> int:
        """The count of what is unchanged, and a token for each byte of the rest."""
        known = self._longest_prefix(parts)
        new = parts[len(known.parts) :]
        tokens = sum(part.text_bytes + part.images * IMAGE_TOKENS for part in new)
        if any(part.sealed for part in new):
            tokens += self.output - known.output_before
        return known.tokens + tokens + OVERHEAD_TOKENS

    def learn(self, parts: tuple[PromptSegment, ...], tokens: int, output_before: int) -> None:
        """Keep a provider's count, unless it may leave out something that a later one includes."""
        known = self._longest_prefix(parts)
        plain_bytes = sum(part.text_bytes for part in parts if not part.sealed)
        credible = tokens >= max(known.tokens, plain_bytes // MOST_BYTES_PER_TOKEN)
        if credible and not any(part.deferred for part in parts):
            self._counts.append(_Count(parts, tokens, output_before))

    def _longest_prefix(self, parts: tuple[PromptSegment, ...]) -> _Count:
        digests = [part.digest for part in parts]
        prefixes = [
            count
            for count in self._counts
            if [part.digest for part in count.parts] == digests[: len(count.parts)]
        ]
        return max(
            prefixes, key=lambda count: (len(count.parts), count.tokens), default=_Count((), 0, 0)
        )


def _as_read(message: Json) -> Json:
    """Without the cache marks, which agents move to the newest message on every call."""
    content: Any = message.get("content")
    if isinstance(content, str):
        content = [{"type": "text", "text": content}]
    if isinstance(content, list):
        content = [_unmarked(block) if isinstance(block, dict) else block for block in content]
    return {**_unmarked(message), "content": content}


def _unmarked(block: Json) -> Json:
    return {name: block[name] for name in sorted(block) if name not in CACHE_MARKS}
