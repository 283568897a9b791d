"""Finding Codex and Claude Code, and the settings that go with them."""

import os
import shutil
from dataclasses import replace

import pytest

from evaluators.settings import InputError
from orchestrator.agents import WORKERS
from orchestrator.agents.coding_agent import Installation
from orchestrator.config.load import read_config
from orchestrator.config.roles import WorkersConfig
from tests.support.agent_clis import MODELS, PINNED, ROOT, for_each_cli, link_or_copy

cli = for_each_cli()


def find(cli, executable=None):
    return Installation(cli.agent.product, executable and str(executable))


def test_the_docs_name_the_version_that_is_tested(cli):
    assert cli.agent.version == PINNED[cli.agent.product.package]
    assert cli.agent.version in (ROOT / "docs/reference/agents.md").read_text()


def test_a_global_npm_installation_is_found_on_path(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(cli.install_globally(tmp_path).parent))
    assert find(cli).program.is_relative_to(tmp_path.resolve() / "lib")


def test_a_pnpm_script_is_followed(cli, tmp_path):
    shim = cli.install_globally(tmp_path / "global").resolve()
    script = tmp_path / cli.name
    script.write_text(f'#!/bin/sh\nexec node "$basedir/{os.path.relpath(shim, tmp_path)}" "$@"\n')
    assert find(cli, script).program.is_relative_to(tmp_path.resolve() / "global")


def test_a_lone_program_is_copied_once_and_without_its_neighbours(cli, tmp_path, scratch):
    program = tmp_path / "1.2.3"
    link_or_copy(find(cli, cli.executable).program, program)
    (tmp_path / "secret").touch()
    (tmp_path / cli.name).symlink_to(program)
    installation = find(cli, tmp_path / cli.name)

    folder, copy = installation.copy_in(scratch)
    program.unlink()  # as an update would

    assert list(folder.iterdir()) == [copy]
    assert installation.copy_in(scratch) == (folder, copy)


def test_a_private_program_is_copied_and_stays_private(cli, tmp_path, scratch):
    program = tmp_path / cli.name
    shutil.copyfile(find(cli, cli.executable).program, program)
    program.chmod(0o700)
    _, copy = find(cli, program).copy_in(scratch)
    assert (program.stat().st_mode & 0o777, copy.stat().st_mode & 0o777) == (0o700, 0o755)
    program.unlink()


@pytest.mark.parametrize(
    ("executable", "cause"),
    [
        (None, "on PATH"),
        ("absent", "No such file"),
        (".", "Is a directory"),
        ("script", "no native program"),
        ("/bin/true", "another program"),
    ],
)
def test_what_cannot_be_used_gets_advice(cli, tmp_path, monkeypatch, executable, cause):
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "script").write_text("#!/bin/sh\n")
    with pytest.raises(InputError, match=f"{cause}.*npm install --global @"):
        find(cli, executable and tmp_path / executable)


def test_settings_of_the_whole_machine_are_refused(cli, tmp_path, monkeypatch):
    kind = WORKERS[cli.name]
    monkeypatch.setattr(kind, "product", replace(kind.product, machine_settings=tmp_path))
    kind(WorkersConfig(**cli.role))
    (tmp_path / "settings").touch()
    with pytest.raises(InputError, match="would take instructions"):
        kind(WorkersConfig(**cli.role))


def test_executable_is_relative_to_its_file(project):
    workers = {"agent": "codex", "executable": "tools/codex"}
    file = project.configure(workers=workers, model=MODELS["codex"], budget={"tokens": 1000})
    assert read_config(file)[0].workers.executable == str(project.folder / "tools/codex")


@pytest.mark.parametrize(
    ("workers", "model", "message"),
    [
        ({"agent": "codex"}, MODELS["claude"], "needs a model with `api: openai-responses`"),
        ({"agent": "claude"}, MODELS["codex"], "needs a model with `api: anthropic`"),
        ({"agent": "claude"}, None, "needs a model"),
        ({"agent": "rewrite", "executable": "x"}, MODELS["codex"], "is for codex and claude"),
    ],
)
def test_settings_that_disagree_are_refused(project, workers, model, message):
    with pytest.raises(InputError, match=message):
        read_config(project.configure(workers=workers, model=model, budget={"tokens": 1000}))
