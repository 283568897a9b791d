"""This interpreter solves a case from its text alone. It imports nothing from the project."""

import re

NAME = r"[\w ]+?"
STATEMENTS = [
    re.compile(pattern.replace("@", f"(?P<target>{NAME})").replace("&", f"(?P<source>{NAME})"))
    for pattern in [
        r"@ <- (?P<value>\d+)",
        r"@ <- &",
        r"@ <- \((?P=target) \+ (?P<amount>\d+)\) mod (?P<modulus>\d+)",
        r"Type (?P<value>\d+) into @\.",
        r"Paste the value of & into @\.",
        r"Raise @ by (?P<amount>\d+), modulo (?P<modulus>\d+)\.",
        r"Paint @ the colour that & has now\.",
        r"Paint @ (?P<value>\w+)\.",
        r"Repaint @ with the colour (?P<amount>\d+) steps? further round the wheel\.",
        r"The @ light turns (?P<value>\w+)\.",
        r"The @ light takes the present colour of the & light\.",
        r"The @ light advances (?P<amount>\d+) steps? in its cycle\.",
        r"Then @ goes to the (?P<value>\w+)\.",
        r"Then @ goes to the room where & is\.",
        r"Then @ walks (?P<amount>\d+) steps? along the ring\.",
        r"The number filed under @ is (?P<value>\d+)\.",
        r"The number filed under @ is the one now under &\.",
        r"The number filed under @ grows by (?P<amount>\d+), modulo (?P<modulus>\d+)\.",
    ]
]
IGNORED = re.compile(r"\.\.\.|\[.*\]|(#|Comment:|Remark:|Memo:|Gossip:) .*")


def statements(prompt):
    """Parse each line that does something. A line that cannot be parsed is an error."""
    lines = prompt.split("\n\n")[1].split("\n")
    return [
        next(filter(None, (form.fullmatch(line) for form in STATEMENTS))).groupdict()
        for line in lines
        if not IGNORED.fullmatch(line)
    ]


def execute(statement, state, cycle=None):
    match statement:
        case {"target": target, "value": value}:
            state[target] = int(value) if value.isdigit() else value
        case {"target": target, "source": source}:
            state[target] = state[source]
        case {"target": target, "amount": amount, "modulus": modulus}:
            state[target] = (state[target] + int(amount)) % int(modulus)
        case {"target": target, "amount": amount}:
            state[target] = cycle[(cycle.index(state[target]) + int(amount)) % len(cycle)]


def solve(prompt):
    listed = re.search(r"(?:wheel goes|cycle is|ring:) (.*?), and then", prompt)
    state = {}
    for statement in statements(prompt):
        execute(statement, state, listed and listed[1].split(", "))
    return {name: state[name] for name in re.findall(r'"([^"]+)": \.\.\.', prompt)} or state
