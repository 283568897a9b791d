"""Measure the CPU time to generate and render one StateBench case, in its slowest form and tier."""

import time
from itertools import product

from evaluators.statebench.case import Case, Recipe
from evaluators.statebench.forms import FORMS
from evaluators.statebench.trace import TIERS

VARIABLES = 16
SIZES = (8_000, 16_000, 32_000, 64_000)


def seconds(form, tier, assignments):
    start = time.process_time()
    case = Case(Recipe(form, tier, VARIABLES, assignments))
    _ = case.prompt, case.answer
    return time.process_time() - start


def main():
    print("assignments  seconds  microseconds each")
    each = []
    for size in SIZES:
        slowest = max(
            min(seconds(form, tier, size) for _ in range(2)) for form, tier in product(FORMS, TIERS)
        )
        each.append(slowest / size)
        print(f"{size:>11,}  {slowest:7.3f}  {each[-1] * 1e6:17.2f}")
    print(f"time for each assignment, largest over smallest size: {each[-1] / each[0]:.2f}")


if __name__ == "__main__":
    main()
