import json
import random
from pathlib import Path

LIMIT = 1000


def extended(start: list[int], order: list[int]) -> list[int]:
    chosen = list(start)
    differences = {abs(a - b) for a in chosen for b in chosen}
    for number in order:
        new = {abs(number - other) for other in chosen}
        if len(new) == len(chosen) and not new & differences:
            chosen.append(number)
            differences |= new | {0}
    return chosen


def construct() -> list[int]:
    carried = Path("best.json")
    best: list[int] = json.loads(carried.read_text()) if carried.exists() else []
    chance = random.Random(str(best))
    for _ in range(20):
        kept = chance.sample(best, max(0, len(best) - 3))
        best = max(extended(kept, chance.sample(range(LIMIT), LIMIT)), best, key=len)
    return best
