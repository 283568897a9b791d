"""This module finds the functions and classes in a source file, with tree-sitter."""

import importlib
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from evaluators.files.tree import File

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_LARGEST_PARSED = 1_000_000  # bytes
_LONGEST_NAME = 80
_WRAPPERS = ("decorated_definition", "template_declaration")


@dataclass(frozen=True)
class Definition:
    """A function or a class, and the lines that it spans, counted from 1."""

    name: str
    first: int
    last: int
    is_class: bool  # or another container of functions, such as Rust's `impl`
    parent: "Definition | None" = None

    @property
    def full_name(self) -> str:
        return f"{self.parent.full_name}.{self.name}" if self.parent else self.name


@dataclass(frozen=True)
class _Grammar:
    """Where a language's grammar is, and which of its nodes are definitions."""

    module: str
    functions: tuple[str, ...]
    classes: tuple[str, ...] = ()
    entry: str = "language"


_C_TYPES = ("struct_specifier", "union_specifier", "enum_specifier")
_JS_FUNCTIONS = (
    *("function_declaration", "generator_function_declaration", "method_definition"),
    *("arrow_function", "function_expression"),
)
_TS_CLASSES = ("class_declaration", "abstract_class_declaration", "interface_declaration")
_SUFFIXES = {
    ".py .pyi": _Grammar("python", ("function_definition",), ("class_definition",)),
    ".c": _Grammar("c", ("function_definition",), _C_TYPES),
    ".h .cc .cpp .cxx .hh .hpp .hxx .cu .cuh": _Grammar(
        "cpp", ("function_definition",), (*_C_TYPES, "class_specifier")
    ),
    ".rs": _Grammar(
        "rust", ("function_item",), ("impl_item", "trait_item", "struct_item", "enum_item")
    ),
    ".go": _Grammar("go", ("function_declaration", "method_declaration"), ("type_spec",)),
    ".java": _Grammar(
        "java",
        ("method_declaration", "constructor_declaration"),
        ("class_declaration", "interface_declaration", "enum_declaration", "record_declaration"),
    ),
    ".js .mjs .cjs .jsx": _Grammar("javascript", _JS_FUNCTIONS, ("class_declaration",)),
    ".ts .mts .cts": _Grammar("typescript", _JS_FUNCTIONS, _TS_CLASSES, "language_typescript"),
    ".tsx": _Grammar("typescript", _JS_FUNCTIONS, _TS_CLASSES, "language_tsx"),
}
_GRAMMARS = {suffix: each for suffixes, each in _SUFFIXES.items() for suffix in suffixes.split()}


def has_grammar(path: str) -> bool:
    return PurePosixPath(path).suffix in _GRAMMARS


def definitions(path: str, file: File) -> tuple[Definition, ...]:
    """Return a file's definitions in order, without those that are inside a function."""
    grammar = _GRAMMARS.get(PurePosixPath(path).suffix)
    if grammar is None or len(file.content) > _LARGEST_PARSED or file.text is None:
        return ()
    if not (known := _cache_entry(grammar, file.digest)):
        from tree_sitter import Parser

        syntax = Parser(_language(grammar)).parse(file.content)
        known.append(tuple(_walk(grammar, syntax.root_node, file.content)))
    return known[0]


@lru_cache(maxsize=4096)
def _cache_entry(grammar: _Grammar, digest: str) -> list[tuple[Definition, ...]]:
    """Return the list that holds a file's definitions. Caching by content would keep that too."""
    return []


@cache
def _language(grammar: _Grammar) -> "Language":
    from tree_sitter import Language

    module = importlib.import_module(f"tree_sitter_{grammar.module}")
    return Language(getattr(module, grammar.entry)())


def _walk(grammar: _Grammar, root: "Node", source: bytes) -> Iterator[Definition]:
    breaks = [found.start() for found in re.finditer(b"\n", source)]
    stack: list[tuple[Node, Definition | None]] = [(root, None)]  # a file may nest very deeply
    while stack:
        node, parent = stack.pop()
        is_class = node.type in grammar.classes
        if (is_class or node.type in grammar.functions) and (name := _name(node, source)):
            outer = node.parent
            start = outer if outer and outer.type in _WRAPPERS else node
            first, last = (
                bisect_left(breaks, at) + 1 for at in (start.start_byte, node.end_byte - 1)
            )
            yield (found := Definition(name, first, last, is_class, parent))
            if not is_class or (parent and parent.parent):
                continue
            parent = found
        stack += [(child, parent) for child in reversed(node.named_children)]


def _name(node: "Node", source: bytes) -> str:
    """Return the name that a node defines, or nothing if it is anonymous or only a mention."""
    if node.type.endswith("_specifier") and not node.child_by_field_name("body"):
        return ""
    named = node.child_by_field_name("name")
    if node.type == "impl_item":
        named = node.child_by_field_name("type")
    elif declarator := node.child_by_field_name("declarator"):
        named = declarator
        while named.type.endswith("declarator") and named.named_children:
            named = named.child_by_field_name("declarator") or named.named_children[-1]
    elif named is None and (holder := node.parent):  # as in `const f = () => 1`
        fields = map(holder.child_by_field_name, ("name", "left", "key", "property"))
        named = next(filter(None, fields), None) if node.type in _JS_FUNCTIONS else None
    text = source[named.start_byte : named.end_byte].decode(errors="replace") if named else ""
    return "".join(text.split())[:_LONGEST_NAME]
