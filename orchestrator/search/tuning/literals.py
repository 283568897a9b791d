"""Finds the comment and the literals in one line of source, without knowing its language."""

import re
from collections.abc import Collection
from dataclasses import dataclass

# An apostrophe after a letter, `&` or `<` is a prime, a lifetime or prose.
STRING = r""""(?:\\.|[^"\\])*"|`[^`]*`|(?:(?<![\w&<])|(?<=\W[bruBRUL]))'(?:\\.|[^'\\])*'"""
_DIGITS = r"\d+(?:[_']\d+)*"
NUMBER = (
    r"0[xX][\da-fA-F]+(?:[_'][\da-fA-F]+)*|0[bB][01]+(?:[_'][01]+)*|0[oO][0-7]+(?:_[0-7]+)*"
    rf"|(?:{_DIGITS}(?:\.(?!\.|[A-Za-z]{{2}})(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eEdD][+-]?\d+)?"
)
_TOKEN = re.compile(
    rf"(?P<string>{STRING})|/\*.*?\*/|\.\.+|(?P<number>{NUMBER})(?P<suffix>\w*)"
    r"|(?P<word>[^\W\d]\w*(?:\.\w+)*)"
)
_STRING_OR_CLOSED_COMMENT = re.compile(rf"{STRING}|/\*.*?\*/")
_BOOLEANS = {"true", "false"}
# What may open a comment, the least ambiguous first: `//` and `%` can also be operators.
_OPENERS = [
    re.compile(opener)
    for opener in (
        *(r"/\*|<!--|\(\*\s", r"(?<!\S)#+\s|#+\s*$", r"(?<!\S)--\s", "//", r"(?<!\S);+\s"),
        *(r"(?<!\S)%+\s", r"(?<!\S)!\s"),
        r"(?:[#;%!]+|--|(?<!\S)[^\w\s]+|\bREM)\s*$",  # any sign right before the mark
        "#",
    )
]


@dataclass(frozen=True)
class SourceLiteral:
    """A literal, and where it is in its line."""

    start: int
    text: str  # with its sign, and without its suffix
    suffix: str = ""  # such as `f`, `UL` or `_u32`

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def code_before(line: str, position: int) -> str | None:
    """Return the code before the comment that holds `position`, or None if no comment does."""
    masked = list(line[:position])
    for span in _STRING_OR_CLOSED_COMMENT.finditer(line):
        if span.end() <= position:
            masked[span.start() : span.end()] = "_" * len(span[0])
        elif span.start() < position and not span[0].startswith("/*"):
            return None  # it is in a string
    before = re.sub(r"#(?=\s+define\b)", "_", "".join(masked))
    opener = next(filter(None, (each.search(before) for each in _OPENERS)), None)
    return line[: opener.start()] if opener else None


def last_literal(code: str, words: Collection[str] = ()) -> SourceLiteral | None:
    """Return the last number, string or boolean in the code, or the last of `words`."""
    found = []
    for token in _TOKEN.finditer(code):
        if token["number"]:
            start = token.start() - _has_sign(code[: token.start()])
            found.append(SourceLiteral(start, code[start : token.end("number")], token["suffix"]))
        elif token["string"] or (token["word"] or "").lower() in _BOOLEANS:
            found.append(SourceLiteral(token.start(), token[0]))
    for word in words:
        matches = re.finditer(rf"(?<![\w.]){re.escape(word)}(?![\w.])", code)
        found += [SourceLiteral(match.start(), word) for match in matches]
    return max(found, key=lambda literal: (literal.end, -literal.start), default=None)


def number_in(text: str) -> int | float | None:
    """Return the value of a number with no suffix, or None if the text is something else."""
    if not re.fullmatch(rf"[+-]?(?:{NUMBER})", text):
        return None
    plain = re.sub("[_']", "", text).lower()
    if re.match(r"[+-]?0[xbo]", plain):
        return int(plain, 0)
    return int(plain) if plain.lstrip("+-").isdigit() else float(plain.replace("d", "e"))


def written_like(example: str, value: int | float) -> str:
    """Write a number in the base, or with the exponent letter, of an example."""
    if isinstance(value, int):
        base = re.match(r"[+-]?(0[xXbBoO])", example)
        if not base:
            return str(value)
        digits = format(abs(value), base[1][1].lower())
        return f"{'-' * (value < 0)}{base[1]}{digits if example.islower() else digits.upper()}"
    mantissa, _, exponent = repr(value).partition("e")
    mantissa += "" if "." in mantissa else ".0"  # YAML and Erlang need the point
    if re.fullmatch(r"[-+\d.]+[dD][-+]?\d+", example):  # Fortran's double precision
        return f"{mantissa}d{exponent or 0}"
    return f"{mantissa}e{exponent}" if exponent else mantissa


def _has_sign(before: str) -> bool:
    """Return whether the text ends in a minus that is a sign, and no subtraction."""
    return before.endswith("-") and not re.search(r"[\w)\]}\"'-]-$|[)\]]\s+-$", before)
