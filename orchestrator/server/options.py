"""Validates the daemon's options and reads its token."""

import os
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

import httpx2
import structlog
from pydantic import TypeAdapter, ValidationError

from evaluators.settings import Duration, InputError

_MIN_SAFE_TOKEN_LENGTH = 16
log = structlog.get_logger()


@dataclass(frozen=True)
class Options:
    """The options of `sla serve`."""

    host: str
    port: int
    allowed_hosts: Sequence[str]
    runs: int
    workers: int | None
    evaluations: int
    gpus: int | None
    drain_seconds: float
    webhook: str | None
    command: str | None

    def __post_init__(self) -> None:
        if self.webhook is not None and not _is_http(self.webhook):
            raise InputError("--webhook: give an http:// or https:// address")
        for name in self.allowed_hosts:
            if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", name, re.ASCII):
                raise InputError(f"--allow-host: give a name with no scheme or port, not {name!r}")


def seconds_to_drain(written: str) -> float:
    """Parse `--drain`, which unlike other durations may be zero."""
    if re.fullmatch(r"0s?", written):
        return 0.0
    try:
        return TypeAdapter(Duration).validate_python(written)
    except ValidationError as error:
        raise InputError(f"--drain: {error.errors()[0]['ctx']['error']}") from None


def take_token() -> str:
    """Return SLA_TOKEN, or a random token if it is not set.

    This removes it and SLA_WEBHOOK from the environment, so that no child inherits either.
    """
    os.environ.pop("SLA_WEBHOOK", None)
    token = os.environ.pop("SLA_TOKEN", "").strip() or secrets.token_urlsafe(32)
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError("SLA_TOKEN may hold only printable ASCII, with no spaces")
    if len(token) < _MIN_SAFE_TOKEN_LENGTH:
        log.warning("SLA_TOKEN is short enough to be guessed, and whoever has it can run code")
    return token


def _is_http(address: str) -> bool:
    try:
        url = httpx2.URL(address)
    except httpx2.InvalidURL:
        return False
    return url.scheme in ("http", "https") and bool(url.host) and (url.port or 0) < 2**16
