"""A real gateway in front of the scripted provider, with a ledger in memory."""

from contextlib import asynccontextmanager
from dataclasses import dataclass

import anyio
import httpx2

from orchestrator.config.model import ModelConfig
from orchestrator.gateway import Gateway, Grant, Prompt, RetryPolicy, Upstream, open_gateway
from tests.support.provider import ScriptedProvider

APIS = ["openai-chat", "openai-responses", "anthropic"]
KEY = "sk-real-0123456789abcdef"
QUESTION = Prompt("Be brief.", "Hello?")
MESSAGES = [{"role": "user", "content": "Hello?"}]
FAST_RETRIES = RetryPolicy(outage_timeout=60, first_delay=0.001, longest_delay=0.001)


class MemoryLedger:
    def __init__(self):
        self.charges = []
        self.settled = set()
        self.tokens = 0
        self.peak = 0  # of spend and reservations together: what a crash could leave behind
        self.peak_usd = 0

    @property
    def usd(self):
        return sum(charge.usd or 0 for charge in self.charges)

    async def reserve(self, invocation, model, bound):
        await anyio.sleep(0)
        self.charges.append(bound)
        self._add(bound.usage.tokens)
        self.peak_usd = max(self.peak_usd, self.usd)
        return len(self.charges) - 1

    async def settle(self, call, charge):
        await anyio.sleep(0)
        assert call not in self.settled
        self.settled.add(call)
        self._add(charge.usage.tokens - self.charges[call].usage.tokens)
        self.charges[call] = charge

    def _add(self, tokens):
        self.tokens += tokens
        self.peak = max(self.peak, self.tokens)


@dataclass
class Rig:
    provider: ScriptedProvider
    ledger: MemoryLedger
    halts: list
    upstream: Upstream
    gateway: Gateway
    grant: Grant
    client: httpx2.AsyncClient  # an agent's, holding the grant's token

    async def post(self, **fields):
        return await self.client.post(self.grant.dialect.route, json=self._body(fields))

    def stream(self, **options):
        body = self._body({"stream": True})
        return self.client.stream("POST", self.grant.dialect.route, json=body, **options)

    def _body(self, fields):
        name = "input" if self.upstream.config.api == "openai-responses" else "messages"
        return {name: fields.pop("messages", MESSAGES), **fields}


@asynccontextmanager
async def rig(
    script,
    *,
    tokens=None,
    usd=None,
    cap=None,
    concurrency=None,
    ledger=None,
    key=KEY,
    retries=FAST_RETRIES,
    answered=False,
    cut_replies=None,
    name="scripted",
    **model,
):
    ledger = ledger or MemoryLedger()
    halts = []
    with ScriptedProvider(script) as provider:
        config = ModelConfig(name=name, **model)
        if config.api != "local":
            config = config.model_copy(update={"base_url": provider.base_url})
        upstream = Upstream(config, provider.base_url, key, config.context_tokens)
        async with (
            open_gateway(
                ledger,
                tokens=tokens,
                spent_tokens=ledger.tokens,
                usd=usd,
                spent_usd=ledger.usd,
                concurrency=concurrency,
                on_halt=halts.append,
                retries=retries,
                cut_replies=cut_replies,
                answered=[upstream] if answered else [],
            ) as gateway,
            gateway.grant(1, upstream, cap) as grant,
            httpx2.AsyncClient(
                base_url=f"http://127.0.0.1:{gateway.port}/v1",
                headers={"authorization": f"Bearer {grant.token}"},
                trust_env=False,
                timeout=60,
            ) as client,
        ):
            yield Rig(provider, ledger, halts, upstream, gateway, grant, client)


def in_turn(*replies):
    """A script that gives these replies in order, and the last one from then on."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


async def until(condition):
    with anyio.fail_after(30):
        while not condition():
            await anyio.sleep(0.005)
