"""This module reads a model's reply: JSON, assignments, a table, sentences or a list of values."""

import re
from collections.abc import Sequence

from evaluators.statebench.case import Case, State

_THOUGHTS = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL)
_DECORATION = re.compile(r"\\[a-z]+|[*_`\"'$\\{}\[\]]")
_LINKING_WORDS = (
    "is|are|now|in|at|the|to|up|ends|holds|has|shows|contains|equals|remains|stays|still|"
    "finally|painted|light|value|colou?r|number|of"
)
_LINK = rf"(?:[ \t]*+(?:[?:]?=|:\s?|<-|->|=>|[|←→\u2013\u2014]|- |\b(?:{_LINKING_WORDS})\b)){{1,6}}"
_NUMBER = r"-?\d{1,18}(?!\d)(?!\.\d*[1-9])"
# As in `a = (7 + 5) mod 10 = 2`, `a: 7 -> 2` and `a = b = 2`.
_WORKING = r"(?:(?:(?:[-+%() \d]|mod){1,60}|(?:[a-z]\d?|tmp) ?)(?:=>|=|->|→)[ ]*){0,4}"
_SPELLINGS = {"gray": "grey", "theater": "theatre"}
_OBJECT = re.compile(r"\{[^{}]*\}")
_TABLE = re.compile(r"(?:^\|.*\n?)+", re.MULTILINE)
# The surest first, since a reply may also discuss the options that it rejects.
_CHOICE_PATTERNS = (
    r"(?:\A|\n)\(?(\d)[.)]?\Z",
    r"\b(?:answer|(?:right|correct) (?:option|choice))(?: is|option|choice|number|[\s:#(])*(\d)\b",
    r"\b(?:option|choice) (\d) is (?:the )?(?:right|correct)",
    r"\A\(?(\d)(?:[.)]? *\n|[.)].*\Z)",
    r"\b(?:option|choice)(?: is)?[ :#(]*(\d)\b",
)


def read_state(reply: str, case: Case) -> State | None:
    """Return the state that the reply gives, or None unless every variable has a value.

    The JSON that was asked for outranks the working before it and any remark after it, but not a
    whole new answer.
    """
    reply = _THOUGHTS.sub("", reply)
    for found in reversed(list(_OBJECT.finditer(reply))):
        text = _plain(found[0])
        if all(re.search(rf"\b{_name(name)} *:", text) for name in case.names):
            return _stated(_plain(reply[found.end() :]), case) or _stated(text, case)
    text = _plain(reply)
    return _listed(text, case) or _stated(text, case)


def read_choice(reply: str, case: Case) -> State | None:
    """Return the option that the reply names, or else the state that it spells out."""
    text = _plain(_THOUGHTS.sub("", reply))
    for pattern in _CHOICE_PATTERNS:
        named = re.findall(pattern, text)
        if named and 1 <= int(named[-1]) <= len(case.choices):
            return case.choices[int(named[-1]) - 1]
    return read_state(reply, case)


def _stated(text: str, case: Case) -> State | None:
    """Read the state from statements. The last one about each variable counts."""
    text = _TABLE.sub(lambda table: _last_row(table[0], case.names), text)
    words = "|".join(case.form.words)
    # After a colon or an equals sign, a word from outside the vocabulary is a wrong answer.
    word = rf"({words}|(?:(?<=[:=])|(?<=[:=] ))[a-z]+(?: room)?(?= *(?:[,.;\n]|$)))\b"
    value = word if words else rf"{_WORKING}({_NUMBER})(?![ ]*\+)"
    # An update whose result is not given, such as `a <- b`, leaves the value unknown.
    statement = rf"(?:{_LINK}[ \t]*{value}| <- )"
    found = [re.findall(rf"\b{_name(name)}\b{statement}", text) for name in case.names]
    return _state([values[-1] if values else "" for values in found], case)


def _listed(text: str, case: Case) -> State | None:
    """Read the state from bare values in the order asked for, alone or as the last line."""
    value = "|".join(case.form.words) or _NUMBER
    last_line = text.rpartition("\n")[2].rpartition(":")[2]
    for candidate in (text.removeprefix("json"), last_line):
        items = re.split(r"[\s,;]+", candidate.strip("(). \n"))
        if len(items) == len(case.names) and all(re.fullmatch(value, item) for item in items):
            return _state(items, case)
    return None


def _state(values: Sequence[str], case: Case) -> State | None:
    if not all(values):
        return None
    spelt = values if case.form.words else [str(int(value)) for value in values]
    return dict(zip(case.names, spelt, strict=True))


def _last_row(table: str, names: Sequence[str]) -> str:
    """Rewrite a table's last row as statements, if it has a column for each variable."""
    rows = [[cell.strip() for cell in row.split("|")] for row in table.splitlines()]
    if not all(any(re.search(rf"\b{_name(name)}\b", cell) for cell in rows[0]) for name in names):
        return table
    return "".join(f"{name}: {value}\n" for name, value in zip(rows[0], rows[-1], strict=False))


def _plain(reply: str) -> str:
    text = _DECORATION.sub("", reply.replace("_", " ").lower())
    for other, ours in _SPELLINGS.items():
        text = text.replace(other, ours)
    return text.replace("\r", "").strip()


def _name(name: str) -> str:
    """Return a pattern for a name: `cube A` may be called `A`, and `the test cube` `test`."""
    [core] = [word for word in name.lower().split() if word not in ("the", "cube")]
    return rf"(?:cube)?{core}(?: ?cube)?"
