"""The `builtin` Worker's loop: ask the model, run its calls in order, go on until it reports."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from pathlib import Path

import anyio
from pydantic_ai.messages import (
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from orchestrator.agents.base import AgentFault, AgentResult
from orchestrator.agents.builtin.conversation import Conversation, LogEntry
from orchestrator.agents.builtin.dropped_tools import dropped_tools_warning
from orchestrator.agents.builtin.model import ModelClient
from orchestrator.agents.builtin.replies import answer_of, lost_its_call, stand_in_for
from orchestrator.agents.builtin.required_calls import reminder, required_call
from orchestrator.agents.builtin.tools import (
    TOOLS,
    BadCall,
    Shell,
    ToolCall,
    ToolRunner,
    parse_call,
)
from orchestrator.agents.session import AgentSession
from orchestrator.gateway import ContextOverflow, RetryPolicy
from orchestrator.text import BYTES_PER_TOKEN, clean, clip, size_of

MOST_REPAIRS = 3
REPEATS_BEFORE_WARNING = 5
MOST_REPEATS = 10

_NAMES = "|".join(TOOLS)
# Models write these when their server has no parser for their tool calls.
_CALL_IN_TEXT = re.compile(
    r"<tool_call>|<function=|invoke name=|\[TOOL_CALLS\]|<\|python_tag\|>|tool\u2581call"
    rf'|to=functions\.|"(name|tool)"\s*:\s*"({_NAMES})"|^\W?({_NAMES})\((command|path)=',
    re.MULTILINE,
)
_USE_REWRITE = "Turn on the server's parsing of tool calls, or set `workers.agent: rewrite`"
_LARGEST_OUTPUT = 24_000
_SMALLEST_OUTPUT = 1000
_OUTPUT_BEFORE_REPORT = 300
_TRIMMED = "The conversation passed workers.trim, so the model's copy lost its older tool output."
_REPEATING = (
    "\n[Your latest calls all repeat earlier ones. Do something new, or give your report; "
    "otherwise the trial will be ended.]"
)


@dataclass(frozen=True)
class MalformedReply:
    """A reply with nothing in it to run, which is no report either."""

    what: str
    for_the_model: str
    for_the_user: str


CUT_OFF = MalformedReply(
    "was cut off at the output limit",
    "Do less in one reply: reason briefly, write a long file in parts, or use edit.",
    "Raise model.max_output_tokens",
)
IN_TEXT = MalformedReply(
    "held a tool call or code as plain text",
    "Only real tool calls change or run anything. Make one.",
    _USE_REWRITE,
)
EMPTY = MalformedReply("was empty", "Begin the work with a tool call.", _USE_REWRITE)
BROKEN = MalformedReply("held only broken tool calls", "Send the call again, fixed.", _USE_REWRITE)
LOST_CALL = MalformedReply(
    "held a tool call that the provider could not read",
    "Send it again as a plain call, and write a long file in parts.",
    "Choose another model, or set `workers.agent: rewrite`",
)


def find_malformed_reply(text: str, has_used_tools: bool) -> MalformedReply | None:
    """Return what is wrong with a reply that has no tool calls, or None if it is the report."""
    if _CALL_IN_TEXT.search(text) or ("```" in text and not has_used_tools):
        return IN_TEXT
    return None if text or has_used_tools else EMPTY


class LoopGuard:
    """Notices a model that cannot use its tools, or that keeps repeating its calls."""

    def __init__(self) -> None:
        self.repeats = 0  # replies in a row without a new call, so that cycles count too
        self.replies = 0  # with a call that ran
        self._malformed = 0
        self._seen: set[ToolCall] = set()
        self._repeated: set[ToolCall] = set()
        self._may_repeat: set[ToolCall] = set()

    @property
    def has_used_tools(self) -> bool:
        return bool(self._seen)

    def note_calls(self, calls: Iterable[ToolCall]) -> None:
        made = set(calls)
        self.replies += 1
        is_new = made - self._seen or made & self._may_repeat
        self._repeated |= made & self._seen
        self._may_repeat -= made
        self._seen |= made
        self.repeats = 0 if is_new else self.repeats + 1
        self._malformed = 0

    def note_trim(self) -> None:
        """Let each call whose output is gone be made again. Once, so that a cycle still ends."""
        self._may_repeat = self._seen - self._repeated

    def note_malformed(self, malformed: MalformedReply) -> None:
        self._malformed += 1
        if self._malformed > MOST_REPAIRS:
            raise AgentFault(
                f"the model gave {self._malformed} unusable replies in a row; "
                f"the last {malformed.what}. {malformed.for_the_user}"
            )


async def run_tool_loop(session: AgentSession, read: Sequence[Path], trim: int) -> AgentResult:
    """Let the model work in a new sandbox until it gives its report."""
    upstream = session.model.upstream
    input_tokens, output_size = upstream.input_tokens, _LARGEST_OUTPUT
    if input_tokens is not None:
        a_fifth = int(input_tokens * BYTES_PER_TOKEN / 5)
        output_size = min(max(a_fifth, _SMALLEST_OUTPUT), _LARGEST_OUTPUT)
    client = await anyio.to_thread.run_sync(
        ModelClient, upstream, session.engine.port, session.model.token, session.context.stable
    )
    async with aclosing(client), session.sandbox(read, gateway=False) as box:
        tools = ToolRunner(box, session.request.variables, output_size)
        # Many chat templates refuse two messages in a row from the user.
        log_apart = upstream.config.api in ("anthropic", "openai-responses")
        conversation = Conversation(session.context, input_tokens, trim, log_apart)
        await _Loop(session, client, tools, conversation).run()
    return session.saved


class _Loop:
    """One invocation's conversation with the model."""

    def __init__(
        self,
        session: AgentSession,
        client: ModelClient,
        tools: ToolRunner,
        conversation: Conversation,
    ) -> None:
        self._session = session
        self._client = client
        self._tools = tools
        self._conversation = conversation
        self._guard = LoopGuard()
        self._is_report_due = False
        self._has_replied = False

    async def run(self) -> None:
        while self._guard.repeats < MOST_REPEATS:
            reply = await self._ask()
            text = answer_of(reply)
            self._session.record("reasoning", reply.thinking or "")
            self._session.record("model", clean(reply.text or "").strip())
            if reply.finish_reason in ("content_filter", "error"):
                raise AgentFault(f"the provider ended the model's reply ({reply.finish_reason})")
            self._note_use_of_tools(reply)
            if reply.finish_reason == "length":
                self._repair(reply, CUT_OFF)
            elif lost_its_call(reply):
                self._repair(reply, LOST_CALL)
            elif reply.tool_calls:
                await self._run_calls(reply)
                await self._session.checkpoint()
            elif malformed := find_malformed_reply(text, self._guard.has_used_tools):
                self._repair(reply, malformed)
            else:
                self._session.save(reply=text)
                return
        note = f"the Worker was stopped after repeating its calls {self._guard.repeats} times"
        self._session.record("harness", note)
        self._session.save(notes=(note,))

    async def _ask(self) -> ModelResponse:
        if self._conversation.is_full:
            self._shrink("is nearly full")
        elif self._conversation.trim():
            self._guard.note_trim()
            self._session.record("harness", _TRIMMED)
        choice = await required_call(self._session, self._guard.replies)
        retries = RetryPolicy.unexplained_failures  # the gateway waits between them
        while True:
            try:
                return await self._client.reply_to(self._conversation.messages, choice)
            except ContextOverflow:
                if not self._shrink("overflowed"):
                    raise
            except AgentFault as fault:
                # The conversation so far is paid for, and no part of the broken reply has run.
                if not (retries and await self._session.engine.broke_off()):
                    raise
                retries -= 1
                self._session.record("harness", f"Asking again, since {fault}")

    def _note_use_of_tools(self, reply: ModelResponse) -> None:
        """Warn of a server that drops the tools, until a reply shows that the model has them."""
        session, is_first = self._session, not self._has_replied
        self._has_replied = True
        text = answer_of(reply)
        if reply.tool_calls or lost_its_call(reply) or _CALL_IN_TEXT.search(text):
            session.save(warning=None)
        elif is_first and reply.finish_reason != "length":
            upstream, tokens = session.model.upstream, reply.usage.input_tokens
            session.save(warning=dropped_tools_warning(upstream, session.context, tokens))

    def _shrink(self, cause: str) -> bool:
        log = self._conversation.shrink()
        if log is not None:
            said = f"The context window {cause}, so this log replaces the conversation:"
            self._session.record("harness", f"{said}\n\n{log}")
        return log is not None

    def _repair(self, reply: ModelResponse, malformed: MalformedReply) -> None:
        """Tell the model what was wrong with its reply."""
        advice = f"Your reply {malformed.what}, so nothing was run. {malformed.for_the_model}"
        self._session.record("harness", advice)
        self._guard.note_malformed(malformed)
        api = self._session.model.upstream.config.api
        stand_in = stand_in_for(reply, self._conversation.messages, api)
        self._conversation.add(
            stand_in, [UserPromptPart(advice)], [LogEntry(f"You said: {stand_in.text}", advice)]
        )

    async def _run_calls(self, reply: ModelResponse) -> None:
        parts, actions, returns = list(reply.parts), [], []
        used: list[ToolCall] = []
        for index, call in enumerate(reply.parts):
            if not isinstance(call, ToolCallPart):
                continue
            arguments = _arguments_of(call)
            self._session.record("call", f"{call.tool_name} {arguments}")
            try:
                used.append(parse_call(call.tool_name, arguments))
            except BadCall as problem:
                result = f"Error: {problem}. It was not run. {BROKEN.for_the_model}"
                parts[index] = replace(call, args="{}")  # servers refuse broken JSON in a history
            else:
                result = await self._use(used[-1])
            self._session.record("result", result)
            actions.append(clean(f"You called {call.tool_name} with {arguments}"))
            returns.append(ToolReturnPart(call.tool_name, result, call.tool_call_id))

        if not used:
            self._guard.note_malformed(BROKEN)
        else:
            self._guard.note_calls(used)
            if self._guard.repeats >= REPEATS_BEFORE_WARNING:
                self._session.record("harness", _REPEATING.strip())
                returns[-1] = replace(returns[-1], content=result + _REPEATING)
            elif more := await reminder(self._session, self._guard.replies):
                self._session.record("harness", more.strip())
                returns[-1] = replace(returns[-1], content=result + more)
        if self._session.is_warned:
            returns = await self._with_warning(reply, returns)
        # A log may replace these results before the model reads them, so it needs their warnings.
        entries = [LogEntry(f"You said: {text}")] if (text := answer_of(reply)) else []
        entries += map(LogEntry, actions, (str(each.content) for each in returns))
        self._conversation.add(replace(reply, parts=parts), returns, entries)

    async def _use(self, call: ToolCall) -> str:
        """Run a call. A command is stopped before it takes the time that is kept for the report."""
        if isinstance(call, Shell) and self._session.is_warned:
            seconds = self._session.time_allowance().seconds_for_work
            if seconds is not None and seconds < call.timeout:
                call = call.model_copy(update={"timeout": max(math.ceil(seconds), 1)})
        return await self._tools.use(call)

    async def _with_warning(
        self, reply: ModelResponse, returns: list[ToolReturnPart]
    ) -> list[ToolReturnPart]:
        """Add a warning to the results near the trial's end. Cut them if the report needs that."""
        if self._is_report_due and (text := answer_of(reply)):
            self._session.save(reply=text)  # it was asked for its report, and may get no other turn
        results = [str(each.content) for each in returns]
        unsent = sum(map(size_of, results))  # the gateway reserves a token for each new byte
        left = replace(await self._session.allowance(), unsent_tokens=unsent)
        self._is_report_due = left.is_report_due
        if not left.warning:
            return returns
        if not left.affords(1):
            results = [clip(result, _OUTPUT_BEFORE_REPORT) for result in results]
        self._session.record("harness", left.warning)
        results[-1] += f"\n{left.warning}"
        return [replace(each, content=text) for each, text in zip(returns, results, strict=True)]


def _arguments_of(call: ToolCallPart) -> str:
    return call.args if isinstance(call.args, str) else json.dumps(call.args or {})
