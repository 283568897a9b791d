"""This module finds where a task itself shows its private data to agents, in any sandbox."""

from collections.abc import Iterator

from evaluators.task import Task

_SHORTEST_SECRET = 16  # bytes; less may match by chance
_MAX_SEARCHED = 1 << 31  # bytes; past it, only whole files are compared
_MAX_NAMED = 5


def leaks(task: Task) -> list[str]:
    """Return a warning for each way in which agents could read the task's private files."""
    copies = list(_copies(task))
    warnings = [
        f"The content of private/{path} is also in {place}, which agents can read."
        for path, place in copies[:_MAX_NAMED]
    ]
    if len(copies) > _MAX_NAMED:
        warnings.append(f"Agents can read copies of {len(copies) - _MAX_NAMED} more private files.")
    settings = task.spec.evaluator
    hidden = [path for path in task.private if f"private/{path}" != settings.judge_file]
    if settings.show_output and hidden:
        warnings.append(
            "With evaluator.show_output, a candidate can print its inputs for agents to read, "
            f"and private/ holds more than the judge, such as {hidden[0]}."
        )
    return warnings


def _copies(task: Task) -> Iterator[tuple[str, str]]:
    """Yield each private file whose content agents can read, and the place where they can."""
    shown = {p: f.content for p, f in task.files.items() if p.startswith(("seed/", "public/"))}
    shown["the description"] = task.description.encode()
    places = {content.strip(): place for place, content in shown.items()}
    searchable = sum(map(len, places)) * len(task.private) <= _MAX_SEARCHED
    for path, file in task.private.items():
        secret = file.content.strip()
        if len(secret) < _SHORTEST_SECRET or file.mode == "link":
            continue
        place = places.get(secret)
        if place is None and searchable:
            place = next((place for content, place in places.items() if secret in content), None)
        if place:
            yield path, place
