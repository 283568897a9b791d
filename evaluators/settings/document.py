"""A document keeps settings with the origin of each, so that an error can point at it."""

import copy
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evaluators.errors import InputError
from evaluators.settings.base import Key, Origin, dotted
from evaluators.settings.errors import cause_of, key_of
from evaluators.settings.yaml_loader import load_yaml

MAX_BYTES = 1 << 20
_MAX_PROBLEMS = 10

Model = TypeVar("Model", bound=BaseModel)


def read_document(path: Path | str) -> "Document":
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    return Document.from_bytes(content, source=str(path))


def decode_text(content: bytes, source: str) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with plain newlines and no byte order mark."""
    encoding = json.detect_encoding(content).removesuffix("-sig")  # errors should say "UTF-8"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{source}:{line}: this is not {encoding.upper()} text; save the file as UTF-8"
        ) from None
    if "\0" in text:
        raise InputError(f"{source}: this is not a text file: it holds a NUL character")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


@dataclass(frozen=True)
class Document:
    """Settings as they were given, before a model has checked them."""

    data: dict[str, Any]
    source: str
    origins: Mapping[Key, Origin] = field(default_factory=dict, repr=False)

    @classmethod
    def from_data(cls, mapping: Mapping[str, Any], source: str = "settings") -> Self:
        return cls(copy.deepcopy(dict(mapping)), source)

    @classmethod
    def from_bytes(cls, content: bytes, source: str) -> Self:
        if len(content) > MAX_BYTES:
            raise InputError(f"{source}: larger than the limit of 1 MiB for a file of settings")
        data, origins = load_yaml(decode_text(content, source), lambda line: f"{source}:{line}")
        if not isinstance(data, dict | None):
            raise InputError(f"{origins[()].place}: expected `key: value` lines")
        origins.pop((), None)
        return cls(data or {}, source, origins)

    def with_overrides(self, overrides: Iterable[str]) -> Self:
        """Apply `--set KEY=VALUE` options. Values are YAML, and `null` removes the key."""
        document = self
        for override in overrides:
            document = document._with_override(override)
        return document

    def parse(self, model: type[Model], context: object = None) -> Model:
        """Check the settings against `model`, or raise InputError with a line for each problem.

        `context` is passed to the model's validators.
        """
        data = copy.deepcopy(self.data)
        while True:
            try:
                return model.model_validate(data, context=context)
            except ValidationError as failure:
                errors = [(key_of(error, data), error) for error in failure.errors()]
            repairs = [self._repair(data, key, error) for key, error in errors]
            if not any(repairs):
                raise InputError(self._report(errors, model))

    def error(self, key: str, cause: str) -> InputError:
        """Return an error at a dotted key, for what can be checked only after parsing."""
        return InputError(self._problem(tuple(key.split(".")), cause))

    def _with_override(self, override: str) -> Self:
        place = f"--set {override}"
        name, equals, text = override.partition("=")
        key = tuple(name.strip().split("."))
        if not equals or not all(key) or not text.strip():
            raise InputError(f"{place}: expected KEY=VALUE, as in workers.count=4; null unsets")
        value, value_origins = load_yaml(text, lambda _line: place, at=key)
        data = section = copy.deepcopy(self.data)
        origins = {at: origin for at, origin in self.origins.items() if at[: len(key)] != key}
        for length, part in enumerate(key[:-1], start=1):
            if section.get(part) is None:
                if value is None:
                    return self
                section[part] = {}
                origins[key[:length]] = Origin(place)
            section = section[part]
            if not isinstance(section, dict):
                raise InputError(f"{place}: {dotted(key[:length])} has no keys; set it as a whole")
        if value is None:
            section.pop(key[-1], None)
        else:
            section[key[-1]] = value
        return replace(self, data=data, origins=origins | value_origins)

    def _repair(self, data: Any, key: Key, error: ErrorDetails) -> bool:
        """Read `name: 3.10` as text and a bare `section:` as empty, where the model wants that."""
        origin, found = self.origins.get(key), error["input"]
        if origin is None:
            return False
        meant: object
        if error["type"] == "string_type" and isinstance(found, int | float):
            meant = origin.written
        elif error["type"] == "model_type" and found is None:
            meant = {}
        else:
            return False
        for part in key[:-1]:
            data = data[part]
        if data[key[-1]] is not found:  # a validator made this value, not the file
            return False
        data[key[-1]] = meant
        return True

    def _report(self, errors: list[tuple[Key, ErrorDetails]], model: type[BaseModel]) -> str:
        causes: dict[Key, str] = {}
        # Unknown keys come first, as a misspelling explains a missing key.
        for key, error in sorted(errors, key=lambda pair: pair[1]["type"] != "extra_forbidden"):
            if not (error["type"] == "too_short" and any(k[: len(key)] == key for k in causes)):
                causes.setdefault(key, cause_of(error, key, model))
        lines = [self._problem(key, cause) for key, cause in causes.items()]
        if len(lines) > _MAX_PROBLEMS:
            lines[_MAX_PROBLEMS:] = [f"... and {len(lines) - _MAX_PROBLEMS} more"]
        return "\n".join(lines)

    def _problem(self, key: Key, cause: str) -> str:
        return ": ".join(filter(None, [self._place(key, cause), dotted(key), cause]))

    def _place(self, key: Key, cause: str) -> str:
        # A rule about a whole section points at the first setting that its message names.
        for word in re.findall(r"\w+(?:\.\w+)*", cause):
            origin = self.origins.get((*key, *word.split(".")))
            if origin and (key or "." in word or origin.written is not None):
                return origin.place
        while key and key not in self.origins:
            key = key[:-1]
        return self.origins[key].place if key else self.source
