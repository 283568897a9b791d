"""Keeps one invocation's messages, and replaces them with a log when they have grown long.

A message is never edited. Anthropic refuses signed reasoning once anything before it has changed,
and other providers refuse a tool call that has lost its reasoning. A log in plain text has neither.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    UserPromptPart,
)

from orchestrator.search.contexts.builder import Context
from orchestrator.text import BYTES_PER_TOKEN, clip, size_of

_TOOLS_SIZE = 1500
_SMALLEST_LOG = 600
_BRIEF_SIZE = 300
_REMARK_SIZE = 1200  # the model's own words hold its findings, which it cannot read again
_LOG_HEADING = """

# Your work so far

The conversation grew too long, so this log replaces it, without most of the older output. \
The files are as you left them. Go on from its end, using your tools as before. \
Later logs keep what you say, but not your reasoning, so say each finding in a line.

"""


@dataclass(frozen=True)
class LogEntry:
    """What the model said or did, and what came back, in plain text."""

    action: str
    result: str = ""

    @property
    def whole(self) -> str:
        return f"{self.action}\nResult:\n{self.result}" if self.result else self.action

    @property
    def brief(self) -> str:
        if not self.result:
            return clip(self.action, _REMARK_SIZE)
        last_line = clip(self.result.rpartition("\n")[2], 100)
        return clip(self.action, _BRIEF_SIZE) + (last_line and f"\nResult, at its end: {last_line}")


class Conversation:
    """Holds the messages of one invocation.

    They are only ever appended, so that each request is a cached prefix of the next.
    """

    def __init__(
        self, context: Context, input_tokens: int | None, trim: int = 0, log_apart: bool = False
    ) -> None:
        """With `log_apart`, a log is a message of its own, for caches that match whole messages."""
        self._context = context
        self._input_tokens = input_tokens
        self._trim = trim
        self._log_apart = log_apart
        self._steps: list[LogEntry] = []
        self._unread = 0  # the last steps, whose results the model has yet to see
        self._opening_tokens = self._opening_size / BYTES_PER_TOKEN
        self._tokens = 0.0  # of the next request, estimated
        self._begin("")

    @property
    def is_full(self) -> bool:
        return self._input_tokens is not None and self._tokens > self._input_tokens

    def add(
        self, reply: ModelResponse, answers: Sequence[ModelRequestPart], steps: Sequence[LogEntry]
    ) -> None:
        if reply.usage.input_tokens and not self._steps:
            self._opening_tokens = reply.usage.input_tokens
        self.messages += [reply, ModelRequest(answers)]
        self._steps += steps
        self._unread = len(steps)
        size = sum(size_of(step.whole) for step in steps)
        self._work_size += size
        if reply.usage.input_tokens:
            self._tokens = reply.usage.input_tokens + reply.usage.output_tokens
            size = sum(size_of(step.result) for step in steps)
        self._tokens += size / BYTES_PER_TOKEN

    def trim(self) -> bool:
        """Drop the old output, if the work has passed `trim` tokens. Return whether it had.

        A token written to a cache costs up to 25 times one read from it, so a trim pays only if
        it is rare and keeps little: a quarter of the limit whole, and an eighth in brief.
        """
        if not self._trim or self._tokens - self._opening_tokens <= self._trim:
            return False
        limit = int(self._trim * BYTES_PER_TOKEN)
        older, unread = self._steps[: -self._unread], self._steps[-self._unread :]
        latest = [step.whole for step in unread]
        unread_size = sum(map(size_of, latest))
        if unread_size > self._work_size // 2:
            return False  # too little would go
        whole = max(limit // 4, unread_size)
        self._begin(_log_of(older, latest, whole, whole + max(limit // 8, _SMALLEST_LOG)))
        return True

    def shrink(self) -> str | None:
        """Begin again with a log of at most half the work's size, and return that log.

        Returns None if the work is too short for that.
        """
        size = self._work_size // 2
        if self._input_tokens is not None:
            room = int(self._input_tokens * BYTES_PER_TOKEN) - self._opening_size
            size = min(size, max(room // 2, _SMALLEST_LOG))
        if size < _SMALLEST_LOG:
            return None
        *older, last = self._steps
        log = _log_of(older, [clip(last.whole, size // 2)], size // 2, size)
        self._begin(log)
        return log

    @property
    def _opening_size(self) -> int:
        return size_of(self._context.text) + _TOOLS_SIZE

    def _begin(self, log: str) -> None:
        texts = [self._context.rest, *([_LOG_HEADING + log] if log else [])]
        opening: list[ModelRequestPart] = [
            SystemPromptPart(self._context.stable),
            *map(UserPromptPart, texts if self._log_apart else ["".join(texts)]),
        ]
        self.messages: list[ModelMessage] = [ModelRequest(opening)]
        self._work_size = size_of(log)
        self._tokens = (self._opening_size + self._work_size) / BYTES_PER_TOKEN


def _log_of(steps: Sequence[LogEntry], latest: Sequence[str], whole: int, size: int) -> str:
    """Return a log that ends in `latest`.

    The steps before are whole up to `whole` bytes, in brief up to `size`, and then only counted.
    """
    older, entries = list(steps), list(reversed(latest))
    used = sum(map(size_of, entries)) + 50  # for the count
    while older and used + size_of(older[-1].whole) < whole:
        entries.append(older.pop().whole)
        used += size_of(entries[-1]) + 2
    while older and used + size_of(older[-1].brief) < size:
        entries.append(older.pop().brief)
        used += size_of(entries[-1]) + 2
    if older:
        entries.append(f"({len(older)} earlier steps are left out.)")
    return "\n\n".join(reversed(entries))
