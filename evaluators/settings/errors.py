"""This module rewords pydantic's errors in the terms of the file that a person wrote."""

import re
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from evaluators.settings.base import Key, dotted, suggestion

_EXPECTED = {
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "list": "a list",
    "tuple": "a list",
    "model": "a section of `key: value` lines",
    "dict": "a section of `key: value` lines",
}


def key_of(error: ErrorDetails, data: Any) -> Key:
    """Return the error's key in the data, without the labels that pydantic adds for unions."""
    key = []
    for part in error["loc"]:
        in_list = isinstance(data, list | tuple) and isinstance(part, int) and part < len(data)
        if in_list or (isinstance(data, dict) and part in data):
            key.append(part)
            data = data[part]
    return (*key, error["loc"][-1]) if error["type"] == "missing" else tuple(key)


def cause_of(error: ErrorDetails, key: Key, model: type[BaseModel]) -> str:
    """Say what is wrong with the value at `key`, with advice where there is any."""
    kind, value, context = error["type"], error["input"], error.get("ctx", {})
    if kind == "extra_forbidden":
        return f"unknown key; {_key_advice(key, model)}"
    if kind == "missing":
        return "required, but missing"
    if kind == "value_error":
        return str(context["error"])
    if kind in ("literal_error", "enum") and (words := re.findall("'(.*?)'", context["expected"])):
        return f"cannot be {_shown(value)}; {suggestion(str(value), words)}"
    if kind.endswith(("_type", "_parsing")) and (expected := _EXPECTED.get(kind.split("_")[0])):
        lone_item = expected == "a list" and isinstance(value, str)
        advice = "; write it as [first, second]" if lone_item else ""
        return f"expected {expected}, not {_shown(value)}{advice}"
    message = re.sub(r"^(Input|String|List|Tuple|Value) should", "must", error["msg"])
    return f"{message.replace(' after validation', '')} (found {_shown(value)})"


def _shown(value: object) -> str:
    if value is None:
        return "empty"
    if isinstance(value, dict | list):
        return "a section" if isinstance(value, dict) else "a list"
    return str(value).lower() if isinstance(value, bool) else f"{value!r:.60}"


def _key_advice(key: Key, model: type[BaseModel]) -> str:
    """Say where an unknown key belongs, or which known key was probably meant."""
    known = list(_keys_of(model))
    section = tuple(part for part in key[:-1] if isinstance(part, str))
    if section not in known:  # its last part is a name of the user's, as under `constraints`
        section = section[:-1]
    siblings = dict.fromkeys(str(other[-1]) for other in known if other[:-1] == section)
    name = str(key[-1])
    if elsewhere := [other for other in known if name in (other[-1], dotted(other))]:
        places = " or ".join(dict.fromkeys(dotted(other[:-1]) for other in elsewhere if other[:-1]))
        top = ["at the top level"] * ((name,) in known)
        belongs = " or ".join([*top, f"under {places}"] if places else top)
        return f"{elsewhere[0][-1]!r} belongs {belongs}"
    return suggestion(name, siblings) if siblings else "remove it"


def _keys_of(annotation: Any, within: tuple[Any, ...] = ()) -> Iterator[Key]:
    """Yield every key that a model accepts, at any depth."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        if annotation in within:
            return
        for name, field in annotation.model_fields.items():
            key = field.alias or name
            yield (key,)
            for inner in _keys_of(field.annotation, (*within, annotation)):
                yield (key, *inner)
    else:
        for argument in get_args(annotation):
            yield from _keys_of(argument, within)
