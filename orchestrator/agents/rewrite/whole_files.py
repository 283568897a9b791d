"""This module tells a whole file from a part of one, an example or an earlier version."""

import re
import symtable
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from orchestrator.agents.rewrite.changes import LooseBlock, UnusableReply

_DEFINITION = re.compile(
    r"^(?:(?:pub|async|export|default|local) )*+(?:def|class|fn|func|function) +(\w+)"
    r"|^(?:[A-Za-z_][\w:<>]*+[ *&]++)+(\w+)(?=\([^;\n]*\)\s*(?:const\s*)?\{)",  # as in C
    re.MULTILINE,
)
_ASSIGNMENT = re.compile(r"^(\w+) *=(?!=)", re.MULTILINE)
_COMMENT = re.compile(r"\s*+(?:\.\.\. *)?(?:#|//|/\*|--|<!--)(.*)")
_OMISSION = re.compile(
    r"^\W*+(?:the )?(?:rest|remainder) of (?:the |your )?(?:\w+ )?"
    r"(?:code|file|program|class|module|function)"
    r"(?:\W*$|.*\b(?:unchanged|same|here|as before|as is)\b)"
    r"|^\W*?(?:\.\.\.|\u2026).*\b(?:unchanged|existing|rest|remaining|same|as before|omitted)\b"
    r"|\b(?:existing|remaining|previous) (?:code|methods|functions|imports)\W*?(?:\.\.\.|\u2026)"
    r"|^\W*+(?:all )?(?:other|existing|remaining) \w+ (?:\w+ )?(?:unchanged|the same)\W*$",
    re.IGNORECASE,
)
_AS_BEFORE = r"#[^\n\w]*(?:\w+ )?(?:unchanged|(?:same )?as before|omitted)[^\n\w]*"
_EMPTIED_BODY = re.compile(
    rf"^[ \t]*+(?:(?:pass|\.\.\.) *{_AS_BEFORE}|{_AS_BEFORE}\n[ \t]*+(?:pass|\.\.\.))$",
    re.IGNORECASE | re.MULTILINE,
)
_EDIT_MARKER = re.compile(r"^(?:<{5,} ?SEARCH|>{5,} ?REPLACE)[ \t]*$", re.MULTILINE)
_EXAMPLE_LINES = 3


def text_of(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def refuse_omissions(path: str, before: str, after: str) -> None:
    """Refuse a new comment that stands for code, such as `# ... rest unchanged`."""
    new_lines = set(after.split("\n")) - set(before.split("\n"))
    comments = filter(None, (_COMMENT.match(line[:300]) for line in new_lines))
    emptied = (body for body in _EMPTIED_BODY.findall(after) if body not in before)
    if any(_OMISSION.search(comment[1]) for comment in comments) or any(emptied):
        raise UnusableReply(f"a comment stood for code left out of {path}; write all of it")


def refuse_edit_marks(path: str, before: str, after: str) -> None:
    """Refuse an edit or a diff that was given as the new content of a program."""
    if not before or _EDIT_MARKER.search(before) or path.endswith((".md", ".rst", ".txt")):
        return
    is_python = path.endswith(".py")
    is_diff = is_python and {"+", "-"} <= {line[:1] for line in after.split("\n")}
    if (is_diff or _EDIT_MARKER.search(after)) and (not is_python or python_error(path, after)):
        raise UnusableReply(f"the new {path} held an edit's or a diff's marks; use EDIT for those")


def refuse_part_apart(path: str, block: LooseBlock, before: str, after: str) -> None:
    """Refuse a file whose new version needs what another code block defines."""
    text = text_of(block.lines)
    lost = set() if text.strip() in before else _definitions(before) - _definitions(after)
    needed = lost | (_lacking(after) - _lacking(before))
    if apart := (_definitions(text) | _python_globals(text)) & needed:
        raise UnusableReply(f"{min(apart)} was in another code block than the rest of {path}")


def choose_block(path: str, blocks: Sequence[LooseBlock], before: str) -> LooseBlock:
    """Return the block that is the file's new version, or refuse if that is not clear."""
    by_text = {text_of(block.lines).strip(): block for block in blocks}
    others = {text: block for text, block in by_text.items() if text and text != before.strip()}
    if not others:
        return blocks[0]
    known = _names(before)
    versions = [text for text in others if _names(text) & known]
    if not versions:  # then short blocks after a longer one are examples of its use
        first, *later = others
        examples = [x for x in later if len(x) < len(first) and x.count("\n") < _EXAMPLE_LINES]
        versions = [text for text in others if text not in examples]
    if len(versions) > 1:
        raise UnusableReply(
            f"{len(versions)} code blocks could be {path}; give it once, after FILE"
        )
    [chosen] = versions
    for text in others.keys() - {chosen}:
        if apart := (_definitions(text) | _python_globals(text)) & _lacking(chosen):
            raise UnusableReply(f"{min(apart)} was in another code block than the rest of {path}")
    return others[chosen]


def refuse_fragment(path: str, before: str, after: str) -> None:
    """Refuse a block that is only the changed part of a file."""
    old, new = _definitions(before), _definitions(after)
    missing = _lacking(after) & (_python_globals(before) | old)
    if old & new or not new:  # else it is another program altogether, which the judge may try
        # A new version may do without its helpers. The rest may be what the file's users call.
        kept = {name for name in old if _mentions(after, name)}
        missing |= {name for name in old - _with_helpers(kept, before) if name[0] != "_"}
    if missing or (after.lstrip("\n")[:1].isspace() and not before.lstrip("\n")[:1].isspace()):
        lacks = f" (it lacks {min(missing)})" if missing else ""
        raise UnusableReply(
            f"its code block seems to be only a part of {path}{lacks}; "
            "use EDIT for a part, or FILE for the whole"
        )


def is_another_version(block: LooseBlock, *versions: str) -> bool:
    """Return whether a block defines a file's names anew, and quotes none of its versions."""
    text = text_of(block.lines).strip()
    return bool(_names(text) & _names(versions[-1])) and not any(text in v for v in versions)


def python_error(path: str, text: str) -> SyntaxError | None:
    """Return why a Python file cannot be compiled. The code is not run."""
    try:
        with _quietly():
            compile(text if path.endswith(".py") else "", "reply", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error
    return None


def _definitions(text: str) -> set[str]:
    return {keyword or typed for keyword, typed in _DEFINITION.findall(text)}


def _names(text: str) -> set[str]:
    return _definitions(text) or set(_ASSIGNMENT.findall(text))


def _mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"\b{name}\b", text))


def _with_helpers(names: set[str], text: str) -> set[str]:
    """Return these definitions of a file, and all that they use."""
    _, *parts = _DEFINITION.split(text)
    bodies = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    uses = {keyword or typed: set(re.findall(r"\w+", body)) for keyword, typed, body in bodies}
    reached = list(names)
    for name in reached:
        reached += (uses[name] & uses.keys()).difference(reached)
    return set(reached)


def _python_globals(text: str) -> set[str]:
    """Return the global names that the text binds, if it is Python."""
    return {
        symbol.get_name()
        for symbol in _global_symbols(text)
        if symbol.is_assigned() or symbol.is_imported()
    }


def _lacking(text: str) -> set[str]:
    """Return the names that the text uses and does not define."""
    if symbols := _global_symbols(text):
        used = {symbol.get_name() for symbol in symbols if symbol.is_referenced()}
        return set() if "import *" in text else used - _python_globals(text)
    called = set(re.findall(r"(?<![\w.])(\w+)\(", text))
    return {name for name in called - _definitions(text) if not _is_declared(name, text)}


def _is_declared(name: str, text: str) -> bool:
    """Return whether a name is also used in another way than in a call, as in a macro."""
    return bool(re.search(rf"\b{name}\b(?!\()|(?<!return )(?<=\w[ *]){name}\(", text))


def _global_symbols(text: str) -> list[symtable.Symbol]:
    symbols: list[symtable.Symbol] = []
    with suppress(SyntaxError), _quietly():
        scopes = [symtable.symtable(text, "reply", "exec")]
        for scope in scopes:
            scopes += scope.get_children()
            symbols += [symbol for symbol in scope.get_symbols() if symbol.is_global()]
    return symbols


@contextmanager
def _quietly() -> Iterator[None]:
    """Silence Python's parser, which warns of odd code and gives up on absurd nesting."""
    with suppress(ValueError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
