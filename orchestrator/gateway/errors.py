"""The ways a call fails, and what a provider's error means for the run."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Halt:
    """Why the gateway takes no more calls: a limit finishes the run, a fault pauses it."""

    kind: Literal["tokens", "usd", "fault"]
    message: str


class CallFailed(Exception):
    """A call gave no usable answer. `status` and `code` are what an agent's client is told."""

    status = 502
    code = "provider_error"

    def body(self) -> dict[str, Any]:
        """An error in a shape that OpenAI's clients and Anthropic's both read."""
        error = {"type": self.code, "code": self.code, "message": str(self)}
        return {"type": "error", "error": error}


class BadRequest(CallFailed):
    status = 400
    code = "invalid_request_error"


class ContextOverflow(BadRequest):
    """The request is too long for the model. Only a shorter one can succeed."""

    code = "context_length_exceeded"


class UnknownToken(CallFailed):
    status = 401
    code = "invalid_api_key"


class UnknownRoute(CallFailed):
    status = 404
    code = "not_found_error"


class NoWebSockets(CallFailed):
    """The one status on which Codex turns to HTTP at the first try."""

    status = 426
    code = "upgrade_required"


class Halted(CallFailed):
    """The one refusal on which both Codex and Claude Code stop at the first try."""

    status = 429
    code = "insufficient_quota"


class ContentFiltered(CallFailed):
    """The provider's filter ended the reply, which says nothing about what was asked for."""

    def __init__(self) -> None:
        super().__init__("the provider's content filter ended the model's reply")


class Misconfigured(CallFailed):
    """Every call will fail like this one until a person fixes something."""


class Unavailable(CallFailed):
    """The provider may well take the same call later."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimited(Unavailable):
    pass


class Unreachable(Unavailable):
    pass


# Providers disagree on the status for each of these, so their words decide.
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credit)|credit balance|billing_hard_limit", re.IGNORECASE
)
_BAD_KEY = re.compile(r"(invalid|incorrect|pass a valid)[_ ]api[_ ]key|api key not valid", re.I)
_UNKNOWN_MODEL = re.compile(r"model_not_found|not a valid model|model not exist", re.IGNORECASE)
_OVERFLOW = re.compile(
    r"context[_ ](length|size|window|limit)|prompt is too long|input token count.{0,40}exceeds",
    re.IGNORECASE,
)
_CAP_TOO_HIGH = re.compile(
    r"max_(completion_|output_)?tokens.{0,80}(too large|range|less than|>)", re.I
)
_OVER_THE_RATE_ALONE = re.compile(r"request too large for", re.IGNORECASE)
_RATE_LIMIT_CODES = ("rate_limit_exceeded", "rate_limit_error", 429)
_MAX_DETAIL_CHARACTERS = 500


def diagnose(status: int, error: str, retry_after: float | None = None) -> CallFailed:
    """Name the failure behind an error body, which must already be free of the key."""
    error = _without_the_response(error)
    said = f"HTTP {status}: {_detail(error)}"
    if status == 402 or _NO_CREDIT.search(error):
        return Misconfigured(f"the account is out of credit ({said}). Add credit, then resume")
    if status == 401 or _BAD_KEY.search(error):
        # Without the provider's words, which often quote a part of the key.
        return Misconfigured(
            f"the key was rejected (HTTP {status}). "
            "Put a valid key in the variable that model.api_key_env names, then resume"
        )
    if status == 403:
        return Misconfigured(f"access was denied ({said}). Check the key's rights, then resume")
    if status in (404, 405) or 300 <= status < 400 or _UNKNOWN_MODEL.search(error):
        return Misconfigured(
            f"the model was not found ({said}). Check model.name and model.base_url, then resume"
        )
    if status == 429 and _OVER_THE_RATE_ALONE.search(error):
        return Misconfigured(
            f"one call is larger than the account's rate limit ({said}). "
            "Raise that limit, or lower model.context_tokens, then resume"
        )
    if status == 429:
        return RateLimited(f"the provider is limiting the rate of calls ({said})", retry_after)
    if status == 413 or _OVERFLOW.search(error):
        return ContextOverflow(f"the request does not fit the model's context ({said})")
    if status == 408 or status >= 500:
        return Unavailable(f"the provider failed ({said})", retry_after)
    if _CAP_TOO_HIGH.search(error):
        return Misconfigured(
            f"the output cap was rejected ({said}). Lower model.max_output_tokens, then resume"
        )
    if status >= 400:
        return BadRequest(f"the provider refused the request ({said})")
    return CallFailed(f"the provider's reply holds no answer ({said})")


def names_a_rate_limit(error: str) -> bool:
    match _parsed(_without_the_response(error)):
        case {"error": dict(named)} | dict(named):
            return any(named.get(field) in _RATE_LIMIT_CODES for field in ("code", "type"))
    return False


def _without_the_response(error: str) -> str:
    """A failed Responses call echoes its instructions, whose words must not be diagnosed."""
    match _parsed(error):
        case {"response": dict(response)} | ({"object": "response"} as response):
            return json.dumps({"error": response.get("error") or "no error is named"})
    return error


def _parsed(error: str) -> Any:
    try:
        return json.loads(error)
    except (ValueError, RecursionError):
        return None


def _detail(error: str) -> str:
    """The message inside an error body, as one short printable line."""
    match _parsed(error):
        case {"error": {"message": str(message)}} | {"error": str(message)}:
            error = message
    start = error[:_MAX_DETAIL_CHARACTERS]
    return " ".join("".join(c if c.isprintable() else " " for c in start).split()) or "no body"
