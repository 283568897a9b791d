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
SOURCES = ["orchestrator", "evaluators", "sandbox", "migrations", "configs"]


def run(*argv, cwd):
    env = {**os.environ, "UV_SYSTEM_CERTS": "1"}
    done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.timeout(600)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_a_bundled_task(tmp_path, source):
    if source == "git" and not shutil.which("git"):
        missing("git is not installed")
    copy, uv = tmp_path / "source", find_uv_bin()
    for name in SOURCES:
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    if source == "wheel":
        run(uv, "build", "--python", sys.executable, cwd=copy)  # by way of the source archive
        [package] = copy.glob("dist/*.whl")
    else:
        run("git", "init", cwd=copy)
        run("git", "add", ".", cwd=copy)
        run("git", "-c", "user.name=t", "-c", "user.email=t@t", "commit", "-m", "t", cwd=copy)
        package = f"git+{copy.as_uri()}"
    run(uv, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    pinned = ["--constraint", ROOT / "requirements.lock"]
    run(uv, "pip", "install", "--python", "env/bin/python", *pinned, package, cwd=tmp_path)
    shutil.rmtree(copy)

    worker = {"agent": "command", "command": ["sh", "-c", "echo '# again' >> solution.py"]}
    settings = [
        "model=null",
        "advisor.agent=none",
        f"workers={json.dumps(worker)}",
        "budget.trials=1",
    ]
    options = [word for setting in settings for word in ("--set", setting)]
    status = json.loads(run("env/bin/sla", "run", "demo", "--json", *options, cwd=tmp_path))
    assert (status["task"], status["outcomes"]) == ("count-primes", {"kept": 1})
