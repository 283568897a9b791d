import pytest

from orchestrator.config.load import load_run_spec
from orchestrator.engine.stored_settings import comparable_config, with_frozen_prices
from orchestrator.errors import InputError
from orchestrator.package_data import shipped_folder
from tests.support.agent_clis import ROOT

NAMES = sorted(path.stem for path in shipped_folder("configs").glob("*.yaml"))


@pytest.mark.parametrize("name", NAMES)
def test_a_ready_configuration_needs_only_a_task_and_is_listed(project, name):
    setup = load_run_spec(name, [f"task={project.folder / 'task'}"])
    assert setup.task.spec.name == "number"
    assert f"| `{name}` |" in (ROOT / "docs/reference/config.md").read_text()


@pytest.mark.parametrize("name", ["codex", "claude"])
def test_the_papers_set_ups_have_one_program_in_both_roles(name):
    config = load_run_spec(name, ["task=count-primes"]).config
    assert config.advisor.agent == config.workers.agent == name
    assert (config.workers.count, config.workers.trials) == (3, 3)


@pytest.mark.parametrize("name", NAMES)
def test_a_hosted_model_has_a_dollar_limit_and_room_to_work(name):
    config = with_frozen_prices(load_run_spec(name, ["task=count-primes"])).config
    hosted = [model for model in config.models if model.prices and model.prices.output]
    assert bool(config.budget.usd) == bool(hosted)
    assert (config.workers.tokens or 10**6) >= 10**6 or name == "demo"
    assert config.workers.agent != "codex" or config.model.reasoning_effort


def test_a_model_without_prices_loses_only_a_dollar_limit_that_the_user_did_not_set():
    overrides = ["task=count-primes", "model.base_url=http://127.0.0.1:9/v1"]
    given = load_run_spec("builtin", overrides)
    stored = with_frozen_prices(given).config
    assert (stored.budget.usd, stored.budget.tokens) == (None, given.config.budget.tokens)
    assert comparable_config(stored) == comparable_config(given.config)
    with pytest.raises(InputError, match="needs the prices"):
        with_frozen_prices(load_run_spec("builtin", [*overrides, "budget.usd=100"]))
