"""A trial: ask the model, run its calls in order, and go on until it reports."""

import json
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

import anyio
from pydantic_ai.messages import (
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from orchestrator.agents.builtin import guards
from orchestrator.agents.builtin.client import Client
from orchestrator.agents.builtin.conversation import Conversation, Step
from orchestrator.agents.builtin.tools import BadCall, Bench, Tool, parse_call
from orchestrator.agents.desk import AgentFault, Desk
from orchestrator.gateway import ContextOverflow
from orchestrator.search.text import BYTES_PER_TOKEN, clean, clip

_LARGEST_OUTPUT = 24_000
_SMALLEST_OUTPUT = 1000
_RETRIES = 2
_REPEATING = (
    "\n[Your latest calls all repeat earlier ones. Do something new, or give your report; "
    "otherwise the trial will be ended.]"
)


async def work(desk: Desk, read: Sequence[Path]) -> None:
    upstream = desk.model.upstream
    input_tokens, output_size = upstream.input_tokens, _LARGEST_OUTPUT
    if input_tokens is not None:
        a_fifth = int(input_tokens * BYTES_PER_TOKEN / 5)
        output_size = min(max(a_fifth, _SMALLEST_OUTPUT), _LARGEST_OUTPUT)
    client = await anyio.to_thread.run_sync(
        Client, upstream, desk.harness.port, desk.model.token, desk.context.stable
    )
    async with aclosing(client), desk.sandbox(read, gateway=False) as box:
        bench = Bench(box, desk.job.variables, output_size)
        await _Loop(desk, client, bench, Conversation(desk.context, input_tokens)).run()


class _Loop:
    def __init__(
        self, desk: Desk, client: Client, bench: Bench, conversation: Conversation
    ) -> None:
        self._desk = desk
        self._client = client
        self._bench = bench
        self._conversation = conversation
        self._guard = guards.Guard()

    async def run(self) -> None:
        while self._guard.repeats < guards.MOST_REPEATS:
            reply = await self._ask()
            text = _text_of(reply)
            self._desk.record("reasoning", reply.thinking or "")
            self._desk.record("model", text)
            if reply.finish_reason in ("content_filter", "error"):
                raise AgentFault(f"the provider ended the model's reply ({reply.finish_reason})")
            if reply.finish_reason == "length":
                self._repair(reply, guards.CUT_OFF)
            elif reply.tool_calls:
                await self._run_calls(reply)
            elif slip := guards.slip_in(text, self._guard.has_used_tools):
                self._repair(reply, slip)
            else:
                self._desk.reply = text
                return
        note = f"the Worker was stopped after repeating its calls {self._guard.repeats} times"
        self._desk.record("harness", note)
        self._desk.notes.append(note)

    async def _ask(self) -> ModelResponse:
        if self._conversation.is_full:
            self._shrink("is nearly full")
        retries = _RETRIES
        while True:
            try:
                return await self._client.reply_to(self._conversation.messages)
            except ContextOverflow:
                if not self._shrink("overflowed"):
                    raise
            except AgentFault as fault:
                # The conversation so far is paid for, and no part of the broken reply has run.
                if not (retries and await self._desk.harness.call("broke_off")):
                    raise
                retries -= 1
                self._desk.record("harness", f"Asking again, since {fault}")

    def _shrink(self, cause: str) -> bool:
        log = self._conversation.shrink()
        if log is not None:
            said = f"The context window {cause}, so this log replaces the conversation:"
            self._desk.record("harness", f"{said}\n\n{log}")
        return log is not None

    def _repair(self, reply: ModelResponse, slip: guards.Slip) -> None:
        """Only the reply's text stays: providers refuse half a call, or reasoning without one."""
        advice = f"Your reply {slip.what}, so nothing was run. {slip.for_the_model}"
        self._desk.record("harness", advice)
        self._guard.note_slip(slip)
        text = clip(_text_of(reply), _SMALLEST_OUTPUT) or "(nothing usable)"
        stand_in = ModelResponse([TextPart(text)])
        self._conversation.add(
            stand_in, [UserPromptPart(advice)], [Step(f"You said: {text}", advice)]
        )

    async def _run_calls(self, reply: ModelResponse) -> None:
        steps = [Step(f"You said: {text}")] if (text := _text_of(reply)) else []
        parts, returns = list(reply.parts), []
        used: list[Tool] = []
        for index, call in enumerate(reply.parts):
            if not isinstance(call, ToolCallPart):
                continue
            arguments = _arguments_of(call)
            self._desk.record("call", f"{call.tool_name} {arguments}")
            try:
                used.append(parse_call(call.tool_name, arguments))
            except BadCall as problem:
                result = f"Error: {problem}. It was not run. {guards.BROKEN.for_the_model}"
                parts[index] = replace(call, args="{}")  # servers refuse broken JSON in a history
            else:
                result = await self._bench.use(used[-1])
            self._desk.record("result", result)
            steps.append(Step(clean(f"You called {call.tool_name} with {arguments}"), result))
            returns.append(ToolReturnPart(call.tool_name, result, call.tool_call_id))

        if not used:
            self._guard.note_slip(guards.BROKEN)
        else:
            self._guard.note_calls(used)
            if self._guard.repeats >= guards.REPEATS_BEFORE_WARNING:
                self._desk.record("harness", _REPEATING.strip())
                returns[-1] = replace(returns[-1], content=result + _REPEATING)
        self._conversation.add(replace(reply, parts=parts), returns, steps)


def _text_of(reply: ModelResponse) -> str:
    return clean(reply.text or "").strip()


def _arguments_of(call: ToolCallPart) -> str:
    return call.args if isinstance(call.args, str) else json.dumps(call.args or {})
