"""These tests derive each tier's class from the monoid of maps that its rendered lines generate."""

from itertools import product
from operator import itemgetter

import pytest

from evaluators.statebench.case import Case, Recipe
from tests.statebench.interpreter import execute, statements


def generators(tier, variables, values, whole_swaps=False):
    """Return the maps on states of one long case, each as a tuple of every state's image."""
    prompt = Case(Recipe("integer-code", tier, variables, 400, values, seed=3)).prompt
    lines = statements(prompt)
    names = [line["target"] for line in lines[: variables + 1]]
    words = [[line] for line in lines[variables + 1 :]]
    if whole_swaps:
        ends = [at for at, line in enumerate(lines) if line.get("source") == "tmp"]
        words = [lines[end - 2 : end + 1] for end in ends]
    states = {state: n for n, state in enumerate(product(range(values), repeat=len(names)))}

    def image(state, word):
        held = dict(zip(names, state, strict=True))
        for line in word:
            execute(line, held)
        return states[tuple(held.values())]

    distinct = {repr(word): word for word in words}.values()
    return {tuple(image(state, word) for state in states) for word in distinct}


def then(first, second):
    return itemgetter(*first)(second)


def closure(start, maps):
    found = frontier = set(start)
    while frontier := {then(one, other) for one in frontier for other in maps} - found:
        found = found | frontier
    return frozenset(found)


def monoid(maps):
    return closure([tuple(range(len(next(iter(maps)))))], maps)


def is_r_trivial(maps):
    """Return whether no two elements generate the same right ideal."""
    ideals = set()
    for element in monoid(maps):
        if (ideal := closure([element], maps)) in ideals:
            return False
        ideals.add(ideal)
    return True


def maximal_groups(maps):
    """Yield each idempotent, with the maps that it absorbs and that permute its image."""
    elements = monoid(maps)
    for unit in (element for element in elements if then(element, element) == element):
        alike = (element for element in elements if set(element) == set(unit))
        yield unit, {element for element in alike if then(unit, element) == element}


def is_solvable(unit, group):
    inverse = {g: next(h for h in group if then(g, h) == unit) for g in group}
    while len(group) > 1:
        commutators = {
            then(then(g, h), then(inverse[g], inverse[h])) for g, h in product(group, repeat=2)
        }
        if (derived := closure([unit], commutators)) == group:
            return False
        group = derived
    return True


@pytest.mark.parametrize(
    ("tier", "variables", "values", "size", "r_trivial", "largest_group", "solvable"),
    [
        ("r-trivial", 3, 3, 16, True, 1, True),
        ("aperiodic", 2, 3, 64, False, 1, True),
        ("solvable", 2, 3, 108, False, 27, True),
        # The identity, and each permutation with the spare equal to any one variable.
        ("periodic", 4, 2, 1 + 24 * 4, False, 24, True),
        ("periodic", 5, 2, 1 + 120 * 5, False, 120, False),
    ],
)
def test_the_class_of_each_tier(tier, variables, values, size, r_trivial, largest_group, solvable):
    maps = generators(tier, variables, values, whole_swaps=tier == "periodic")
    groups = list(maximal_groups(maps))
    assert len(monoid(maps)) == size
    assert is_r_trivial(maps) == r_trivial
    assert max(len(group) for _, group in groups) == largest_group
    assert all(is_solvable(*group) for group in groups) == solvable
