"""The generated reference is current and complete, and the schemas accept what users write."""

import json
import re
from functools import cache

import pytest
import yaml
from jsonschema import Draft202012Validator
from typer.testing import CliRunner

from evaluators.settings import Document, InputError
from evaluators.task import bundled_tasks
from evaluators.task_spec import TaskSpec
from orchestrator.cli import app
from orchestrator.config.experiment import ExperimentConfig
from orchestrator.config.json_schema import written_schema
from orchestrator.config.run import RunConfig
from tools.reference import DOCS, commands, generated_files

LEAST = {
    "run": (RunConfig, "{task: t, model: openai/m, budget: {tokens: 1M}}"),
    "task": (TaskSpec, "{name: n, description: d, direction: minimize}"),
}


@cache
def validator(file):
    schema = json.loads((DOCS / f"schemas/{file}.json").read_text())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def document(file, text):
    """Return the least that a file needs, with the keys in `text` laid over it."""
    least, given = (Document.from_bytes(each.encode(), file) for each in (LEAST[file][1], text))
    return Document(least.data | given.data, file, given.origins)


def is_sentences(text):
    return bool(re.fullmatch(r"[A-Z`].*\.", (text or "").strip(), re.DOTALL))


def test_the_generated_files_are_current():
    stale = [path.name for path, text in generated_files().items() if path.read_text() != text]
    assert not stale, "run `make reference`"


@pytest.mark.parametrize("model", [RunConfig, TaskSpec, ExperimentConfig])
def test_every_setting_has_a_description(model):
    schema = written_schema(model)
    lacking = [
        f"{name}.{key}"
        for name, section in {model.__name__: schema, **schema["$defs"]}.items()
        for key, field in section.get("properties", {}).items()
        if not is_sentences(field.get("description"))
    ]
    assert not lacking


def test_every_command_argument_and_option_has_a_description():
    lacking = [
        f"{path}: {each.name}"
        for path, command in commands()
        for each in (command, *command.params)
        if not each.hidden and not is_sentences(each.help)
    ]
    assert not lacking


def test_the_bundled_files_fit_their_schemas():
    tasks = [folder / "task.yaml" for folder in bundled_tasks().values()]
    for file, paths in {"task": tasks, "run": list(DOCS.parent.glob("configs/*.yaml"))}.items():
        assert paths
        for path in paths:
            validator(file).validate(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("run", "budget: {tokens: 100M, usd: $25, time: 1h30m, trials: '1,000', epochs: 5e1}"),
        ("run", "budget: {tokens: 2 million, usd: 0.5, time: 90}"),
        ("run", "model: {name: 3.10, prices: {input: 0, output: 0}}"),
        ("run", "workers: {models: [openai/a, {name: b}], memory: 4 GB, trim: 0, git: no}"),
        ("run", "workers: {agent: command, command: [sleep, 5], tokens: null}"),
        ("run", "search:\nverify: {auto: Off}"),
        ("run", "search: {tune: auto}\npractices: {use: all, proposals: 3, without: [a]}"),
        ("run", "search: {tune: 2k}\nimported: {requirements: jax, reward: {valid: ok}}"),
        ("task", "evaluator: {noisy: yes, min_improvement: 2%, timeout: 30s, build: make}"),
        ("task", "evaluator: {noisy: true, min_improvement: 0.5}\ndirection: Maximise"),
        ("task", "setup: [a, b]\nchecks: a\ncommands: {test: [a, b], bench: c}\nfocus: src"),
        ("task", "environment: {env: {THREADS: 1}}\nconstraints: {size: {max: 5}}"),
    ],
)
def test_a_schema_accepts_what_sla_reads(file, text):
    written = document(file, text)
    written.parse(LEAST[file][0])
    validator(file).validate(written.data)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("run", "wrokers: {count: 2}"),
        ("run", "workers: {cuont: 2}"),
        ("run", "workers: {count: 1001}"),
        ("run", "workers: {agent: codx}"),
        ("run", "workers: {models: [{name: a, temprature: 1}]}"),
        ("run", "budget: {tokens: plenty}"),
        ("run", "model: gpt"),
        ("task", "editabel: [a]"),
        ("task", "editable: a"),
        ("task", "direction: up"),
        ("task", "evaluator: {noisy: perhaps}"),
        ("task", "constraints: {size: {most: 5}}"),
    ],
)
def test_a_schema_refuses_a_mistake_that_sla_refuses(file, text):
    written = document(file, text)
    with pytest.raises(InputError):
        written.parse(LEAST[file][0])
    assert not validator(file).is_valid(written.data)


@pytest.mark.parametrize("file", LEAST)
def test_the_command_prints_the_schema(file):
    assert json.loads(CliRunner().invoke(app, ["schema", file]).stdout) == validator(file).schema


@pytest.mark.parametrize("example", ["speed", "construction"])
def test_a_new_task_names_schemas_that_its_files_fit(tmp_path, example):
    assert CliRunner().invoke(app, ["init", str(tmp_path), "--example", example]).exit_code == 0
    for file in LEAST:
        text = (tmp_path / f"{file}.yaml").read_text()
        [path] = re.findall(r"^# yaml-language-server: \$schema=(.+)", text, re.MULTILINE)
        assert json.loads((tmp_path / path).read_text()) == validator(file).schema
        validator(file).validate(yaml.safe_load(text))
