"""Measure the contexts of a task, with scripted agents and the default settings.

From the project's folder: python -m benchmarks.context_sizes TASK [--edit FILE]

The run has two epochs of nine trials. Each Worker writes a report of 500 bytes, and adds a comment
to the Python file that `--edit` names.
"""

import argparse
import os
from pathlib import Path

from benchmarks.measuring import new_project

WORKER = """
if path := {path!r}:
    with open(path, "a") as file:
        file.write(f"# Epoch {{epoch}}, Worker {{worker}}, trial {{trial}}.\\n")
print("Some report. " * 38)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", type=Path)
    parser.add_argument("--edit")
    options = parser.parse_args()
    with new_project() as project:
        project.run(
            task=str(options.task.resolve()),
            advisor=project.agent("advisor", "plan('first', 'second', 'third')"),
            workers=project.agent("worker", WORKER.format(path=options.edit)),
            budget={"epochs": 2},
        )
        rows = project.rows("SELECT role, text FROM v_contexts ORDER BY invocation")

    print("| Role | First context | Last context | Of that, the same opening as the first |")
    for role in ("advisor", "worker"):
        first, *_, last = (text.encode() for each, text in rows if each == role)
        opening = os.path.commonprefix([first, last])  # noqa: RUF071 (these are not paths)
        shared = len(opening) / len(last)
        print(f"| {role} | {len(first) / 1000:.0f} KB | {len(last) / 1000:.0f} KB | {shared:.0%} |")


if __name__ == "__main__":
    main()
