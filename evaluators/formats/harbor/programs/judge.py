"""Sends the tests to the candidate's fresh container, and reads the reward that they leave."""

from __future__ import annotations

import io
import json
import math
import sys
import tarfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_HERE = Path(__file__).parent
_ARCHIVE = "/tests/.sla-tests.tar"
_RESULT = ".sla-rewards"
_PIECE = 32 << 20  # a message holds only so much
_USUAL_FIELDS = ("reward", "score")
_REASONS = ("reason", "error")
_NAMES = ("subtask", "name")  # by which an item of a list is known
_MAX_DEPTH, _MAX_REASON = 5, 1000


def evaluate(candidate: Any) -> dict[str, Any]:
    if (_HERE / "tests").is_dir():
        _send_tests(candidate)
    program, plan, rules = (
        (_HERE / n).read_text() for n in ("verify.py", "verifier.json", "reward.json")
    )
    if candidate.run([sys.executable, "-Ic", program, _ARCHIVE, plan, _RESULT]).returncode:
        raise candidate.Error("The verifier could not be run to its end.")
    outcome = json.loads(candidate.read(_RESULT))
    result = verdict(outcome["written"], **json.loads(rules))
    if outcome["download_failed"] and not result.get("score"):
        return _invalid("tried to download something that it had not when its image was built")
    return result


def _send_tests(candidate: Any) -> None:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tests:
        for path in sorted((_HERE / "tests").iterdir()):
            tests.add(path, path.name)
    archive.seek(0)
    while piece := archive.read(_PIECE):
        candidate.run(["/bin/sh", "-c", f"cat >> {_ARCHIVE}"], stdin=piece)


def verdict(
    written: dict[str, str],
    fields: Sequence[str] = (),
    correctness_field: str | None = None,
    flags: Sequence[str] = (),
    required: Sequence[str] | None = None,
) -> dict[str, Any]:
    """Turn the text of the reward files into a result. `Conventions` explains the arguments.

    Agents get numbers, booleans and the stated reason. Other text may give the tests away.
    """
    if not written:
        return _invalid("wrote no reward")
    name = "reward.json" if "reward.json" in written else "reward.txt"
    try:
        rewards = json.loads(written[name]) if name == "reward.json" else float(written[name])
    except (ValueError, RecursionError):
        return _invalid(f"wrote a {name} that cannot be read")
    if not isinstance(rewards, dict):
        rewards = {"reward": rewards}
    values = _flattened(rewards)
    metrics = {
        key: value for key, value in values.items() if _is_finite(value) or type(value) is bool
    }
    reason = _reason(values)

    def rejected(fault: str) -> dict[str, Any]:
        return {
            "valid": False,
            "metrics": metrics,
            "feedback": f"The verifier {fault}. {reason}".strip(),
        }

    if failed := _failed_check(metrics, flags, required):
        return rejected(f"did not accept the answer: `{failed}` did not pass")
    usual = [key for key in _USUAL_FIELDS if key in rewards][:1]
    wanted = fields or usual or (list(rewards) if len(rewards) == 1 else _USUAL_FIELDS)
    field = next((key for key in wanted if _is_finite(values.get(key))), None)
    score = None if field is None else metrics[field]
    if correctness_field:
        score = _gated(metrics.get(correctness_field), score)
        metrics.pop("score", None)  # the reward again, under a name that would mislead
    elif field:
        del metrics[field]
    if reason and (score is None or (score == 0 and field in _USUAL_FIELDS and required is None)):
        return rejected("gave no score")
    if score is None:
        hint = "" if fields or usual else "; imported.reward.field chooses another field"
        return rejected(f"gave no finite number as `{wanted[0]}`{hint}")
    return {"score": score, "metrics": metrics, **({"feedback": reason} if reason else {})}


def _gated(correctness: float | None, speedup: float | None) -> float | None:
    """Return FrontierSWE's official score for a task of performance."""
    if correctness is None:
        return None
    return 0.5 * correctness if correctness < 1 or speedup is None else 0.5 + 0.5 * speedup


def _flattened(rewards: dict[str, Any]) -> dict[str, Any]:
    """Return each plain value under a name such as `timing.median`, the outermost first."""
    values: dict[str, Any] = {}
    level = list(rewards.items())
    for _ in range(_MAX_DEPTH):
        inner: list[tuple[str, Any]] = []
        for key, value in level:
            if isinstance(value, dict):
                inner += [(f"{key}.{name}", item) for name, item in value.items()]
            elif isinstance(value, list):
                inner += [(f"{key}.{_name(item, n)}", item) for n, item in enumerate(value)]
            else:
                values.setdefault(key, value)
        level = inner
    return values


def _name(item: object, position: int) -> str:
    names = (item.get(key) for key in _NAMES) if isinstance(item, dict) else ()
    return next((name for name in names if isinstance(name, str)), str(position))


def _reason(values: dict[str, Any]) -> str:
    """Return the reason that stands at the top of the reward, or in one of its tables."""
    keys = (key for key in values if key.count(".") <= 1 and key.rpartition(".")[2] in _REASONS)
    return " ".join(values[key] for key in keys if isinstance(values[key], str))[
        :_MAX_REASON
    ].strip()


def _failed_check(
    metrics: dict[str, Any], flags: Sequence[str], required: Sequence[str] | None
) -> str | None:
    if required is None:
        return next((key for key in flags if metrics.get(key) == 0), None)
    return next((key for key in required if metrics.get(key, 0) < 1), None)


def _is_finite(value: object) -> bool:
    return type(value) is int or (isinstance(value, float) and math.isfinite(value))


def _invalid(fault: str) -> dict[str, Any]:
    return {"valid": False, "feedback": f"The verifier {fault}."}
