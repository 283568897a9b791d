import pytest

from orchestrator.config.load import load_run_spec
from orchestrator.package_data import shipped_folder
from tests.support.agent_clis import ROOT

NAMES = sorted(path.stem for path in shipped_folder("configs").glob("*.yaml"))


@pytest.mark.parametrize("name", NAMES)
def test_a_ready_configuration_needs_only_a_task_and_is_listed(project, name):
    setup = load_run_spec(name, [f"task={project.folder / 'task'}"])
    assert setup.task.spec.name == "number"
    assert f"| `{name}` |" in (ROOT / "docs" / "configuration.md").read_text()


@pytest.mark.parametrize("name", ["codex", "claude"])
def test_the_papers_set_ups_have_one_program_in_both_roles(name):
    config = load_run_spec(name, ["task=count-primes"]).config
    assert config.advisor.agent == config.workers.agent == name
    assert (config.workers.count, config.workers.trials) == (3, 3)
