"""This module has the request checks that dialects share. They refuse all but what is known."""

import copy
import json
from collections.abc import Iterable, Mapping, Set
from typing import Any

from orchestrator.config.model import ModelConfig
from orchestrator.gateway.errors import BadRequest
from orchestrator.gateway.json_body import Json, is_count

CACHE_MARKS = ("cache_control", "prompt_cache_breakpoint")


class RequestValidator:
    """Checks a request's names against a dialect's lists and `model.allow_fields`.

    Its checks raise BadRequest.
    """

    def __init__(self, model: ModelConfig) -> None:
        self._model = model
        self._allowed = set(model.allow_fields)

    def fields(
        self, body: Json, *, forwarded: Set[str], dropped: Set[str], only_as: Mapping[str, Any]
    ) -> Json:
        """Return the top-level fields to send, with those that the model's settings give.

        Fields in `forwarded` are kept, and those in `dropped` are left out. Those in `only_as` are
        left out too, and may have only the value given there. Any other field is refused.
        """
        given = {name: value for name, value in body.items() if value is not None}
        self.defaults(given, only_as)
        self.names(given, {*forwarded, *dropped, *only_as}, "field")
        if not isinstance(given.get("stream", False), bool):
            raise BadRequest("`stream` must be true or false")
        kept = {name: given[name] for name in given if name in forwarded or name in self._allowed}
        kept = _merged(kept, copy.deepcopy(self._model.extra_body or {}))
        kept["model"] = self._model.name
        if self._model.temperature is not None:
            kept["temperature"] = self._model.temperature
        return kept

    def defaults(self, given: Json, only_as: Mapping[str, Any]) -> None:
        """Refuse a field in `only_as` that has any value but the one given there."""
        for name, default in only_as.items():
            if given.get(name) not in (None, default) and name not in self._allowed:
                raise _refusal(f"the field {name!r}, except as {json.dumps(default)}")

    def names(self, names: Iterable[str], known: Set[str], what: str) -> None:
        """Refuse any name that is not `known`. `what` describes it in the message."""
        if others := set(names) - known - self._allowed:
            raise _refusal(f"the {what} {min(others)[:60]!r}")

    def kind(self, thing: Json, known: Set[str], what: str, default: str = "") -> str:
        """Return the `type` of a tool, an item or a block, and refuse an unknown one."""
        kind = str(thing.get("type") or default)
        self.names([kind], known, f"{what} type")
        return kind

    def headers(self, headers: Mapping[str, str], known: Set[str]) -> dict[str, str]:
        """Return the headers that may be forwarded, and drop the others."""
        return {
            name: value
            for name, value in headers.items()
            if (name in known or name in self._allowed) and value.isascii() and value.isprintable()
        }


def objects(value: Any, name: str, *, at_least_one: bool = False) -> list[Json]:
    """Return `value` as a list of objects, or refuse it. None counts as an empty list."""
    value = [] if value is None else value
    if not (isinstance(value, list) and all(isinstance(entry, dict) for entry in value)):
        raise BadRequest(f"`{name}` must be a list of objects")
    if at_least_one and not value:
        raise BadRequest(f"`{name}` must not be empty")
    return value


def options(body: Json, name: str) -> Json:
    """Return the object in `body[name]`, or an empty one if it is absent."""
    value = body.get(name) or {}
    if not isinstance(value, dict):
        raise BadRequest(f"`{name}` must be an object")
    return value


def own_cap(body: Json, *names: str) -> int | None:
    """Return the lowest output cap that the agent asked for in these fields, if any."""
    caps: list[int] = [body[name] for name in names if body.get(name) is not None]
    if not all(is_count(cap) and cap > 0 for cap in caps):
        raise BadRequest("the output cap must be a positive whole number")
    return min(caps, default=None)


def inline_image(url: Any) -> str:
    """Return an image's `data:` URL, and refuse any other source."""
    if not (isinstance(url, str) and url.startswith("data:image/")):
        raise BadRequest("the gateway forwards only inline (data:) images, no URL or stored file")
    return url


def shorten_caching(block: Json) -> None:
    """Reset a block's cache marks to the default lifetime. The gateway chooses a longer one."""
    for name in CACHE_MARKS:
        if isinstance(mark := block.get(name), dict):
            mark.pop("ttl", None)


def _merged(body: Json, extra: Json) -> Json:
    """Return `body` with the fields of `extra`, which win at every depth."""
    both = [n for n in extra if isinstance(extra[n], dict) and isinstance(body.get(n), dict)]
    return body | extra | {name: _merged(body[name], extra[name]) for name in both}


def _refusal(what: str) -> BadRequest:
    return BadRequest(f"the gateway does not forward {what}; model.allow_fields can let it through")
