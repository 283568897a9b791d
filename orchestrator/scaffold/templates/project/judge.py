"""Scores a project by its own commands, which are in commands.json beside this file.

test     must exit 0; null for none
bench    must exit 0
expect   a regular expression that the benchmark must print; null for none
pattern  a regular expression whose group, in its last match, is the score; null to time `bench`

Both commands run the candidate's code, and this judge believes what they report. It checks no
answer itself: see "Where this score can be gamed" in task.yaml.
"""

from __future__ import annotations  # the task's Python may be an old one

import json
import re
from pathlib import Path
from typing import Any

COMMANDS = json.loads(Path(__file__).with_name("commands.json").read_bytes())
SHOWN = 1700  # characters from the end of each stream; feedback holds 4,000


def evaluate(candidate: Any) -> dict[str, object]:
    if COMMANDS["test"]:
        tests = candidate.run(["sh", "-c", COMMANDS["test"]])
        if tests.returncode:
            return rejected(f"The tests failed (exit {tests.returncode}).", tests)
        candidate.restart()  # no file or process that the tests left reaches the benchmark
    bench = candidate.run(["sh", "-c", COMMANDS["bench"]])
    if bench.returncode:
        return rejected(f"The benchmark failed (exit {bench.returncode}).", bench)
    if COMMANDS["expect"] and not matches(COMMANDS["expect"], bench):
        return rejected(f"The benchmark printed nothing that matches {COMMANDS['expect']}", bench)
    if not COMMANDS["pattern"]:
        return {"score": bench.seconds, "feedback": ending(bench)}
    try:
        score = float(matches(COMMANDS["pattern"], bench)[-1].replace(",", ""))  # 1,234.5
    except (IndexError, ValueError):
        return rejected(f"The benchmark printed no number for {COMMANDS['pattern']}", bench)
    return {"score": score, "metrics": {"seconds": bench.seconds}, "feedback": ending(bench)}


def streams(completed: Any) -> list[str]:
    printed = (completed.stdout, completed.stderr)
    return [stream.decode(errors="replace").strip() for stream in printed]


def matches(pattern: str, completed: Any) -> list[str]:
    """In standard output, or else in standard error, where loggers write."""
    output, errors = (re.findall(pattern, text, re.MULTILINE) for text in streams(completed))
    return output or errors


def ending(completed: Any) -> str:
    return "\n".join(text[-SHOWN:] for text in streams(completed) if text)


def rejected(reason: str, completed: Any) -> dict[str, object]:
    return {"valid": False, "feedback": f"{reason}\n{ending(completed)}"}
