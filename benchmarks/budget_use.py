"""Measure how much of a token budget is left when the gateway refuses the first call.

Callers go through the real gateway to the scripted provider, which counts four bytes as a token.
Run from the project's folder: python -m benchmarks.budget_use
"""

import random
from contextlib import suppress

import anyio

from orchestrator.gateway import CallFailed, Grant, Prompt
from tests.gateway.rig import rig
from tests.support.provider import BYTES_PER_TOKEN

ANSWER_TOKENS = 500
# A conversation starts at the first size and grows by the second on each call.
OPENING_TOKENS, STEP_TOKENS = 10_000, 5_000
# The budget, the callers, their kind, and the mean prompt or a conversation's longest.
CASES = [
    (1_000_000, 16, "questions", 2_000),
    (1_000_000, 16, "questions", 150_000),
    (10_000_000, 16, "questions", 150_000),
    (1_000_000, 3, "conversations", 150_000),
    (3_000_000, 1, "conversations", 200_000),
    (10_000_000, 3, "conversations", 150_000),
]


def text_of_about(tokens: int) -> str:
    return "x" * round(tokens * BYTES_PER_TOKEN * random.uniform(0.9, 1.1))


async def questions(grant: Grant, prompt: int) -> None:
    """Make one call with a prompt of about `prompt` tokens."""
    await grant.ask(Prompt("", text_of_about(prompt)))


async def conversations(grant: Grant, longest: int) -> None:
    """Make calls with a conversation that grows to about `longest` tokens."""
    messages = [{"role": "user", "content": text_of_about(OPENING_TOKENS)}]
    for _ in range(OPENING_TOKENS, longest + 1, STEP_TOKENS):
        async with grant.calling():
            await grant.forward(grant.dialect.validate({"messages": messages}), None)
        messages.append({"role": "user", "content": text_of_about(STEP_TOKENS)})


async def measure(budget: int, callers: int, kind: str, prompt: int) -> None:
    invoke = {"questions": questions, "conversations": conversations}[kind]
    async with rig(lambda request: text_of_about(ANSWER_TOKENS), tokens=budget) as r:

        async def caller(invocation: int) -> None:
            with suppress(CallFailed):
                while True:
                    async with r.gateway.grant(invocation, r.upstream) as grant:
                        await invoke(grant, prompt)

        async with anyio.create_task_group() as tasks:
            for invocation in range(callers):
                tasks.start_soon(caller, invocation)

    assert [halt.kind for halt in r.halts] == ["tokens"]
    assert r.provider.tokens_served == r.ledger.tokens <= r.ledger.peak <= budget
    unused = budget - r.ledger.tokens
    calls = len(r.ledger.charges)
    case = f"{budget:>12,} {callers:>3} {kind:<13} {prompt:>8,}"
    print(f"{case} {calls:>6} {unused:>9,} {unused / budget:>7.2%}")


async def main() -> None:
    random.seed(0)
    print(f"{'budget':>12} {'callers':^17} {'prompt':>8} {'calls':>6} {'unused':>9} {'share':>7}")
    for case in CASES:
        await measure(*case)


if __name__ == "__main__":
    anyio.run(main)
