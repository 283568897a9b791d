"""This module defines the `cluster` settings, which say where trials and evaluations run."""

from collections.abc import Callable
from ipaddress import ip_address
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from evaluators.settings import Duration, SettingsModel

_Text = Annotated[str, Field(min_length=1)]


class TlsConfig(SettingsModel):
    """The TLS files with which the run process connects to Dask's scheduler."""

    ca_file: _Text
    cert: _Text
    key: _Text | None = None  # unless it is in `cert`


class ClusterConfig(SettingsModel):
    """The `cluster` section. Without an `address`, everything runs on this machine."""

    address: str | None = None
    send: Literal["trials", "evaluations", "both"] = "both"
    listen: str | None = None
    tls: TlsConfig | None = None
    insecure: bool = False
    evaluate_on: _Text | None = None
    hardware: Literal["auto", "same", "any"] = "auto"
    patience: Annotated[Duration, Field(ge=1)] = 60

    @property
    def takes_trials(self) -> bool:
        return self.address is not None and self.send != "evaluations"

    @property
    def takes_evaluations(self) -> bool:
        return self.address is not None and self.send != "trials"

    def with_paths(self, absolute: Callable[[str, str], str]) -> Self:
        """Return a copy in which each path is replaced by `absolute(key, path)`."""
        if self.tls is None:
            return self
        paths = {name: absolute(f"cluster.tls.{name}", path) for name, path in self.tls if path}
        return self.model_copy(update={"tls": TlsConfig(**paths)})

    @field_validator("address")
    @classmethod
    def _is_a_scheduler_address(cls, address: str | None) -> str | None:
        try:
            if address is None or (
                address.startswith(("tcp://", "tls://")) and host_and_port(address)[1]
            ):
                return address
        except ValueError:
            pass
        raise ValueError("must be a Dask scheduler's, such as tls://head-node:8786")

    @field_validator("listen")
    @classmethod
    def _is_reachable(cls, listen: str | None) -> str | None:
        try:
            if listen is None or (
                "://" not in listen and host_and_port(listen)[0] not in ("0.0.0.0", "::")
            ):
                return listen
        except ValueError:
            pass
        raise ValueError("must be the HOST or HOST:PORT at which nodes can reach this machine")

    @model_validator(mode="after")
    def _is_encrypted_off_loopback(self) -> Self:
        if self.address is None:  # the rest may stay, so that one `--set` makes a run local
            return self
        encrypted = self.address.startswith("tls://")
        if encrypted and not self.tls:
            raise ValueError("a tls:// address needs `tls: {ca_file: ..., cert: ..., key: ...}`")
        if self.tls and not encrypted:
            raise ValueError("`tls` needs an address that starts with tls://")
        if not (encrypted or self.insecure or is_loopback(host_and_port(self.address)[0])):
            raise ValueError(
                "without TLS, whoever can reach the scheduler can read the judge, spend the budget "
                "and run code here. Use a tls:// address, or set `insecure: true`"
            )
        return self

    @model_validator(mode="after")
    def _evaluations_are_sent(self) -> Self:
        if self.send == "trials" and (self.evaluate_on or self.hardware != "auto"):
            raise ValueError("`evaluate_on` and `hardware` do nothing with `send: trials`")
        return self


def host_and_port(address: str) -> tuple[str, int | None]:
    """Split `HOST`, `HOST:PORT` or `SCHEME://HOST:PORT`, or raise ValueError."""
    url = urlsplit(address if "://" in address else f"//{address}")
    extras = url.path or url.query or url.fragment or "@" in url.netloc
    if not url.hostname or extras or " " in address or not address.isprintable():
        raise ValueError
    return url.hostname, url.port


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
