"""This module chooses a model's output cap, and corrects it by what the provider answers."""

import re

from orchestrator.config.model import ModelConfig
from orchestrator.gateway.budget import SMALLEST_USEFUL_OUTPUT
from orchestrator.gateway.errors import BadRequest, CallFailed, CapRejected
from orchestrator.gateway.log import warn
from orchestrator.gateway.model_data import model_data

_LOCAL_CAP = 1024
_PLAIN_CAP = 16_384
_REASONING_CAP = 64_000
_REASONING_FLOOR = 8192  # with less, a reply is likely to end before its reasoning does

_STATED_LIMIT = re.compile(r"(?:max_tokens: \d+ > |supports at most |is \[1, )(\d+)")
# The ways in which vLLM, OpenRouter, OpenAI and Anthropic say that a prompt and its cap do not fit.
_STATED_WINDOW = re.compile(
    r"(?:maximum context length is |context length is only |max_model_len=(?:max_total_tokens=)?"
    r"|context limit: \d+ \+ \d+ > )(\d+)"
)
_BLAMES_THE_CAP = re.compile(
    r"\d+ in the (completion|output)|\d+ output tokens|too large: \d+|max_\w*tokens=\d+"
    r"|context limit: \d+ \+"
)
# vLLM's "at least N input tokens" is no count: it stops counting where the cap no longer fits.
_STATED_PROMPT = re.compile(
    r"(\d+) (?:in the messages|of text input)|request has (\d+) input|context limit: (\d+) \+"
)


class OutputCap:
    """The cap on one model's replies, and its context window.

    A cap that the user has set is never raised.
    """

    def __init__(self, model: ModelConfig, window: int | None) -> None:
        data = model_data(model)
        self.window = window
        self.floor = _REASONING_FLOOR if data.reasons else SMALLEST_USEFUL_OUTPUT
        self._name = model.name
        self._is_default = model.max_output_tokens is None
        highest = data.output_limit or (2 * _REASONING_CAP if data.reasons else _REASONING_CAP)
        usual = min(_REASONING_CAP, highest) if data.reasons else _PLAIN_CAP
        if model.api == "local":
            usual = highest = _LOCAL_CAP
        self.initial = self.current = model.max_output_tokens or _within(usual, window)
        self._highest = model.max_output_tokens or max(_within(highest, window), self.initial)
        self._accepted = self.initial  # the highest cap that there is no cause to doubt

    def note_answer(self, sent: int) -> None:
        self._accepted = max(self._accepted, sent)

    def raise_after_cut(self, sent: int) -> bool:
        """Raise a default cap at which a reply was cut. Return whether the cap is now higher."""
        if sent == self.current < self._highest:
            self.current = self._highest
            warn(f"a reply of {self._name} was cut off, so its output cap is now {self.current:,}")
        return sent < self.current

    def after_refusal(self, sent: int, failure: CallFailed) -> int | None:
        """Learn from a refusal, and return a lower cap with which the call may succeed, if any."""
        if not isinstance(failure, BadRequest | CapRejected):
            return None
        error = str(failure)
        if sent > self._accepted:
            return self._lower_to(self._accepted, "a higher one was refused")
        if (window := _STATED_WINDOW.search(error)) and _BLAMES_THE_CAP.search(error):
            return self._fit(sent, int(window[1]), error)
        if isinstance(failure, CapRejected) and self._is_default:
            stated = _STATED_LIMIT.search(error)
            if 0 < (limit := int(stated[1]) if stated else _PLAIN_CAP) < sent:
                return self._lower_to(limit, "the model takes no more")
        return None

    def _fit(self, sent: int, window: int, error: str) -> int | None:
        """Return a cap that may fit the window beside the prompt, unless too little is left."""
        if self.window is None or window < self.window:
            self.window = window
            warn(f"{self._name} has a window of {window:,} tokens; set model.context_tokens to it")
            if self._is_default or self.current > window // 2:
                self._lower_to(_within(self._highest, window), "its window is small")
        lower = self.current if self.current < sent else sent // 2
        if prompt := _STATED_PROMPT.search(error):
            room = window - int(next(filter(None, prompt.groups())))
            lower = min(self.current, room) if room < sent else lower
        return lower if lower >= max(min(window // 8, _REASONING_FLOOR), 1) else None

    def _lower_to(self, cap: int, cause: str) -> int:
        if cap < self.current:
            self.current = cap
            warn(f"the output cap of {self._name} is now {cap:,}, since {cause}")
        self._highest = min(self._highest, cap)
        return self.current


def _within(cap: int, window: int | None) -> int:
    """Return a cap that leaves most of a window to the prompt, and half of a large one."""
    if window is None:
        return cap
    share = max(window // 4, _REASONING_CAP if window >= 2 * _REASONING_CAP else 1)
    return min(cap, share)
