"""This module defines the ways in which a call fails, and classifies a provider's errors."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

# A proxy gave up waiting, so the model behind it may have done the work.
TIMED_OUT_UPSTREAM = (504, 524)
# DeepSeek, vLLM and Z.ai give these as the finish reason of a reply that they could not complete.
SERVER_GAVE_UP = ("insufficient_system_resource", "abort", "network_error")
# Providers disagree on the status for each of these, so the error's text decides.
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credit)|credit[_ ]balance|billing_hard_limit", re.IGNORECASE
)
_SPEND_LIMIT = re.compile(
    r"spend_limit_(reached|exceeded)|usage_limit_(reached|exceeded)"
    r"|reached your specified [\w ]{0,20}usage limits|exceeded its [\w ]{0,20}spending cap"
    r"|key limit exceeded|budget has been exceeded",
    re.IGNORECASE,
)
_NO_BILLING = re.compile(
    r"billing_not_active|linked_billing_required|organization_on_hold|BILLING_DISABLED"
)
_NEEDS_WORKSPACE = re.compile(r"anthropic-workspace-id", re.IGNORECASE)
_POLICY_CODE = re.compile(r"policy|content_filter")
_BAD_KEY = re.compile(r"(invalid|incorrect|pass a valid)[_ ]api[_ ]key|api key not valid", re.I)
_UNKNOWN_MODEL = re.compile(r"model_not_found|not a valid model|model not exist", re.IGNORECASE)
_OVERFLOW = re.compile(
    r"context[_ ](length|size|window|limit)|prompt is too long|input token count.{0,40}exceeds"
    r"|greater than max_model_len",
    re.IGNORECASE,
)
_CAP_TOO_HIGH = re.compile(
    r"max_(completion_|output_)?tokens.{0,80}(too large|range|less than|>)", re.I
)
_OVER_THE_RATE_ALONE = re.compile(r"request too large for", re.IGNORECASE)
_RATE_LIMIT_CODES = ("rate_limit_exceeded", "rate_limit_error", "429")
_OVERLOAD_CODES = (
    *("overloaded_error", "overloaded", "server_is_overloaded", "slow_down"),
    *("service_unavailable", "service_unavailable_error", "UNAVAILABLE", "503", "529"),
)
_SERVER_ERROR_CODES = ("api_error", "server_error", "internal_error", "internal_server_error")
_REFUSAL_CODE = re.compile(r"invalid|policy|filter|permission|authentication|not_found|^4\d\d$")
_REWORD = "Reword the task, use another model, or ask the provider to allow this work"
_NO_ERROR = "no error is named"
_MAX_DETAIL_CHARACTERS = 500


@dataclass(frozen=True)
class Halt:
    """The reason why the gateway takes no more calls.

    A limit (`tokens` or `usd`) finishes the run, and a `fault` pauses it.
    """

    kind: Literal["tokens", "usd", "fault"]
    message: str


class CallFailed(Exception):
    """A call gave no usable answer. `status` and `code` are what an agent's client is told."""

    status = 502
    code = "provider_error"

    def body(self) -> dict[str, Any]:
        """Return the error in a shape that both OpenAI's and Anthropic's clients read."""
        error = {"type": self.code, "code": self.code, "message": str(self)}
        return {"type": "error", "error": error}


class BadRequest(CallFailed):
    """The gateway or the provider refused the request itself."""

    status = 400
    code = "invalid_request_error"


class ContextOverflow(BadRequest):
    """The request is too long for the model. Only a shorter one can succeed."""

    code = "context_length_exceeded"


class UnknownToken(CallFailed):
    """The token was never issued, or its invocation has ended."""

    status = 401
    code = "invalid_api_key"


class UnknownRoute(CallFailed):
    """The gateway does not serve this method and path for this token."""

    status = 404
    code = "not_found_error"


class NoWebSockets(CallFailed):
    """The client asked for a WebSocket.

    426 is the only status on which Codex falls back to HTTP at the first try.
    """

    status = 426
    code = "upgrade_required"


class Halted(CallFailed):
    """The budget or the grant's cap is closed, so no more calls are taken.

    This is the only status and code on which both Codex and Claude Code stop at the first try.
    """

    status = 429
    code = "insufficient_quota"


class KeepsFailing(CallFailed):
    """An invocation's calls keep failing, though probes do not. Its status stops retries."""

    status = 400


class NotAnAnswer(CallFailed):
    """The provider reported success, but sent neither an answer nor an error."""


class ContentFiltered(CallFailed):
    """The provider's filter ended the reply, which says nothing about what was asked for."""

    def __init__(self, detail: str = "") -> None:
        detail = f" ({_one_line(detail)})" if detail else ""
        super().__init__(
            f"the provider's content filter ended the model's reply{detail}. {_REWORD}"
        )


class Misconfigured(CallFailed):
    """Every call will fail like this one until a person fixes something."""


class CapRejected(Misconfigured):
    """The model does not take so high an output cap."""


class Unavailable(CallFailed):
    """The provider may well take the same call later."""

    def __init__(self, message: str, retry_after: float | None = None, cure: str = "") -> None:
        super().__init__(message)
        self.cure = cure  # what a person can do if it lasts, where that is known
        self.retry_after = retry_after


class RateLimited(Unavailable):
    """The provider refused the call because calls are coming too fast."""


class DailyQuota(RateLimited):
    """The day's calls or tokens are used up, so a short wait will not help."""


class ServerError(Unavailable):
    """The provider failed before it answered, perhaps because of something in the request."""


class BrokeOff(Unavailable):
    """The reply was cut, fell silent or timed out, so the provider may bill for the call."""


class Unreachable(Unavailable):
    """No connection to the provider was made, so the call was never sent."""


def diagnose(status: int, error: str, retry_after: float | None = None) -> CallFailed:
    """Return the failure that a provider's error means.

    The key must already be redacted from `error`.
    """
    match _parsed(error):
        case {"choices": [{"finish_reason": reason}]} if reason in SERVER_GAVE_UP:
            return Unavailable(f"the provider could not finish its reply ({reason})", retry_after)
    error = _without_the_response(error)
    cause = f"HTTP {status}: {_detail(error)}"
    if _SPEND_LIMIT.search(error):
        return Misconfigured(
            f"the account has reached a spend limit ({cause}). "
            "Raise that limit at the provider, or wait until it resets, then resume"
        )
    if _NO_BILLING.search(error):
        return Misconfigured(
            f"the account's billing is not active ({cause}). Set it up at the provider, then resume"
        )
    if status in (400, 401, 403) and _NEEDS_WORKSPACE.search(error):
        return Misconfigured(
            f"the key needs a workspace ({cause}). "
            "Name one as anthropic-workspace-id in model.headers, then resume"
        )
    if status == 407:
        return Misconfigured("the proxy wants a password (HTTP 407). Check HTTP_PROXY, then resume")
    if status == 402 or _NO_CREDIT.search(error):
        return Misconfigured(f"the account is out of credit ({cause}). Add credit, then resume")
    if status == 401 or _BAD_KEY.search(error):
        # Without the provider's message, which often quote a part of the key.
        return Misconfigured(
            f"the key was rejected (HTTP {status}). "
            "Put a valid key in the variable that model.api_key_env names, then resume"
        )
    codes = _codes(error)
    if status != 429 and any(code in _OVERLOAD_CODES for code in codes):
        return Unavailable(f"the provider is overloaded ({cause})", retry_after)
    if status == 403:
        return Misconfigured(f"access was denied ({cause}). Check the key's rights, then resume")
    if status in (404, 405) or 300 <= status < 400 or _UNKNOWN_MODEL.search(error):
        return Misconfigured(
            f"the model was not found ({cause}). Check model.name and model.base_url, then resume"
        )
    if status == 429 and _OVER_THE_RATE_ALONE.search(error):
        return Misconfigured(
            f"one call is larger than the account's rate limit ({cause}). "
            "Raise that limit, or lower model.context_tokens or model.max_output_tokens, "
            "then resume"
        )
    if status == 429:
        return _rate_limit(error, cause, retry_after)
    if status == 413 or _OVERFLOW.search(error):
        return ContextOverflow(f"the request does not fit the model's context ({cause})")
    if status in (503, 529):
        return Unavailable(f"the provider failed ({cause})", retry_after)
    if status in TIMED_OUT_UPSTREAM:
        return BrokeOff(f"the provider failed ({cause})", retry_after)
    if status == 408 or status >= 500:
        return ServerError(f"the provider failed ({cause})", retry_after)
    if _CAP_TOO_HIGH.search(error):
        return CapRejected(
            f"the output cap was rejected ({cause}). Lower model.max_output_tokens, then resume"
        )
    refuses = any(_REFUSAL_CODE.search(code) for code in codes if code != "408")
    if not refuses and (
        any(code in _SERVER_ERROR_CODES for code in codes) or (status < 300 and _is_error(error))
    ):
        return ServerError(f"the provider failed ({cause})", retry_after)
    if policy := next(filter(_POLICY_CODE.search, codes), None):
        return BadRequest(
            f"the provider refused the request under its policy ({_one_line(policy)}; {cause}). "
            f"{_REWORD}"
        )
    if status >= 400 or refuses:
        return BadRequest(f"the provider refused the request ({cause})")
    return NotAnAnswer(f"the provider's reply holds no answer ({cause})")


def _rate_limit(error: str, cause: str, retry_after: float | None) -> CallFailed:
    """Return the failure for status 429. Google puts its wait and its quotas in the body."""
    if wait := re.search(r'"retryDelay"\s*:\s*"(\d{1,9}(\.\d+)?)s"', error):
        retry_after = max(float(wait[1]), retry_after or 0)
    if re.search(r'"quotaValue"\s*:\s*"?0\b|Quota exceeded for metric: [^,]+, limit: 0\b', error):
        return Misconfigured(
            f"the account's quota for this model is 0 ({cause}). "
            "Turn on billing for the project, or choose another model, then resume"
        )
    if re.search(r'"quotaId"\s*:\s*"[^"]*PerDay', error):
        cure = "Raise the quota, or wait until it resets"
        return DailyQuota(f"the account's daily quota is used up ({cause})", retry_after, cure)
    return RateLimited(f"the provider is limiting the rate of calls ({cause})", retry_after)


def names_a_rate_limit(error: str) -> bool:
    """Return whether an error body's code or type is that of a rate limit."""
    return any(code in _RATE_LIMIT_CODES for code in _codes(_without_the_response(error)))


def _codes(error: str) -> list[str]:
    """Return the code, type and status by which an error body names its error."""
    match _parsed(error):
        case {"error": dict(named)} | [{"error": dict(named)}] | dict(named):
            return [str(named[field]) for field in ("code", "type", "status") if named.get(field)]
    return []


def _is_error(body: str) -> bool:
    """Return whether a body or an event says that the call has failed."""
    match _parsed(body):
        case {"type": "error"} | {"object": "error"} | {"choices": [{"finish_reason": "error"}]}:
            return True
        case {"error": error} | [{"error": error}]:
            return bool(error) and error != _NO_ERROR
    return False


def _without_the_response(error: str) -> str:
    """Keep only the error of a failed Responses call.

    Such a call echoes its instructions, whose text must not be matched as an error.
    """
    match _parsed(error):
        case {"response": dict(response)} | ({"object": "response"} as response):
            return json.dumps({"error": response.get("error") or _NO_ERROR})
    return error


def _parsed(error: str) -> Any:
    try:
        return json.loads(error)
    except (ValueError, RecursionError):
        return None


def _detail(error: str) -> str:
    """Return the message inside an error body, as one short printable line."""
    match _parsed(error):
        case (
            {"error": {"message": str(message)}}
            | [{"error": {"message": str(message)}}]
            | {"error": str(message)}
        ):
            error = message
    return _one_line(error) or "no body"


def _one_line(text: str) -> str:
    start = text[:_MAX_DETAIL_CHARACTERS]
    return " ".join("".join(c if c.isprintable() else " " for c in start).split())
