"""This module tries a model for real, through the gateway and within a small budget of its own."""

import hashlib
from collections.abc import Iterator
from contextlib import AsyncExitStack, aclosing, contextmanager
from dataclasses import dataclass, field, replace

import anyio
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    SystemPromptPart,
    ToolReturnPart,
    UserPromptPart,
)

from orchestrator.agents.base import AgentFault
from orchestrator.agents.builtin.model import ModelClient
from orchestrator.config.model import ModelConfig
from orchestrator.config.run import RunConfig
from orchestrator.doctor.findings import Diagnosis, Status
from orchestrator.doctor.live_limits import LIVE_TOKENS, LIVE_USD
from orchestrator.engine.preflight.estimate import sample_context
from orchestrator.engine.run import AgentSlot
from orchestrator.gateway import CallFailed, Grant, Prompt, RetryPolicy, Upstream, open_gateway
from orchestrator.local_model import serve_local
from orchestrator.search.contexts.builder import ContextBuilder
from orchestrator.search.plan import UnusablePlan, plan_schema, read_plan
from orchestrator.text import clip
from orchestrator.usage import Charge

_OUTPUT_TOKENS = 2000
_TINY_CAP = 32
_CAP_SLACK = 4  # servers differ on whether the tokens that end a reply count
_PLAN_BYTES = 8000
# Providers cache no prompt below some length, which is 4,096 tokens for some of Claude's models.
_PADDING_BYTES = {"anthropic": 11_000}
_USUAL_PADDING_BYTES = 5000
_RETRIES = RetryPolicy(
    idle_timeout=120,
    attempts=2,
    attempts_when_rate_limited=2,
    attempts_when_never_reached=2,
    unexplained_failures=2,
    longest_retry_after=30,
)
_COUNTING = Prompt("", "Write out every whole number from 1 to 300, separated by commas.")
_BE_BRIEF = "\n\nThis call only tests the connection. Give each Worker one sentence, at once."
_USE_A_TOOL = "Run `cat answer.txt` with the shell tool, and then tell me what it printed."


@dataclass
class _Ledger:
    """Keeps the charges of the calls in memory."""

    charges: list[Charge] = field(default_factory=list)

    async def reserve(self, invocation: int, model: str, bound: Charge) -> int:
        self.charges.append(bound)
        return len(self.charges) - 1

    async def settle(self, call: int, charge: Charge) -> None:
        self.charges[call] = charge


async def check_live(
    diagnosis: Diagnosis,
    config: RunConfig,
    model: ModelConfig,
    contexts: ContextBuilder,
    slots: dict[str, list[AgentSlot]],
) -> None:
    """Check one model's cap, a plan, a tool round trip, caching and usage."""
    ledger = _Ledger()
    tokens = min(LIVE_TOKENS, config.budget.tokens or LIVE_TOKENS)
    usd = min(LIVE_USD, config.budget.usd or LIVE_USD) if model.prices else None
    advisors = [s for s in slots["advisor"] if config.model_of(s.config) == model]
    workers = [s for s in slots["workers"] if config.model_of(s.config) == model]
    async with AsyncExitStack() as stack:
        upstream = await _open_upstream(model, stack)
        gateway = await stack.enter_async_context(
            open_gateway(
                ledger,
                tokens=tokens,
                usd=usd,
                spent_tokens=0,
                on_halt=lambda halt: None,
                retries=_RETRIES,
            )
        )
        grant = await stack.enter_async_context(gateway.grant(0, upstream))
        checks = _LiveChecks(diagnosis, grant, ledger)
        # First, since the budget of the others rests on it.
        if await checks.cap() and checks.usage():
            if advisors:
                await checks.plan(contexts, advisors[0])
            await checks.tools(gateway.port, required=any(s.agent.has_tools for s in workers))
    spent = f"{gateway.spent_tokens:,} of at most {tokens:,} tokens"
    cost = f", ${gateway.spent_usd:.4f} of at most ${usd:.2f}" if usd else ", at an unknown price"
    checks.add("spent", "ok", spent + cost)


async def _open_upstream(model: ModelConfig, stack: AsyncExitStack) -> Upstream:
    """Return the model's upstream, with a cap so low that a call fits the small budget."""
    if model.api == "local":
        return await stack.enter_async_context(serve_local(model, parallel=1))
    cap = min(Upstream.from_config(model).max_output_tokens, _OUTPUT_TOKENS)
    return Upstream.from_config(model.model_copy(update={"max_output_tokens": cap}))


@dataclass
class _LiveChecks:
    """The checks of one model, each of which adds its finding."""

    diagnosis: Diagnosis
    grant: Grant
    ledger: _Ledger

    def add(self, check: str, status: Status, detail: str) -> None:
        self.diagnosis.add(f"live {check}", status, f"{self.grant.upstream.config.name}: {detail}")

    async def cap(self) -> bool:
        """Ask for a long reply under a tiny cap. Return whether more calls may follow."""
        dialect = self.grant.dialect
        request = replace(dialect.validate(dialect.build_request(_COUNTING)), output_cap=_TINY_CAP)
        with self._calling("cap"):
            async with self.grant.calling():
                reply = await self.grant.forward(request, None)
            answer, charge = dialect.parse_completion(_COUNTING, reply), self.ledger.charges[-1]
            if (output := charge.usage.output) > _TINY_CAP + _CAP_SLACK:
                said = f"it wrote {output:,} tokens under a cap of {_TINY_CAP}"
                self.add("cap", "failed", f"{said}, so no budget can be kept with this server")
                return False
            if answer.truncated:
                self.add("cap", "ok", f"a long reply was cut off at a cap of {_TINY_CAP} tokens")
            else:
                self.add("cap", "warning", "its reply ended before the cap, which shows nothing")
            return True
        return False

    def usage(self) -> bool:
        """Check the first call's counts. Without any, the later calls would use up the budget."""
        charge = self.ledger.charges[-1]
        if charge.estimated:
            cause = "it reports no usage, so every call would be charged at its upper bound"
            self.add("usage", "failed", f"{cause}. Turn on the server's reporting of usage")
        else:
            counts = f"{charge.usage.prompt:,} tokens in and {charge.usage.output:,} out"
            self.add("usage", "ok", f"it reported {counts}, within the reservation")
        return not charge.estimated

    async def plan(self, contexts: ContextBuilder, slot: AgentSlot) -> None:
        """Ask for a plan, with the run's own prompt for the Advisor cut short."""
        limits = replace(slot.limits, size=min(slot.limits.size, _PLAN_BYTES))
        context = sample_context(contexts, replace(slot, limits=limits))
        prompt = Prompt(context.stable, context.rest + _BE_BRIEF, plan_schema(contexts.workers))
        with self._calling("plan"):
            answer = await self.grant.ask(prompt)
            try:
                plan = read_plan(answer.text, 1, contexts.workers, lambda name: 0)
            except UnusablePlan as problem:
                if answer.truncated:
                    self.add("plan", "warning", "its plan was cut off at this check's low cap")
                else:
                    self.add("plan", "failed", f"its plan is unusable: {problem}")
            else:
                directions = clip(", ".join(each.direction for each in plan), 200)
                self.add("plan", "ok", f"it gave a usable plan ({directions})")

    async def tools(self, port: int, *, required: bool) -> None:
        """Have the model call a tool and read a made-up result. Nothing is run."""
        upstream = self.grant.upstream
        stable = _padding(upstream)
        client = await anyio.to_thread.run_sync(
            ModelClient, upstream, port, self.grant.token, stable
        )
        opening = ModelRequest([SystemPromptPart(stable), UserPromptPart(_USE_A_TOOL)])
        messages: list[ModelMessage] = [opening]
        status: Status = "failed" if required else "warning"
        async with aclosing(client):
            with self._calling("tools", status):
                first = await client.reply_to(messages)
                if first.finish_reason == "length":
                    self.add("tools", "warning", "its reply was cut off at this check's low cap")
                    return
                if not first.tool_calls:
                    cure = "Turn on the server's parsing of tool calls, or use `rewrite` Workers"
                    cause = self.grant.fault or f"it made no tool call. {cure}"
                    self.add("tools", status, cause)
                    return
                results: list[ModelRequestPart] = [
                    ToolReturnPart(call.tool_name, "4217", call.tool_call_id)
                    for call in first.tool_calls
                ]
                await client.reply_to([*messages, first, ModelRequest(results)])
                self.add("tools", "ok", "it called a tool, and answered when given the result")
                self._caching()

    def _caching(self) -> None:
        usage = self.ledger.charges[-1].usage
        if usage.cached:
            read = f"{usage.cached:,} of {usage.prompt:,} tokens"
            self.add("cache", "ok", f"the second call read {read} from the cache")
        else:
            effect = "If that lasts, each call of a trial pays for its whole conversation"
            self.add("cache", "warning", f"the second call read nothing from a cache. {effect}")

    @contextmanager
    def _calling(self, check: str, status: Status = "failed") -> Iterator[None]:
        """Record a call's failure as the check's finding, and suppress it."""
        try:
            yield
        except (CallFailed, AgentFault) as failure:
            self.add(check, status, (self.grant.fault or str(failure)).replace(", then resume", ""))


def _padding(upstream: Upstream) -> str:
    """Return a system prompt that is long enough to be cached."""
    size = _PADDING_BYTES.get(upstream.config.api, _USUAL_PADDING_BYTES)
    size = min(size, upstream.input_tokens or size)
    digits = hashlib.shake_128(b"padding").hexdigest(size // 2)
    return f"You are testing a tool. These digits only make the prompt longer:\n{digits}"
