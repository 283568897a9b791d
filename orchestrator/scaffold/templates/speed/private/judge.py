"""The judge runs in a sandbox of its own, and never imports the candidate's code."""

import random
from bisect import bisect_left
from typing import Any

COUNT, GAP = 2000, 50_000


def evaluate(candidate: Any) -> dict[str, object]:
    # New inputs for each measurement, so that no answer can be remembered.
    fresh = random.Random(candidate.seed)
    numbers = [fresh.randrange(10**6) for _ in range(COUNT)]
    ordered = sorted(numbers)
    expected = sum(index - bisect_left(ordered, n - GAP) for index, n in enumerate(ordered))
    if candidate.call("solution.py:close_pairs", numbers, GAP) != expected:
        return {"valid": False, "feedback": "The count is wrong."}
    return {"score": candidate.seconds}  # measured from outside the candidate
