def close_pairs(numbers: list[int], gap: int) -> int:
    return sum(abs(a - b) <= gap for index, a in enumerate(numbers) for b in numbers[:index])
