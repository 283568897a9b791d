"""Every entry of `DIALECTS` resolves to a class that meets the interface."""

import inspect
import subprocess
import sys
from contextlib import aclosing

import pytest
from pydantic import ValidationError
from pydantic_ai.messages import ModelRequest

from orchestrator.agents.builtin.model import ModelClient
from orchestrator.config.model import DIALECTS, ModelConfig
from orchestrator.engine.preflight.stub_provider import REPLY, stub_provider
from orchestrator.gateway import Upstream, open_gateway
from orchestrator.gateway.dialects.base import Dialect, ResponseParser, dialect_class
from tests.gateway.rig import MemoryLedger

each_api = pytest.mark.parametrize("api", DIALECTS)


def assert_meets(interface, instance):
    for name in {*interface.__annotations__, *vars(interface)}:
        if name.startswith("_"):
            continue
        assert hasattr(instance, name), name
        if inspect.isfunction(wanted := getattr(interface, name, None)):
            found = getattr(type(instance), name)
            assert parameters(found) == parameters(wanted), name


def parameters(function):
    return list(inspect.signature(function).parameters)


@each_api
def test_a_dialect_has_every_member_of_the_interface(api):
    dialect = dialect_class(api)(ModelConfig(api=api, name="m"))
    assert_meets(Dialect, dialect)
    assert_meets(ResponseParser, dialect.response_parser())


@each_api
@pytest.mark.anyio
async def test_a_dialects_agent_model_reads_its_stub_replies_through_the_gateway(api):
    ledger, halts = MemoryLedger(), []
    messages = [ModelRequest.user_text_prompt("Go.")]
    with stub_provider(api, ("shell", {"command": "ls"})) as address:
        upstream = Upstream(ModelConfig(api=api, name="m"), address, None, None)
        async with (
            open_gateway(ledger, tokens=None, spent_tokens=0, on_halt=halts.append) as gateway,
            gateway.grant(1, upstream) as grant,
            aclosing(ModelClient(upstream, gateway.port, grant.token, "stable")) as client,
        ):
            [call] = (await client.reply_to(messages)).tool_calls
            assert (call.tool_name, call.args_as_dict()) == ("shell", {"command": "ls"})
            assert (await client.reply_to(messages)).text == REPLY
    assert [charge.estimated for charge in ledger.charges] == [False, False]
    assert halts == []


def test_an_unknown_api_is_refused_with_the_tables_names_in_order():
    with pytest.raises(ValidationError, match=".*".join(map(repr, DIALECTS))):
        ModelConfig(api="other", name="m")


def test_loading_the_dialects_imports_no_sdk():
    code = """
import sys
from orchestrator.config.model import DIALECTS
from orchestrator.gateway.dialects.base import dialect_class
for api in DIALECTS:
    dialect_class(api)
print(*{"pydantic_ai", "openai", "anthropic"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
