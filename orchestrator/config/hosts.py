"""This module parses and matches the entries of `workers.hosts`."""

import re
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self

_USUAL_PORTS = (443, 80)
_FORM = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[^:]+))(?::(?P<port>[0-9]{1,5}))?")
_NAME = re.compile(r"(\*\.)?([a-z0-9_-]{1,63}\.)*[a-z][a-z0-9_-]{0,62}")


@dataclass(frozen=True)
class Host:
    """A host name, wildcard or address, with an optional port."""

    name: str  # or `*.suffix`, or an address
    port: int | None

    @classmethod
    def parse(cls, text: str) -> Self:
        if form := _FORM.fullmatch(text.strip().lower()):
            name = (form["address"] or form["name"]).removesuffix(".")
            port = int(form["port"]) if form["port"] else None
            if port is None or 0 < port < 65536:
                if len(name) < 256 and _NAME.fullmatch(name):
                    return cls(name, port)
                with suppress(ValueError):
                    return cls(str(ip_address(name)), port)
        raise ValueError(
            f"expected a host such as example.org, *.example.org or example.org:8443, not {text!r}"
        )

    def allows(self, name: str, port: int) -> bool:
        """Return whether this entry covers a host and port. Without a port it covers 443 and 80."""
        by_suffix = self.name.startswith("*.") and name.endswith(self.name[1:])
        ports = (self.port,) if self.port else _USUAL_PORTS
        return (by_suffix or name == self.name) and port in ports

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return f"{name}:{self.port}" if self.port else name
