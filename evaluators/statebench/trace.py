"""This module generates a trace, rewrites it for each tier, and makes distractor lines."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Literal, NamedTuple

from evaluators.statebench.forms import Form

_MAX_RESETS = 64
_RESETS_END = 0.8  # as a share of the swaps, so that the answer is not in the last lines
TIERS = ("r-trivial", "aperiodic", "solvable", "periodic")
TIER_ALIASES = {"soluble": "solvable", "general-finite": "periodic"}
DISTRACTORS = ("none", "easy", "medium", "hard")

_SUBJECTS = ("the post", "the ferry", "the rain", "the concert", "the harvest", "the night train")
_NEWS = ("came early", "was late again", "is expected on Friday", "made the local paper")


class Update(NamedTuple):
    """One assignment to a register."""

    kind: Literal["set", "copy", "add"]
    target: int
    operand: int  # a value, a register or an amount


@dataclass(frozen=True)
class Trace:
    """An initial state and the updates to it.

    Registers are numbered from 0, and the last is the spare. Values are below `modulus`.
    """

    modulus: int
    opening: Sequence[Update]  # sets each register once
    updates: Sequence[Update]

    def initial_state(self) -> list[int]:
        return [update.operand for update in sorted(self.opening)]

    def final_state(self) -> list[int]:
        state = self.initial_state()
        apply(self.updates, state, self.modulus)
        return state

    def dependency_depth(self) -> int:
        """Return the length of the longest chain of updates from a constant to a final value."""
        depths = [0] * len(self.opening)
        for kind, target, operand in self.updates:
            source = operand if kind == "copy" else target
            depths[target] = 0 if kind == "set" else depths[source] + 1
        return max(depths)


def apply(updates: Iterable[Update], state: list[int], modulus: int) -> None:
    for kind, target, operand in updates:
        if kind == "set":
            state[target] = operand
        elif kind == "copy":
            state[target] = state[operand]
        else:
            state[target] = (state[target] + operand) % modulus


def generate(variables: int, assignments: int, modulus: int, seed: str) -> Trace:
    """Generate a trace of swaps through the spare register, with a few resets among them."""
    # Two streams, so that forms with vocabularies of different sizes make the same moves.
    moves, values = Random(f"moves {seed}"), Random(f"values {seed}")
    spare, registers = variables, variables + 1
    palette = values.sample(range(modulus), min(modulus, registers))
    state = [palette[register % len(palette)] for register in range(registers)]
    opening = [Update("set", r, state[r]) for r in moves.sample(range(registers), registers)]

    resets = int((min(_MAX_RESETS, assignments - 3) + 1) ** moves.random()) * (assignments > 3)
    swaps, loads = divmod(assignments - resets, 3)
    pairs = _balanced_pairs(variables, swaps, moves)
    ahead = Counter(variable for pair in pairs for variable in pair)
    resets_before = Counter(int(_RESETS_END * swaps * (n + 0.5) / resets) for n in range(resets))
    updates: list[Update] = []

    def emit(*step: Update) -> None:
        updates.extend(step)
        apply(step, state, modulus)

    for _ in range(loads):
        emit(Update("copy", spare, moves.randrange(variables)))
    for position, (one, other) in enumerate(pairs):
        for _ in range(resets_before[position]):
            busiest = max(moves.sample(range(variables), variables), key=ahead.__getitem__)
            unheld = [value for value in range(modulus) if value not in state]
            changed = unheld or [value for value in range(modulus) if value != state[busiest]]
            emit(Update("set", busiest, values.choice(changed)))
        emit(Update("copy", spare, one), Update("copy", one, other), Update("copy", other, spare))
        ahead[one] -= 1
        ahead[other] -= 1
    return Trace(modulus, opening, updates)


def _balanced_pairs(variables: int, count: int, random: Random) -> list[tuple[int, int]]:
    """Choose the pairs to swap: each is one of the least used variables with any other.

    Taking the two least used would go in rounds, and rounds on four variables never leave a
    commutative subgroup.
    """
    uses, pairs = [0] * variables, []
    for _ in range(count):
        fewest = min(uses)
        one = random.choice([variable for variable, used in enumerate(uses) if used == fewest])
        other = (one + random.randrange(1, variables)) % variables
        uses[one] += 1
        uses[other] += 1
        pairs.append((one, other) if random.getrandbits(1) else (other, one))
    return pairs


def in_tier(source: Trace, tier: str) -> Trace:
    """Rewrite the source trace with only the kinds of update that the tier allows."""
    if tier == "periodic":
        return source
    state = source.initial_state()
    if tier == "r-trivial":
        repeats = [Update("set", target, state[target]) for _, target, _ in source.updates]
        return replace(source, updates=repeats)
    updates = []
    for kind, target, operand in source.updates:
        value = state[operand] if kind == "copy" else operand
        if kind == "copy" and tier == "solvable":
            updates.append(Update("add", target, (value - state[target]) % source.modulus))
        else:
            updates.append(Update("set", target, value))
        state[target] = value
    return replace(source, updates=updates)


def distractor(
    level: str, form: Form, names: Sequence[str], vocabulary: Sequence[str], random: Random
) -> str:
    """Return a line that changes no variable. The harder it is, the more like an update."""
    if level == "easy":
        return "..."
    if level == "medium":
        return form.aside.format(f"{random.choice(_SUBJECTS)} {random.choice(_NEWS)}")
    rumour = form.rumour.format(a=random.choice(names), v=random.choice(vocabulary))
    return form.aside.format(f"not an update, only an idea: {rumour}")
