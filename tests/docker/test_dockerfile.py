"""The project's own image builds, and runs a bundled task."""

import json
import shutil
from pathlib import Path

import pytest
from docker.utils import exclude_paths

from sandbox.supervisor import landlock
from tests.support.docker import BASE
from tests.support.outside import missing

ROOT = Path(__file__).parents[2]
WHEELS = ROOT / ".cache" / "docker" / "wheels"

WORKER = """
import os
judge = "/opt/sla/lib/python3.%d/site-packages/evaluators/tasks/count-primes/private/judge.py"
judge %= __import__("sys").version_info.minor
assert os.getuid() != 0 and os.path.exists(judge)
try:
    open(judge)
except PermissionError:
    faster = open("solution.py").read().replace("range(2, i)", "range(2, int(i ** 0.5) + 1)")
    open("solution.py", "w").write(faster)
"""


def build_context(folder):
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    for name in exclude_paths(str(ROOT), [rule for rule in rules if not rule.startswith("#")]):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    shutil.copy(ROOT / ".dockerignore", folder)
    shutil.copytree(WHEELS, folder / "wheels", dirs_exist_ok=True)
    return str(folder)


@pytest.mark.timeout(600)
def test_the_image_runs_a_bundled_task_whose_judge_it_hides(engine, tmp_path):
    if not WHEELS.is_dir():
        missing("the image's packages are not downloaded: run `make docker-wheels`")
    if not landlock.kernel_abi():
        missing("this kernel has no Landlock")
    context = build_context(tmp_path)
    arguments = {"BASE": BASE, "PIP_COMPILE": "0"}
    events = list(engine.build(context, "sla", buildargs=arguments, rm=True, decode=True))
    assert not any("error" in event for event in events), events[-20:]

    worker = {"agent": "command", "command": ["python3", "-c", WORKER], "count": 1}
    settings = ["model=null", "advisor.agent=none", f"workers={json.dumps(worker)}"]
    options = [word for setting in (*settings, "budget.trials=1") for word in ("--set", setting)]
    host = engine.create_host_config(
        network_mode="none", cap_drop=["ALL"], security_opt=["no-new-privileges"]
    )
    container = engine.create_container(
        "sla", ["run", "demo", "--json", *options], host_config=host
    )
    try:
        engine.start(container)
        assert engine.wait(container)["StatusCode"] == 0, engine.logs(container).decode()
        status = json.loads(engine.logs(container, stderr=False))
    finally:
        engine.remove_container(container, force=True)
    assert (status["sandbox"], status["outcomes"]) == ("landlock", {"kept": 1})
