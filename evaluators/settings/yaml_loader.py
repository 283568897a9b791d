"""This module turns YAML into plain data, and remembers the line of each value.

PyYAML parses, but the meaning of scalars is decided here, since YAML 1.1 reads `no` as false,
`1:30` as 90, `010` as 8 and `2026-01-02` as a date. All of those stay text, for the setting to
interpret.
"""

import re
from collections.abc import Callable
from typing import Any

import yaml

from evaluators.errors import InputError
from evaluators.settings.base import Key, Origin, dotted

MAX_DEPTH = 32
MAX_VALUES = 20_000  # with aliases expanded

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})")
_FLOAT = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}\.000")  # a count must not silently read 50.000 as 50
_UNTAGGED = "?"
_TEXT = "tag:yaml.org,2002:str"


def load_yaml(
    text: str, place: Callable[[int], str], at: Key = ()
) -> tuple[Any, dict[Key, Origin]]:
    """Return the value, and the origin of each of its parts.

    `place` describes a line for messages, and `at` is the key under which the value belongs.
    """
    try:
        reader = _Reader(text, place)
        node = reader.get_single_node()
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"{place(line)}: remove the character U+{error.character:04X}") from None
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_message(error, place)) from None
    except (ValueError, OverflowError):
        line = reader.line + 1
        raise InputError(f"{place(line)}: an escape or a number here is out of range") from None
    return (None if node is None else reader.convert(node, at, node)), reader.origins


def _syntax_message(error: yaml.MarkedYAMLError, place: Callable[[int], str]) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    problem = error.problem or ""
    if error.context:
        start = f" from line {error.context_mark.line + 1}" if error.context_mark else ""
        problem = f"{error.context}{start}, {problem}"
    return f"{place(line)}: not valid YAML: {problem}"


class _Reader(yaml.SafeLoader):
    def __init__(self, text: str, place: Callable[[int], str]) -> None:
        super().__init__(text)
        self.origins: dict[Key, Origin] = {}
        self._place = place
        self._depth = self._composed = self._converted = 0

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        quoted = kind is yaml.ScalarNode and not implicit[0]
        return _TEXT if quoted else _UNTAGGED

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        self._depth += 1
        self._composed += 1
        self._check_limits(self._place(self.line + 1), self._depth, self._composed)
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def convert(self, node: yaml.Node, key: Key, label: yaml.Node, depth: int = 0) -> Any:
        """Turn a node into plain data, and record its origin.

        `label` is the node whose line stands for this value: its key, if it has one.
        """
        place = self._place_of(label)
        self._converted += 1
        self._check_limits(place, depth, self._converted)
        if node.tag not in (_UNTAGGED, _TEXT):
            raise InputError(f"{place}: {dotted(key)}: quote text that starts with `!`")
        if isinstance(node, yaml.ScalarNode):
            self.origins[key] = Origin(place, node.value)
            return self._scalar(node, key)
        self.origins[key] = Origin(place)
        if isinstance(node, yaml.SequenceNode):
            items = enumerate(node.value)
            return [self.convert(item, (*key, index), item, depth + 1) for index, item in items]
        return self._mapping(node, key, depth + 1)

    def _mapping(self, node: yaml.Node, key: Key, depth: int) -> dict[str, Any]:
        entries: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for label, value in node.value:
            if not isinstance(label, yaml.ScalarNode):
                raise InputError(f"{self._place_of(label)}: quote text that starts with a bracket")
            name = self._text(label, key)
            if name in entries:
                first = entries[name][0].start_mark.line + 1
                raise InputError(
                    f"{self._place_of(label)}: {dotted((*key, name))}: "
                    f"repeated from line {first}; keep one of the two"
                )
            entries[name] = label, value
        mapping = self._merged(*entries.pop("<<"), key, depth) if "<<" in entries else {}
        for name, (label, value) in entries.items():
            mapping[name] = self.convert(value, (*key, name), label, depth)
        return mapping

    def _merged(self, label: yaml.Node, node: yaml.Node, key: Key, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for source in reversed(node.value if isinstance(node, yaml.SequenceNode) else [node]):
            if not isinstance(source, yaml.MappingNode):
                raise InputError(f"{self._place_of(label)}: `<<` merges only mappings")
            merged |= self.convert(source, key, label, depth)
        return merged

    def _text(self, node: yaml.Node, key: Key) -> str:
        try:
            # JSON writes a character past U+FFFF as two escapes, which PyYAML leaves apart.
            text: str = node.value.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            text = "\0"
        if "\0" in text:
            where = ": ".join(filter(None, [self._place_of(node), dotted(key)]))
            raise InputError(f"{where}: an escape here is not text")
        return text

    def _scalar(self, node: yaml.Node, key: Key) -> Any:
        text = self._text(node, key)
        if node.tag == _TEXT or _THOUSANDS.fullmatch(text):
            return text
        if text.lower() in _WORDS:
            return _WORDS[text.lower()]
        if _INTEGER.fullmatch(text):
            return int(text)
        return float(text) if _FLOAT.fullmatch(text) else text

    def _place_of(self, node: yaml.Node) -> str:
        return self._place(node.start_mark.line + 1)

    @staticmethod
    def _check_limits(place: str, depth: int, values: int) -> None:
        if depth > MAX_DEPTH:
            raise InputError(f"{place}: nested more than {MAX_DEPTH} levels deep")
        if values > MAX_VALUES:
            raise InputError(f"{place}: more than {MAX_VALUES:,} values, with aliases expanded")
