"""The package works away from its checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.outside import missing

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
UV = find_uv_bin()
SOURCES = ["orchestrator", "evaluators", "sandbox", "migrations", "configs"]


def run(*argv, cwd):
    env = {**os.environ, "UV_SYSTEM_CERTS": "1"}
    done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def packages(tmp_path):
    """Return a wheel and a git URL, which are made from a copy of the sources."""
    if not shutil.which("git"):
        missing("git is not installed")
    copy = tmp_path / "source"
    for name in SOURCES:
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    # By way of the source archive.
    run(UV, "build", "--python", sys.executable, "--out-dir", tmp_path / "dist", cwd=copy)
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=t", "-c", "user.email=t@t", "commit", "-m", "t", cwd=copy)
    run("git", "clone", "--bare", copy, "source.git", cwd=tmp_path)
    shutil.rmtree(copy)
    [wheel] = tmp_path.glob("dist/*.whl")
    return wheel, f"git+{(tmp_path / 'source.git').as_uri()}"


@pytest.mark.timeout(600)
def test_an_installed_copy_runs_a_bundled_task(tmp_path, packages):
    """It is one test, so that the dependencies are installed and compiled once."""
    run(UV, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    python, pinned = ["--python", "env/bin/python"], ["--constraint", ROOT / "requirements.lock"]
    for package in packages:
        run(UV, "pip", "install", "--exact", *python, *pinned, package, cwd=tmp_path)
        check_it_runs(tmp_path)
        run(UV, "pip", "uninstall", *python, "sla-orchestrator", cwd=tmp_path)
        assert not (tmp_path / "env/bin/sla").exists()


def check_it_runs(folder):
    # A clear gain, since a duel between equals takes many rounds.
    edit = "s/range(2, i)/range(2, int(i ** 0.5) + 1)/"
    worker = {"agent": "command", "command": ["sed", "-i", edit, "solution.py"]}
    settings = [
        "model=null",
        "advisor.agent=none",
        f"workers={json.dumps(worker)}",
        "budget.trials=1",
    ]
    options = [word for setting in settings for word in ("--set", setting)]
    status = json.loads(run("env/bin/sla", "run", "demo", "--json", *options, cwd=folder))
    assert (status["task"], status["outcomes"]) == ("count-primes", {"kept": 1})
    assert status["best_candidate"] == 1
