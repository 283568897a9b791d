"""`sla doctor --live`, against the scripted provider."""

import json

import pytest

from orchestrator.config.load import load_run_spec
from orchestrator.doctor import Diagnosis
from orchestrator.doctor.checks import _check_models_live, _check_prompts, _make_slots
from orchestrator.doctor.live_limits import LIVE_USD
from tests.gateway.rig import APIS
from tests.support.projects import is_advisor, plan
from tests.support.provider import Reply, ScriptedProvider

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

PRICES = {"input": 4, "output": 20, "cached": 0.2, "cache_write": 5}


def a_good_model(request):
    if is_advisor(request):
        return plan("left", "right")
    if not request.tools:
        return ", ".join(map(str, range(300)))
    if not request.tool_results:
        return Reply(tool_calls=[("shell", {"command": "cat answer.txt"})])
    usage = dict(zip(request.dialect.counts, (1000, 5), strict=True))
    cached = {"cached_tokens": 900}
    usage |= {"cache_read_input_tokens": 900} if request.api == "anthropic" else {}
    return Reply(
        "4217", usage=usage | {"prompt_tokens_details": cached, "input_tokens_details": cached}
    )


async def examine(script, api="openai-chat", prices=PRICES):
    diagnosis = Diagnosis()
    with ScriptedProvider(script) as provider:
        model = {"api": api, "name": "m", "base_url": provider.base_url, "prices": prices}
        run_spec = load_run_spec({"task": "count-primes", "model": model, "budget": {"usd": 50}})
        slots = _make_slots(diagnosis, run_spec)
        contexts = _check_prompts(Diagnosis(), run_spec, slots)
        await _check_models_live(diagnosis, run_spec, slots, contexts)
    found = {f.check.removeprefix("live "): f"{f.status}: {f.detail}" for f in diagnosis.findings}
    return found, provider


@pytest.mark.parametrize("api", APIS)
async def test_a_good_model_passes_every_check_in_four_calls(api):
    found, provider = await examine(a_good_model, api)
    assert list(found) == ["cap", "usage", "plan", "tools", "cache", "spent"]
    assert all(each.startswith("ok") for each in found.values()), found
    assert len(provider.requests) == 4
    assert f"{provider.tokens_served:,} of at most" in found["spent"]


@pytest.mark.parametrize(
    ("check", "reply", "said"),
    [
        ("cap", Reply("1", usage={"prompt_tokens": 9, "completion_tokens": 600}), "wrote 600"),
        ("cap", Reply(status=402), "out of credit"),
        ("usage", Reply("1", usage={}), "reports no usage"),
    ],
)
async def test_a_server_that_cannot_be_metered_gets_no_second_call(check, reply, said):
    found, provider = await examine(lambda request: reply)
    assert found[check].startswith("failed")
    assert said in found[check]
    assert len(provider.requests) == 1


async def test_a_model_that_only_talks_fails_its_plan_and_its_tools():
    found, _ = await examine(lambda request: "Sure!")
    statuses = [found[check].partition(":")[0] for check in ("cap", "plan", "tools")]
    assert statuses == ["warning", "failed", "failed"]


async def test_a_reply_that_the_checks_own_cap_cuts_is_not_blamed_on_the_server():
    found, _ = await examine(lambda r: "Hmm. " * 3000 if r.tools else a_good_model(r))
    assert found["tools"] == "warning: m: its reply was cut off at this check's low cap"


async def test_a_dear_model_is_stopped_at_the_stated_limit():
    found, provider = await examine(a_good_model, prices={"input": 100, "output": 500})
    assert "dollar budget" in found["plan"]
    assert provider.tokens_served * 500 / 1e6 < LIVE_USD


def test_the_command_states_its_limit_and_warns_of_a_cache_that_is_not_hit(project):
    def script(request):
        return "4217" if request.tool_results else a_good_model(request)

    with ScriptedProvider(script) as provider:
        sections = {"workers": {"agent": "rewrite"}, "budget": {"tokens": "50M"}}
        done = project.sla(
            "doctor", project.configure(provider=provider, **sections), "--live", "--json"
        )
    statuses = {each["check"]: each["status"] for each in json.loads(done.stdout)["findings"]}
    assert "25 cents" in done.stderr
    assert (statuses["live tools"], statuses["live cache"]) == ("ok", "warning")
