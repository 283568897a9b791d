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

    ca_file: _Text = Field(description="The certificate that signs the scheduler's.")
    cert: _Text = Field(description="The certificate that the run process presents.")
    key: _Text | None = Field(
        default=None,
        description="The private key of `cert`, unless it is in that file. No sandbox can read it.",
    )


class ClusterConfig(SettingsModel):
    """The `cluster` section. Without an `address`, everything runs on this machine."""

    address: str | None = Field(
        default=None,
        description="The address of Dask's scheduler: `tls://HOST:PORT` or `tcp://HOST:PORT`. "
        "Without it, the other `cluster` settings are not used.",
    )
    send: Literal["trials", "evaluations", "both"] = Field(
        default="both",
        description="The work that goes to the nodes. The rest is done on the run process's "
        "machine.",
    )
    listen: str | None = Field(
        default=None,
        description="The `HOST` or `HOST:PORT` at which the gateway serves HTTPS to the nodes. The "
        "default is any free port, at this machine's address on its route to the scheduler. Each "
        "live run needs a port of its own.",
    )
    tls: TlsConfig | None = Field(
        default=None,
        description="The files with which the run process connects to a `tls://` scheduler.",
    )
    insecure: bool = Field(
        default=False,
        description="Allows a `tcp://` address that is not on loopback, or for a task with a "
        "`setup`. Whoever can reach the scheduler can then run code on the nodes and read the "
        "judge.",
    )
    evaluate_on: _Text | None = Field(
        default=None,
        description="The name of a Dask resource. Only the nodes that declare it evaluate, or are "
        "sent the judge.",
    )
    hardware: Literal["auto", "same", "any"] = Field(
        default="auto",
        description="With `same`, all evaluations use the kind of machine that did the first, and "
        "with `any` they need not. `auto` means `same` for a task that is `noisy`, `exclusive` or "
        "uses GPUs.",
    )
    patience: Annotated[Duration, Field(ge=1)] = Field(
        default=60,
        description="The run gives up a node that Dask has not heard for this long. A node that "
        "has not heard the run process for this long ends the run's sandboxes.",
    )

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
