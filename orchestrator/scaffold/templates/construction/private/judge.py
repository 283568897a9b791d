"""The judge takes only the object from the candidate, and works out its worth for itself."""

import json
from itertools import combinations
from typing import Any

LIMIT = 1000


def flaw(found: Any) -> str | None:
    if not isinstance(found, list) or not all(type(n) is int and 0 <= n < LIMIT for n in found):
        return f"Return a list of integers from 0 to {LIMIT - 1}."
    if len(set(found)) < len(found):
        return "A number is repeated."
    differences = [abs(a - b) for a, b in combinations(found, 2)]
    if len(set(differences)) < len(differences):
        return "Two pairs have the same difference."
    return None


def evaluate(candidate: Any) -> dict[str, object]:
    found = candidate.call("solution.py:construct")
    if feedback := flaw(found):
        return {"valid": False, "feedback": feedback}
    return {"score": len(found), "files": {"best.json": json.dumps(sorted(found)) + "\n"}}
