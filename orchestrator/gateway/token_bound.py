"""This module gives an upper bound on a prompt's tokens, without the provider's tokenizer."""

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
        """Measure one message. `images` holds the data of the inline images in it."""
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
        """Measure all that the model reads of `body`, except the field that `messages` names."""
        rest = {name: body[name] for name in body if name != messages and name not in _UNREAD}
        return cls.of(rest, images)


@dataclass(frozen=True)
class _Count:
    """A provider's token count for an earlier prompt."""

    segments: tuple[PromptSegment, ...]
    tokens: int
    output_before: int  # what the model had written by the time of this prompt


class PromptBounds:
    """Bounds the tokens of one invocation's prompts.

    Most prompts extend an earlier one, which the provider has already counted.
    """

    def __init__(self) -> None:
        self._counts: deque[_Count] = deque(maxlen=_COUNTS_KEPT)
        self.output = 0  # all that the model has written for this invocation

    def bound(self, segments: tuple[PromptSegment, ...]) -> int:
        """Return the known count of the unchanged prefix, plus a token for each other byte."""
        known = self._longest_prefix(segments)
        new = segments[len(known.segments) :]
        tokens = sum(segment.text_bytes + segment.images * IMAGE_TOKENS for segment in new)
        if any(segment.sealed for segment in new):
            tokens += self.output - known.output_before
        return known.tokens + tokens + OVERHEAD_TOKENS

    def counted(self, segments: tuple[PromptSegment, ...]) -> int:
        """Return the provider's count of the longest earlier prompt that this one extends, or 0."""
        return self._longest_prefix(segments).tokens

    def learn(self, segments: tuple[PromptSegment, ...], tokens: int, output_before: int) -> None:
        """Keep a provider's count, unless it may leave out something that a later one includes."""
        known = self._longest_prefix(segments)
        plain_bytes = sum(segment.text_bytes for segment in segments if not segment.sealed)
        credible = tokens >= max(known.tokens, plain_bytes // MOST_BYTES_PER_TOKEN)
        if credible and not any(segment.deferred for segment in segments):
            self._counts.append(_Count(segments, tokens, output_before))

    def _longest_prefix(self, segments: tuple[PromptSegment, ...]) -> _Count:
        digests = [segment.digest for segment in segments]
        prefixes = [
            count
            for count in self._counts
            if [segment.digest for segment in count.segments] == digests[: len(count.segments)]
        ]
        return max(
            prefixes,
            key=lambda count: (len(count.segments), count.tokens),
            default=_Count((), 0, 0),
        )


def _as_read(message: Json) -> Json:
    """Return a message without its cache marks, which agents move on every call."""
    content: Any = message.get("content")
    if isinstance(content, str):
        content = [{"type": "text", "text": content}]
    if isinstance(content, list):
        content = [_unmarked(block) if isinstance(block, dict) else block for block in content]
    return {**_unmarked(message), "content": content}


def _unmarked(block: Json) -> Json:
    return {name: block[name] for name in sorted(block) if name not in CACHE_MARKS}
