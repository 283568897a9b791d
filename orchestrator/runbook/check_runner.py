"""Which checks guard a move, how strong each is, and running them."""

import json
import posixpath
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import anyio

from evaluators.text import bounded
from orchestrator.runbook.checks import (
    Check,
    ChecklistCheck,
    CommandCheck,
    ManualCheck,
    MessageCheck,
    PredicateCheck,
    ReviewCheck,
)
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
_FRESH = ChecklistCheck(type="checklist", items=["The added checks fit the work as it now stands"])
_TEAM = ManualCheck(type="manual", prompt="The team's work that multi_agent asks for is done.")

Step = tuple[str, Check]  # with the key that it stands under


async def matches(pattern: str, text: str) -> bool:
    given = json.dumps([MATCH_SECONDS, pattern, text]).encode()
    argv = [sys.executable, "-I", "-S", "-c", _MATCHER]
    done = await anyio.run_process(argv, input=given, env={}, check=False)
    if done.returncode:
        raise TimeoutError(f"matching {pattern!r} did not finish within {MATCH_SECONDS} s")
    return bool(int(done.stdout))


async def problems_of(check: PredicateCheck, executor: CheckExecutor) -> list[str]:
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
    """In Python, false equals 0."""
    return bool(found == wanted) and isinstance(found, bool) == isinstance(wanted, bool)


def steps(purpose: str, checks: Sequence[Check]) -> list[Step]:
    return [(purpose, check) for check in checks]


def phase_gates(state: State) -> list[Step]:
    """They guard every exit but a repair edge."""
    node = state.node
    found = steps("before_transfer", node.before_transfer) + steps(ADDED, state.added_checks)
    if node.dynamic_before_transfer.stale_policy == "require_confirmation":
        found.append((ADDED, _FRESH))
    if node.multi_agent is not None and node.multi_agent.get("required") is not False:
        found.append(("multi_agent", _TEAM))
    return found


def strength_of(check: Check, pinned: PinnedRunbook) -> Strength | None:
    match check:
        case CommandCheck() | PredicateCheck():
            return "system"
        case ReviewCheck():
            return "model" if check.run or pinned.variables.get(REVIEWER) else "person"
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
    match check:
        case MessageCheck():
            said = check.text
        case ManualCheck() | ReviewCheck():
            said = check.prompt
        case ChecklistCheck():
            said = "; ".join(check.items)
        case CommandCheck():
            said = f"$ {check.run}"
        case PredicateCheck():
            wanted = check.conditions or {"exists": check.exists}
            said = f"{check.path}: " + ", ".join(f"{k} {v!r}" for k, v in wanted.items())
    return bounded(": ".join(filter(None, [check.name, said.strip()])), MAX_OUTPUT)


@dataclass(frozen=True)
class Checker:
    state: State
    executor: CheckExecutor
    approver: Approver | None = None
    attestation: str = ""  # the agent's word, for every attested check of this move
    variables: Mapping[str, str] = field(default_factory=dict)

    async def gates(self, edge: PhaseExit) -> list[CheckRunResult]:
        condition = steps("condition", edge.condition)
        if edge.repair:
            return await self.run(condition)
        rules, earlier = self.state.node.dynamic_before_transfer, []
        if missing := rules.shortfall(self.state.added_checks):
            what = f"the agent has added at least {rules.minimum} check(s) that can block"
            lack = CheckRunResult(
                type="count",
                purpose=ADDED,
                strength="system",
                what=what,
                passed=False,
                blocking=True,
                output=f"{missing} more needed",
            )
            earlier.append(lack)
        return await self.run(phase_gates(self.state) + condition, earlier)

    async def run(
        self, steps: Sequence[Step], earlier: Sequence[CheckRunResult] = ()
    ) -> list[CheckRunResult]:
        """All of them, so that every failure is seen at once. A person is asked last, and only
        if the answer can still matter."""
        results = [*earlier, *[await self._result(purpose, check) for purpose, check in steps]]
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
        ended = CommandResult(None, "")
        try:
            match check:
                case PredicateCheck():
                    problems = await problems_of(check, self.executor)
                case CommandCheck() | ReviewCheck() if strength != "person":
                    ended = await self._command(purpose, check)
                    problems = await _problems_with(check, ended)
                case _ if strength == "attested" and self.attestation.strip():
                    return result.but(passed=True, output=bounded(self.attestation, MAX_OUTPUT))
                case _:
                    return result.but(unanswered=strength is not None)
        except OSError as error:
            problems = [str(error)]
        output = bounded("\n".join([*problems, ended.output]).strip(), MAX_OUTPUT)
        return result.but(passed=not problems, output=output, exit_code=ended.exit_code)

    async def _command(self, purpose: str, check: CommandCheck | ReviewCheck) -> CommandResult:
        state, stdin = self.state, ""
        if isinstance(check, ReviewCheck) and check.stdin:
            stdin = f"{check.prompt.strip()}\n\nThe phase is {state.phase}.\n{state.node.prompt}\n"
        env = {**self.variables, **state.pinned.variables, "STATEM_SPEC": state.pinned.source}
        env |= {"STATEM_CURRENT": state.phase, "STATEM_PURPOSE": purpose}
        env["STATEM_ENTRY_ID"] = str(state.visit.number)
        command = check.run or state.pinned.variables[REVIEWER]
        return await self.executor.run(
            command, cwd=check.cwd, env=env, stdin=stdin, timeout=check.timeout
        )


async def _problems_with(check: CommandCheck | ReviewCheck, ended: CommandResult) -> list[str]:
    if ended.exit_code is None:
        return [f"it did not finish within {check.timeout:g} s"]
    problems = [f"it exited with {ended.exit_code}"] if ended.exit_code else []
    if isinstance(check, CommandCheck):
        return problems
    said = ended.output.strip()
    if ended.truncated:  # the part that was cut may hold a rejection
        problems.append("the review is too long to be read whole")
    if check.accept_contains is not None and check.accept_contains not in said:
        problems.append(f"the review does not contain {check.accept_contains!r}")
    if check.reject_contains is not None and check.reject_contains in said:
        problems.append(f"the review contains {check.reject_contains!r}")
    if check.accept_regex is not None and not await matches(check.accept_regex, said):
        problems.append(f"the review does not match {check.accept_regex!r}")
    if check.reject_regex is not None and await matches(check.reject_regex, said):
        problems.append(f"the review matches {check.reject_regex!r}")
    return problems
