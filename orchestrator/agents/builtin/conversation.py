"""Keeps one invocation's messages, and replaces them with a log when the window is full."""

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
_LOG_HEADING = """

# Your work so far

The conversation grew too long, so this log replaces it, without most of the older output. \
The files are as you left them. Go on from its end, using your tools as before.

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
        last_line = clip(self.result.rpartition("\n")[2], 100)
        return clip(self.action, _BRIEF_SIZE) + (last_line and f"\nResult, at its end: {last_line}")


class Conversation:
    """Holds the messages of one invocation.

    They are only ever appended, so that each request is a cached prefix of the next.
    """

    def __init__(self, context: Context, input_tokens: int | None) -> None:
        self._context = context
        self._input_tokens = input_tokens
        self._steps: list[LogEntry] = []
        self._tokens = 0.0  # of the next request, estimated
        self._begin("")

    @property
    def is_full(self) -> bool:
        return self._input_tokens is not None and self._tokens > self._input_tokens

    def add(
        self, reply: ModelResponse, answers: Sequence[ModelRequestPart], steps: Sequence[LogEntry]
    ) -> None:
        self.messages += [reply, ModelRequest(answers)]
        self._steps += steps
        size = sum(size_of(step.whole) for step in steps)
        self._work_size += size
        if reply.usage.input_tokens:
            self._tokens = reply.usage.input_tokens + reply.usage.output_tokens
            size = sum(size_of(step.result) for step in steps)
        self._tokens += size / BYTES_PER_TOKEN

    def shrink(self) -> str | None:
        """Begin again with a log of at most half the work's size, and return that log.

        Returns None if the work is too short for that. Editing old messages instead would void
        the signatures on the model's reasoning.
        """
        size = self._work_size // 2
        if self._input_tokens is not None:
            room = int(self._input_tokens * BYTES_PER_TOKEN) - self._opening_size
            size = min(size, max(room // 2, _SMALLEST_LOG))
        if size < _SMALLEST_LOG:
            return None
        log = _log_of(self._steps, size)
        self._begin(log)
        return log

    @property
    def _opening_size(self) -> int:
        return size_of(self._context.text) + _TOOLS_SIZE

    def _begin(self, log: str) -> None:
        request = self._context.rest + (log and _LOG_HEADING + log)
        opening: list[ModelRequestPart] = [
            SystemPromptPart(self._context.stable),
            UserPromptPart(request),
        ]
        self.messages: list[ModelMessage] = [ModelRequest(opening)]
        self._work_size = size_of(log)
        self._tokens = (self._opening_size + self._work_size) / BYTES_PER_TOKEN


def _log_of(steps: Sequence[LogEntry], size: int) -> str:
    """Return the latest steps whole, earlier ones in brief, and a count of the rest."""
    older = list(steps)
    entries = [clip(older.pop().whole, size // 2)]
    used = size_of(entries[0]) + 50  # for the count
    while older and used + size_of(older[-1].whole) < size // 2:
        entries.append(older.pop().whole)
        used += size_of(entries[-1]) + 2
    while older and used + size_of(older[-1].brief) < size:
        entries.append(older.pop().brief)
        used += size_of(entries[-1]) + 2
    if older:
        entries.append(f"({len(older)} earlier steps are left out.)")
    return "\n\n".join(reversed(entries))
