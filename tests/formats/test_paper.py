"""These tests check the configurations that stand for the paper's method."""

from pathlib import Path

import pytest
import yaml

from orchestrator.config.load import load_run_spec
from orchestrator.config.run import RunConfig

CONFIGS = Path(__file__).parents[2] / "configs"
NAMES = sorted(path.stem for path in CONFIGS.glob("paper*.yaml"))
ABLATIONS = yaml.safe_load((CONFIGS / "experiments" / "ablations.yaml").read_text())

# What sla adds to the method, each with the value that turns it off.
ADDITIONS = {
    "search.schedule": "barrier",
    "search.merge": False,
    "search.lost_gains": False,
    "search.reports": 0,
    "search.diffs": False,
    "search.toolbox": False,
    "search.early_finish": False,
    "search.catch_up": False,
    "search.apply_ports": False,
    "search.focus": False,
    "search.profile": False,
    "advisor.file_requests": 0,
    "search.tune": 0,
    "workers.trim": 0,
    "workers.submissions": 0,
    "workers.briefing": False,
    "workers.git": False,
}
KEPT_ON = {"paper-lwe": {"search.toolbox": True}}  # its page says why
ROLE = "agent model command executable read timeout memory processes"
NO_ADDITIONS = {
    "search": "max_merges evidence isolation best_of_n stall_epochs",
    "advisor": f"{ROLE} retries",
    "workers": f"{ROLE} count trials tokens checkpoint disk models gpus hosts runbook "
    "runbook_retries",
    "context": "form size prompts",
}


def value_of(config, key):
    section, name = key.split(".")
    return getattr(getattr(config, section), name)


def test_every_setting_of_the_method_is_known_to_be_an_addition_or_not():
    sections = {name: RunConfig.model_fields[name].annotation for name in NO_ADDITIONS}
    keys = {f"{name}.{key}" for name, section in sections.items() for key in section.model_fields}
    others = {f"{name}.{key}" for name, listed in NO_ADDITIONS.items() for key in listed.split()}
    assert keys - others == ADDITIONS.keys()


@pytest.mark.parametrize("name", NAMES)
def test_the_search_has_none_of_slas_additions(name):
    config = load_run_spec(name, ["task=count-primes"]).config
    assert {key: value_of(config, key) for key in ADDITIONS} == ADDITIONS | KEPT_ON.get(name, {})
    assert (config.search.evidence, config.search.isolation) == ("summary", True)
    assert (config.workers.count, config.workers.trials, config.workers.runbook) == (3, 3, None)


def test_the_ablations_start_from_the_papers_method_and_try_each_addition():
    assert {key: ABLATIONS["set"].get(key) for key in ADDITIONS} == ADDITIONS
    changes = [change for variant in ABLATIONS["variants"].values() for change in variant.items()]
    tried = {key for key, value in changes if key in ADDITIONS and value != ADDITIONS[key]}
    assert tried == ADDITIONS.keys()
