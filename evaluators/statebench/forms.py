"""A form is the wording in which a trace is told. A new form is one entry in FORMS."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from string import ascii_lowercase, ascii_uppercase

MAX_VARIABLES = 26


@dataclass(frozen=True)
class Form:
    """The names and sentence templates for one way of telling a trace.

    In the templates, {a} is the target, {b} the source, {v} a value, {k} an amount, {m} the number
    of values and {cycle} their list.
    """

    names: Sequence[str]
    spare: str
    rules: str
    set: str
    copy: str
    add: str
    question: str
    aside: str  # what the lines that change nothing look like
    rumour: str  # names a variable and a value, inside an aside
    words: Sequence[str] = ()  # without them, the values are numbers

    def registers(self, variables: int) -> list[str]:
        return [*self.names[:variables], self.spare]

    def vocabulary(self, values: int) -> Sequence[str]:
        return self.words[:values] or [str(value) for value in range(values)]


def _words(text: str) -> list[str]:
    return text.split()


def _opaque_key(number: int) -> str:
    consonants = "BCDFGHJKLMNPQRSTVWXZ"
    return "".join(consonants[byte % 20] for byte in sha256(bytes([number])).digest()[:5])


_COLOURS = _words(
    "red green blue yellow white orange purple pink brown grey black teal "
    "gold silver violet amber cyan magenta lime navy olive maroon coral beige"
)
_ROOMS = _words(
    "kitchen library garage attic cellar office studio lounge pantry hall nursery gym "
    "laundry workshop gallery bedroom bathroom lobby chapel sauna theatre lab vault canteen"
)
_PEOPLE = _words(
    "Ada Bruno Chen Dara Emil Farah Gus Hana Ivo Jun Kofi Lena Mateo "
    "Nia Omar Pia Quinn Ravi Sana Theo Uma Vera Wen Ximena Yusuf Zoe"
)
_DEVICES = _words(
    "pump fan boiler valve radar winch motor router heater mixer crane drill filter "
    "hoist kiln lathe modem oven press relay siren turbine vent welder scanner battery"
)

FORMS = {
    "integer-code": Form(
        names=ascii_lowercase,
        spare="tmp",
        rules="Run this program from top to bottom. `<-` stores the value on its right in the "
        "variable on its left. Lines that start with # do nothing.",
        set="{a} <- {v}",
        copy="{a} <- {b}",
        add="{a} <- ({a} + {k}) mod {m}",
        question="What does each variable hold at the end?",
        aside="# {}",
        rumour="{a} <- {v}",
    ),
    "spreadsheet-cells": Form(
        names=[f"{column}{row}" for row in range(1, 8) for column in "ABCD"],
        spare="Z9",
        rules="These edits were made to a spreadsheet, in order. Pasting copies a number and "
        "makes no link. Comments change no cell.",
        set="Type {v} into {a}.",
        copy="Paste the value of {b} into {a}.",
        add="Raise {a} by {k}, modulo {m}.",
        question="What number is in each cell after the last edit?",
        aside="Comment: {}",
        rumour="type {v} into {a}",
    ),
    "cube-painting": Form(
        names=[f"cube {letter}" for letter in ascii_uppercase],
        spare="the test cube",
        rules="A painter takes these steps in order. A new coat hides the old one. The colour "
        "wheel goes {cycle}, and then starts again. Remarks change no colour.",
        set="Paint {a} {v}.",
        copy="Paint {a} the colour that {b} has now.",
        add="Repaint {a} with the colour {k} further round the wheel.",
        question="What colour is each cube at the end?",
        aside="Remark: {}",
        rumour="paint {a} {v}",
        words=_COLOURS,
    ),
    "status-lights": Form(
        names=_DEVICES,
        spare="standby",
        rules="This is the log of a panel of lights, oldest first. A light keeps its colour until "
        "it is changed. Its cycle is {cycle}, and then starts again. Memos change no light.",
        set="The {a} light turns {v}.",
        copy="The {a} light takes the present colour of the {b} light.",
        add="The {a} light advances {k} in its cycle.",
        question="What colour does each light show at the end?",
        aside="Memo: {}",
        rumour="the {a} light turns {v}",
        words=_COLOURS,
    ),
    "people-in-rooms": Form(
        names=_PEOPLE,
        spare="the porter",
        rules="People move about a house in this order. Everyone moves alone. The rooms form a "
        "ring: {cycle}, and then the first again. Gossip moves nobody.",
        set="Then {a} goes to the {v}.",
        copy="Then {a} goes to the room where {b} is.",
        add="Then {a} walks {k} along the ring.",
        question="Which room is each person in at the end?",
        aside="Gossip: {}",
        rumour="{a} goes to the {v}",
        words=_ROOMS,
    ),
    "retrieval": Form(
        names=[_opaque_key(number) for number in range(MAX_VARIABLES)],
        spare=_opaque_key(MAX_VARIABLES),
        rules="The archive below files numbers under keys, oldest entry first. A later entry "
        "replaces an earlier one. Text in square brackets files nothing.",
        set="The number filed under {a} is {v}.",
        copy="The number filed under {a} is the one now under {b}.",
        add="The number filed under {a} grows by {k}, modulo {m}.",
        question="Look up the latest number under each key.",
        aside="[{}]",
        rumour="the number filed under {a} is {v}",
    ),
}
FORM_ALIASES = {
    "integer-code-modular": "integer-code",
    "spreadsheet-cells-modular": "spreadsheet-cells",
    "spreadsheet-edits": "spreadsheet-cells",
    "ruler": "retrieval",
}
