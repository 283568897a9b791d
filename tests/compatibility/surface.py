"""Describes each part of the public surface as it is now."""

import json
import re
from contextlib import closing
from pathlib import Path

from pydantic import TypeAdapter
from typer.main import get_command

import orchestrator
from evaluators.task_spec import TaskSpec
from orchestrator.cli import app
from orchestrator.config.experiment import ExperimentConfig
from orchestrator.config.run import RunConfig
from orchestrator.runbook.checks import Addition
from orchestrator.runbook.spec import Runbook
from orchestrator.search.practices.rules import Practice
from orchestrator.server.app import create_app
from orchestrator.statebench.config import SweepConfig
from orchestrator.store.database import Database
from tests.compatibility import signatures
from tests.compatibility.comparison import group, named
from tests.compatibility.databases import read_views
from tests.compatibility.json_output import describe_json_output
from tests.compatibility.schemas import describe_openapi, describe_settings
from tests.compatibility.stored import ROOT

_FILES = {
    "run.yaml": RunConfig,
    "task.yaml": TaskSpec,
    "experiment": ExperimentConfig,
    "runbook": Runbook,
    "added checks": Addition,
    "practice": Practice,
    "statebench experiment": SweepConfig,
}
_JUDGE = """\
import json, os
from signatures import describe_function

def attributes(value):
    found = {name: getattr(value, name) for name in dir(value) if not name.startswith("_")}
    return {name: describe(item) for name, item in found.items() if not hasattr(tuple, name)}

def describe(item):
    if isinstance(item, type):
        return {"bases": [base.__name__ for base in item.__mro__ if base.__module__ == "builtins"]}
    return describe_function(item) if callable(item) else {}

def evaluate(candidate):
    members = attributes(candidate)
    members["run"]["members"]["return value"] = {"members": attributes(candidate.run(["true"]))}
    result = {"score": 1, "valid": True, "metrics": {"size": 1}, "files": {"out.txt": "text"}}
    return result | {"feedback": json.dumps(members, separators=",:")}
"""
_AGENT = """
print(*(name for name in os.environ if name.startswith(("SLA_", "OPENAI_", "ANTHROPIC_"))))
"""


def describe_command(command):
    members = {
        name: describe_command(sub) for name, sub in getattr(command, "commands", {}).items()
    }
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for parameter in command.params:
        node = {"required": True} if parameter.required else {}
        if parameter in arguments:
            name = parameter.name.upper()
            node["position"] = arguments.index(parameter)
        else:
            name, *others = sorted(parameter.opts, key=lambda flag: not flag.startswith("--"))
            if flags := others + parameter.secondary_opts:
                node["flags"] = flags
            node["takes_value"] = not parameter.is_flag
        if not parameter.required:
            node["default"] = json.loads(json.dumps(parameter.default, default=str))
        if parameter.multiple or parameter.nargs == -1:
            node["repeats"] = True
        node |= _accepted_values(parameter.type_descriptor)
        members[name] = node
    return group(members)


def _accepted_values(descriptor):
    schema = TypeAdapter(descriptor.annotation).json_schema()
    schema, declared = schema.get("items", schema), descriptor.parameter_info
    choices = [schema["const"]] if "const" in schema else schema.get("enum")
    facts = {"choices": choices, "minimum": declared.min, "maximum": declared.max}
    if schema.get("type") in ("integer", "number"):
        facts["types"] = [schema["type"]]
    return {fact: value for fact, value in facts.items() if value is not None}


def _commands(project):
    return describe_command(get_command(app))


def _settings(project):
    return group({file: describe_settings(model) for file, model in _FILES.items()})


def _environment(project):
    """List the variables that both the manual and the source name, and those that an agent gets."""

    def variables(*patterns):
        files = [file for pattern in patterns for file in ROOT.glob(pattern)]
        return {name for f in files for name in re.findall(r"\bSLA_[A-Z_]+", f.read_text("utf-8"))}

    source = variables("orchestrator/**/*.py", "evaluators/**/*.py", "sandbox/**/*.py")
    project.run(workers=project.agent("agent", _AGENT, count=1), budget={"trials": 1})
    [given] = project.column("SELECT report FROM v_trials")
    documented = named(sorted(source & variables("docs/**/*.md")))
    return group({"documented": documented, "command agent": named(sorted(given.split()))})


def _python(project):
    return signatures.describe_exports({n: getattr(orchestrator, n) for n in orchestrator.__all__})


def _judge(project):
    """Have a real judge describe the `candidate` that it is given."""
    project.write("task/private/signatures.py", Path(signatures.__file__).read_text("utf-8"))
    project.write("task/private/judge.py", _JUDGE)
    project.run(workers=project.agent("agent", "", count=1), budget={"trials": 1})
    status, feedback, log = project.rows("SELECT status, feedback, log FROM v_measurements")[0]
    assert status == "valid", log
    return group({"candidate": group(json.loads(feedback))})


def _http(project):
    with closing(Database(project.db, create=True)) as database:
        server = create_app(database, "token")
        with closing(server.state.records):
            return describe_openapi(server.openapi())


def _views(project):
    Database(project.db, create=True).close()
    return describe_views(read_views(project.db))


def describe_views(views):
    return group(
        {
            view: group({name: {"position": n} for n, name in enumerate(found["columns"])})
            for view, found in views.items()
        }
    )


# Each takes a new project, and returns a description.
PARTS = {
    "commands": _commands,
    "settings": _settings,
    "environment": _environment,
    "python": _python,
    "judge": _judge,
    "http": _http,
    "json": describe_json_output,
    "views": _views,
}
