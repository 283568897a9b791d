"""This module finds the checks that guard a move, says how strong each is, and runs them."""

import json
import math
import posixpath
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import anyio

from evaluators.text import clip
from orchestrator.runbook.checks import (
    Check,
    ChecklistCheck,
    CommandCheck,
    DeadlineCheck,
    ManualCheck,
    MessageCheck,
    PredicateCheck,
    ReviewCheck,
)
from orchestrator.runbook.deadline import Deadline
from orchestrator.runbook.executor import Approver, CheckExecutor, CommandResult
from orchestrator.runbook.spec import PhaseExit
from orchestrator.runbook.state import (
    ADDED,
    REVIEWER,
    CheckRunResult,
    PinnedRunbook,
    State,
    Strength,
)

MAX_FILE_BYTES = 16 << 20
MATCH_SECONDS = 10
# An agent can write both the pattern and the text, and only a process can be stopped in mid-match.
_MATCHER = """import json, re, signal, sys
seconds, pattern, text = json.load(sys.stdin)
signal.alarm(seconds)
print(int(bool(re.search(pattern, text))))"""
MAX_OUTPUT = 4000  # characters kept of one check
_STILL_FIT = ChecklistCheck(
    type="checklist", items=["The added checks fit the work as it now stands"]
)
_TEAM_DONE = ManualCheck(type="manual", prompt="The team's work that multi_agent asks for is done.")

LabelledCheck = tuple[str, Check]  # its purpose (the runbook key that it is under), and the check


@dataclass(frozen=True)
class Checker:
    """A helper that runs the checks of one move or hook against one state."""

    state: State
    executor: CheckExecutor
    approver: Approver | None = None
    attestation: str = ""  # the agent's word, for every attested check of this move
    variables: Mapping[str, str] = field(default_factory=dict)

    async def gates(self, edge: PhaseExit) -> list[CheckRunResult]:
        """Run all the checks that guard an exit."""
        condition = labelled("condition", edge.condition)
        if edge.repair:
            return await self.run(condition)
        rules, earlier = self.state.node.dynamic_before_transfer, []
        if missing := rules.shortfall(self.state.added_checks):
            what = f"the agent has added at least {rules.minimum} check(s) that can block"
            too_few = CheckRunResult(
                type="count",
                purpose=ADDED,
                strength="system",
                what=what,
                passed=False,
                blocking=True,
                output=f"{missing} more needed",
            )
            earlier.append(too_few)
        return await self.run(phase_gates(self.state) + condition, earlier)

    async def run(
        self, checks: Sequence[LabelledCheck], earlier: Sequence[CheckRunResult] = ()
    ) -> list[CheckRunResult]:
        """Run all the checks, so that every failure is seen at once.

        A person is asked last, and only if the answer can still matter.
        """
        results = [*earlier, *[await self._result(purpose, check) for purpose, check in checks]]
        for index, result in enumerate(results):
            settled = any(other.blocks and not other.unanswered for other in results)
            if result.unanswered and self.approver and not settled:
                passed = await self.approver.confirms(result.what)
                answer = "confirmed" if passed else "declined"
                results[index] = result.but(
                    strength="person", passed=passed, unanswered=False, output=answer
                )
        return results

    async def _result(self, purpose: str, check: Check) -> CheckRunResult:
        strength = strength_of(check, self.state.pinned)
        result = CheckRunResult(
            type=check.type,
            purpose=purpose,
            strength=strength,
            what=summary_of(check),
            passed=strength is None,
            blocking=check.blocks,
        )
        problems: list[str] = []
        finished = CommandResult(None, "")
        try:
            match check:
                case PredicateCheck():
                    problems = await _predicate_problems(check, self.executor)
                case DeadlineCheck():
                    problems = _deadline_problems(check, self.state.pinned.deadline)
                case CommandCheck() | ReviewCheck() if strength in ("system", "model"):
                    finished = await self._command(purpose, check)
                    problems = await _command_problems(check, finished)
                case _ if strength == "attested" and self.attestation.strip():
                    return result.but(
                        passed=True, output=clip(self.attestation, MAX_OUTPUT, unit="chars")
                    )
                case _:
                    return result.but(unanswered=strength is not None)
        except OSError as error:
            problems = [str(error)]
        output = clip("\n".join([*problems, finished.output]).strip(), MAX_OUTPUT, unit="chars")
        return result.but(passed=not problems, output=output, exit_code=finished.exit_code)

    async def _command(self, purpose: str, check: CommandCheck | ReviewCheck) -> CommandResult:
        state, stdin = self.state, ""
        if isinstance(check, ReviewCheck) and check.stdin:
            stdin = f"{check.prompt.strip()}\n\nThe phase is {state.phase}.\n{state.node.prompt}\n"
        env = {**self.variables, **state.pinned.variables, "STATEM_SPEC": state.pinned.source}
        env |= {"STATEM_CURRENT": state.phase, "STATEM_PURPOSE": purpose}
        env["STATEM_ENTRY_ID"] = str(state.visit.number)
        command = check.run or state.pinned.variables[REVIEWER]
        is_unlimited = state.pinned.statem and "timeout" not in check.model_fields_set
        timeout = math.inf if is_unlimited else check.timeout
        return await self.executor.run(
            command, cwd=check.cwd, env=env, stdin=stdin, timeout=timeout
        )


def labelled(purpose: str, checks: Sequence[Check]) -> list[LabelledCheck]:
    """Pair each check with its purpose."""
    return [(purpose, check) for check in checks]


def phase_gates(state: State) -> list[LabelledCheck]:
    """Return the current phase's own checks, which guard every exit but a repair edge."""
    node = state.node
    found = labelled("before_transfer", node.before_transfer) + labelled(ADDED, state.added_checks)
    if node.dynamic_before_transfer.stale_policy == "require_confirmation":
        found.append((ADDED, _STILL_FIT))
    if node.multi_agent is not None and node.multi_agent.get("required") is not False:
        found.append(("multi_agent", _TEAM_DONE))
    return found


def strength_of(check: Check, pinned: PinnedRunbook) -> Strength | None:
    """Return who or what decides the check, or None if it cannot fail."""
    match check:
        case CommandCheck() | PredicateCheck() | DeadlineCheck():
            return "system"
        case ReviewCheck() if check.run or pinned.variables.get(REVIEWER):
            return "model"
        case ReviewCheck() | ManualCheck(confirmation="required") if pinned.statem:
            return "attested"
        case (
            MessageCheck() | ManualCheck(confirmation="none") | ChecklistCheck(confirmation="none")
        ):
            return None
        case ManualCheck(confirmation="agent") | ChecklistCheck(confirmation="agent" | "required"):
            return "attested"
        case ManualCheck(bare=True) if pinned.attest_sentences:
            return "attested"
    return "person"


def summary_of(check: Check) -> str:
    """Describe a check in a bounded piece of text."""
    match check:
        case MessageCheck():
            text = check.text
        case ManualCheck() | ReviewCheck():
            text = check.prompt
        case ChecklistCheck():
            text = "; ".join(check.items)
        case CommandCheck():
            text = f"$ {check.run}"
        case PredicateCheck():
            wanted = check.conditions or {"exists": check.exists}
            text = f"{check.path}: " + ", ".join(f"{k} {v!r}" for k, v in wanted.items())
        case DeadlineCheck():
            terms = [f"the deadline's mode is {' or '.join(check.mode)}"] * bool(check.mode)
            terms += [f"{check.min_remaining:g} s are left"] if check.min_remaining else []
            text = " and ".join(terms)
    return clip(": ".join(filter(None, [check.name, text.strip()])), MAX_OUTPUT, unit="chars")


async def matches(pattern: str, text: str) -> bool:
    """Search for a regular expression in another process, which has a time limit."""
    request = json.dumps([MATCH_SECONDS, pattern, text]).encode()
    argv = [sys.executable, "-I", "-S", "-c", _MATCHER]
    done = await anyio.run_process(argv, input=request, env={}, check=False)
    if done.returncode:
        raise TimeoutError(f"matching {pattern!r} did not finish within {MATCH_SECONDS} s")
    return bool(int(done.stdout))


def _deadline_problems(check: DeadlineCheck, deadline: Deadline | None) -> list[str]:
    mode, left = (deadline.mode, deadline.remaining) if deadline else ("normal", math.inf)
    if mode in (check.mode or [mode]) and left >= (check.min_remaining or 0):
        return []
    return [f"the mode is {mode}, with {left:.0f} s left" if deadline else "there is no deadline"]


async def _predicate_problems(check: PredicateCheck, executor: CheckExecutor) -> list[str]:
    """Return each way in which the check's file fails its conditions."""
    path = check.path if check.path.startswith("~") else posixpath.join(check.cwd, check.path)
    whole = bool(check.conditions.keys() - {"non_empty"})
    try:
        content = await executor.read(path, MAX_FILE_BYTES + 1 if whole else 1)
    except (FileNotFoundError, NotADirectoryError):
        return ["it does not exist"] if check.exists else []
    except IsADirectoryError:
        if check.conditions:
            return ["it is a folder"]
        content = b""
    if not check.exists:
        return ["it exists"]
    if len(content) > MAX_FILE_BYTES:
        return [f"it is larger than {MAX_FILE_BYTES >> 20} MiB; check it with a command"]
    text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    problems = []
    if check.non_empty and not content:
        problems.append("it is empty")
    if check.contains is not None and check.contains not in text:
        problems.append(f"it does not contain {check.contains!r}")
    if check.not_contains is not None and check.not_contains in text:
        problems.append(f"it contains {check.not_contains!r}")
    if check.matches is not None and not await matches(check.matches, text):
        problems.append(f"it does not match {check.matches!r}")
    if check.json_path is not None:
        problems += _json_problems(check, check.json_path, text)
    return problems


def _json_problems(check: PredicateCheck, path: str, text: str) -> list[str]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        return [f"it is not JSON: {error}"]
    try:
        for part in path.split("."):
            value = value[int(part)] if isinstance(value, list) else value[part]
    except (LookupError, TypeError, ValueError):
        return [f"it has no {path}"]
    problems = []
    if "equals" in check.conditions and not _same(value, check.equals):
        problems.append(f"{path} is {value!r}, not {check.equals!r}")
    if check.one_of is not None and not any(_same(value, choice) for choice in check.one_of):
        problems.append(f"{path} is {value!r}, not one of {check.one_of!r}")
    return problems


def _same(found: Any, wanted: Any) -> bool:
    """Compare two JSON values. Unlike in Python, false does not equal 0."""
    return bool(found == wanted) and isinstance(found, bool) == isinstance(wanted, bool)


async def _command_problems(
    check: CommandCheck | ReviewCheck, finished: CommandResult
) -> list[str]:
    """Return each way in which a finished command or review fails its check."""
    if finished.exit_code is None:
        return [f"it did not finish within {check.timeout:g} s"]
    problems = [f"it exited with {finished.exit_code}"] if finished.exit_code else []
    if isinstance(check, CommandCheck):
        return problems
    text = finished.output.strip()
    if finished.truncated:  # the part that was cut may hold a rejection
        problems.append("the review is too long to be read whole")
    if check.accept_contains is not None and check.accept_contains not in text:
        problems.append(f"the review does not contain {check.accept_contains!r}")
    if check.reject_contains is not None and check.reject_contains in text:
        problems.append(f"the review contains {check.reject_contains!r}")
    if check.accept_regex is not None and not await matches(check.accept_regex, text):
        problems.append(f"the review does not match {check.accept_regex!r}")
    if check.reject_regex is not None and await matches(check.reject_regex, text):
        problems.append(f"the review matches {check.reject_regex!r}")
    return problems
