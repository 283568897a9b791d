"""Tests the options of `sla serve`, and the systemd unit that passes them."""

import shlex
import socket
from configparser import ConfigParser
from pathlib import Path

import pytest
from typer.testing import CliRunner

from evaluators.settings import InputError
from orchestrator.cli import app
from tests.support.gpus import install_gpus


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("orchestrator.cli.live_progress.log_plainly", lambda: None)


def refusal(*options):
    error = CliRunner().invoke(app, ["serve", *options]).exception
    assert isinstance(error, InputError)
    assert not Path(".sla").exists()
    return str(error)


def test_bad_options_are_refused_before_anything_is_made(tmp_path, monkeypatch):
    install_gpus(tmp_path / "dev", monkeypatch, {"GPU-a": 0})
    assert "--drain: expected a duration" in refusal("--drain", "soon")
    assert "--webhook" in refusal("--webhook", "hooks.example/x")
    assert "--allow-host" in refusal("--allow-host", "https://lab.example")
    assert "only 1" in refusal("--gpus", "2")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in refusal("--port", str(taken.getsockname()[1]))
    monkeypatch.setenv("SLA_TOKEN", "two words")
    assert "SLA_TOKEN" in refusal()


def test_the_systemd_unit_outwaits_the_drain_that_it_asks_for(monkeypatch):
    unit = ConfigParser(interpolation=None, strict=False)
    unit.read_string((Path(__file__).parents[2] / "deploy/sla.service").read_text())
    given = []
    monkeypatch.setattr("orchestrator.server.daemon.serve", lambda _, o, announce: given.append(o))
    assert CliRunner().invoke(app, shlex.split(unit["Service"]["ExecStart"])[1:]).exit_code == 0
    assert int(unit["Service"]["TimeoutStopSec"]) > given[0].drain_seconds + 45
