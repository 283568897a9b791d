"""The providers' own client libraries, through the gateway, in each dialect."""

import pytest
from pydantic_ai import Agent

from tests.gateway.rig import APIS, KEY, rig
from tests.support.provider import Reply

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


def model_for(api, variables):
    if api == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        address, token = variables["ANTHROPIC_BASE_URL"], variables["ANTHROPIC_API_KEY"]
        return AnthropicModel("m", provider=AnthropicProvider(base_url=address, api_key=token))
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    address, token = variables["OPENAI_BASE_URL"], variables["OPENAI_API_KEY"]
    model = OpenAIChatModel if api == "openai-chat" else OpenAIResponsesModel
    return model("m", provider=OpenAIProvider(base_url=address, api_key=token))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", APIS)
async def test_a_tool_loop_is_metered_exactly(api, stream, monkeypatch):
    def script(request):
        if len(request.tool_results) < 2:
            return Reply(tool_calls=[("double", {"number": 20 + len(request.tool_results)})])
        return " and ".join(request.tool_results)

    async def double(number: int) -> int:
        return 2 * number

    async def drain(context, events):
        async for _ in events:
            pass

    monkeypatch.setenv("no_proxy", "*")
    async with rig(script, api=api) as r:
        model = model_for(api, r.grant.variables(f"http://127.0.0.1:{r.gateway.port}"))
        async with Agent(model, instructions="Be brief.", tools=[double]) as agent:
            result = await agent.run("Go.", event_stream_handler=drain if stream else None)
    assert result.output == "40 and 42"
    last = r.provider.requests[-1]
    assert (last.api, last.tools) == (api, ["double"])
    assert "Be brief." in last.text
    assert KEY in str(last.headers)
    assert r.grant.token not in str(last.headers)
    assert r.ledger.tokens == r.provider.tokens_served == result.usage.total_tokens
