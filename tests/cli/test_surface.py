"""Tests what is promised: the commands' shared options, their help, and the Python API's names."""

import ast
import inspect
import subprocess
import sys

import typer
from typer.testing import CliRunner

import orchestrator
from orchestrator.cli import app

GROUPS = ("runbook", "practices", "statebench")


def commands_without(option):
    commands = typer.main.get_command(app).commands
    return {
        name
        for name, command in commands.items()
        if name not in (*GROUPS, "statem")  # statem parses the options of its own subcommands
        and not command.hidden
        and not any(option in parameter.opts for parameter in command.params)
    }


def test_commands_take_json_and_db():
    assert commands_without("--json") == {"serve"}
    assert commands_without("--db") == {"init", "tasks", "check", "schema"}


def test_help_cuts_no_commands_summary():
    for group in [(), *((name,) for name in GROUPS)]:
        listing = CliRunner().invoke(app, [*group, "--help"], terminal_width=78).stdout
        assert "...\n" not in listing.split("Commands:")[1]


def test_the_public_names_exist_and_are_those_that_type_checkers_see():
    source = ast.parse(inspect.getsource(orchestrator))
    for_checkers = next(node for node in source.body if isinstance(node, ast.If)).body
    declared = {name.name: line.module for line in for_checkers for name in line.names}
    assert sorted(declared) == dir(orchestrator)
    for name, module in declared.items():
        assert getattr(orchestrator, name).__module__.startswith(module)


def test_reading_a_run_imports_nothing_that_only_running_one_needs():
    code = "import sys, orchestrator.cli.run_status, orchestrator.api.records; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {
        "jinja2",
        "alembic",
        "httpx2",
        "orchestrator.engine",
        "orchestrator.store.run.transaction",
    }
    assert not heavy.intersection(imported)


def test_help_imports_nothing_slow():
    code = "import sys, orchestrator.cli; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pydantic", "sqlalchemy", "structlog"}.intersection(imported)
