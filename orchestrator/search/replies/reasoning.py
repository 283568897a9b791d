"""This module removes the reasoning that a server has left in a reply's text.

Reasoning holds drafts, which must not be taken for the answer. Many chat templates write the
opening tag themselves, so a reply may have only the closing one.
"""

import re

_NAMES = r"(?:\w+:)?(?:think|thinking|thoughts?|reasoning|reflection|scratchpad|analysis)"
_OPENING = (
    rf"<(?:{_NAMES})>|\[THINK\]|\u25c1think\u25b7|<\|begin_of_thought\|>|<\|START_THINKING\|>"
    r"|<\|channel\|>analysis<\|message\|>|<\|channel>thought"
)
_CLOSING = (
    rf"</(?:{_NAMES})>|\[/THINK\]|\u25c1/think\u25b7|<\|end_of_thought\|>|<\|END_THINKING\|>"
    r"|<\|channel\|>final<\|message\|>|<channel\|>"
)
_CLOSING_TAG = re.compile(_CLOSING, re.IGNORECASE)
_CLOSING_LINE = re.compile(rf"^(?:{_CLOSING})[ \t]*$", re.IGNORECASE | re.MULTILINE)
_FENCE_LINE = re.compile(r"^[ \t]*```", re.MULTILINE)
# A tag means nothing inside code, or where a sentence or a string only mentions it.
_PART = re.compile(
    r"(?:^[ \t]*(?P<ticks>`{3,}+|~{3,}+)[^`\n]*+\n(?s:.*?)"
    r"(?:(?P=ticks)[`~]*[ \t\r]*(?=$|</answer>)|\Z))"
    r"|^[ \t]*<{5,}+ ?SEARCH(?s:.*?)(?:^[ \t]*>{5,}|\Z)|`[^`\n]++`"
    rf"|(?:^[ \t]*|(?<=[.!?]) ?(?=(?:{_OPENING})[ \t\r]*$))(?P<opening>{_OPENING})"
    rf"|(?:{_OPENING}).{{0,500}}?(?:{_CLOSING})"
    rf"|(?<=[^\s.!?] )(?:{_CLOSING}) +\S|(?:{_CLOSING})[\"'\\,.)]"
    rf"|(?P<closing>{_CLOSING})"
    r"|(?P<wrapper></?answer>|<\|(?:begin|end)_of_solution\|>)",
    re.IGNORECASE | re.MULTILINE,
)


def without_reasoning(reply: str) -> str:
    """Return the text outside a reply's reasoning. Reasoning that never ends takes all the rest."""
    kept: list[str] = []
    rest = reply
    while part := _next_tag(rest):
        before, rest = rest[: part.start()], rest[part.end() :]
        if part.re is _CLOSING_LINE or part["closing"]:
            kept.clear()
        elif part["opening"]:
            kept.append(before)
            closing = _closing_of(part["opening"], rest)
            rest = rest[closing.end() :] if closing else ""
        else:
            kept.append(f"{before}\n")
    return "".join(kept) + rest


def _next_tag(text: str) -> re.Match[str] | None:
    """Return the first tag that counts."""
    for part in _PART.finditer(text):
        if part["opening"] or part["closing"] or part["wrapper"]:
            return part
        # A draft may break off inside its code block, and the fences after it then do not pair up.
        tag = part["ticks"] and _CLOSING_LINE.search(text, *part.span())
        if tag and "```" in text[tag.end() :] and len(_FENCE_LINE.findall(text)) % 2:
            return tag
    return None


def _closing_of(opening: str, text: str) -> re.Match[str] | None:
    """Find the tag that closes `opening`: its own if there is one, since tags may nest."""
    own = re.search(re.escape(f"</{opening[1:]}"), text, re.IGNORECASE)
    return own or _CLOSING_TAG.search(text)
