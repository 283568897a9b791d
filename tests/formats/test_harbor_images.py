"""These tests run tasks of our own that have the shapes of public Harbor benchmarks."""

import pytest

import orchestrator
from evaluators.formats.load import load_task
from evaluators.formats.options import ImportOptions
from orchestrator import InputError
from tests.docker.conftest import build, donor  # noqa: F401
from tests.support.docker import BASE

pytestmark = pytest.mark.usefixtures("donor")

# The engine has no network, so these two stand in for tools that need one: only root has it.
PACKAGE_MANAGER = """\
#!/bin/sh
[ "$(id -u)" = 0 ] && [ "$3" != unknown ] && cp /opt/curl /usr/local/bin/
"""
CURL = """\
#!/bin/sh
[ "$(id -u)" = 0 ] || exit 6
case $1 in
  */install.sh) printf '#!/bin/sh\\necho "echo 10" > /usr/local/lib/factor\\n' ;;
  *) echo 5 > "$3" && touch -d 2001-01-01 "$3" ;;
esac
"""
DOWNLOADING_TEST = """\
#!/bin/bash
set -euo pipefail
command -v curl || apt-get install -y curl
curl https://example.invalid/install.sh | sh
curl https://example.invalid/bonus -o "${bonus:=$(mktemp)}"
[ ! -e /app/more ] || curl https://example.invalid/more
echo $(($(cat answer) * $(sh /usr/local/lib/factor) + $(cat "$bonus"))) > /logs/verifier/reward.txt
"""
SEPARATE_TEST = """\
#!/bin/sh
[ "$PWD $(cat /app/tool)" = "/tests ours" ] || exit
[ -z "$(find /app /var/sla -name 'notes*')" ] || exit
echo $(($(cat /app/answer) + $(cat /app/out/bonus))) > /logs/verifier/reward.txt
"""


def write_task(project, name, files):
    for path, text in {"instruction.md": "Raise the answer.", **files}.items():
        project.write(f"{name}/{path}", text).chmod(0o755)
    return project.folder / name


def run_workers(project, task, script, trials):
    workers = {"agent": "command", "command": ["sh", "-ec", script], "count": 1, "trials": trials}
    project.run(task=task.name, workers=workers, budget={"trials": trials})
    return project.column("select score from v_candidates order by candidate")


def test_a_separate_verifier_gets_only_the_artifacts_in_its_own_image(project):
    artifacts = '["/app/answer", {source = "out", exclude = ["notes*"]}]'
    toml = f'verifier.environment_mode = "separate"\nenvironment.docker_image = "{BASE}"\n'
    toml += 'environment.workdir = "/app"\n'
    files = {
        "task.toml": toml,
        "tests/test.sh": SEPARATE_TEST,
        "tests/Dockerfile": f"FROM {BASE}\nWORKDIR /tests\nCOPY . .\n"
        "RUN mkdir /app && cat <<END > /app/tool\nours\nEND\n",
    }
    task = write_task(project, "apart", files)
    with pytest.raises(InputError, match=r"artifacts: .* none is in /app"):
        load_task(str(task), task)

    (task / "task.toml").write_text(f"artifacts = {artifacts}\n{toml}")
    script = (
        "[ ! -e /tests/test.sh ]; mkdir out; echo 2 | tee answer tool notes out/bonus out/notes"
    )
    assert run_workers(project, task, script, trials=1) == [None, 4]


def test_a_verifier_downloads_once_before_any_candidate_exists(project):
    files = {
        "task.toml": "",
        "environment/Dockerfile": f"FROM {BASE}\nWORKDIR /app\nCOPY apt-get /usr/local/bin/\n"
        "COPY curl /opt/\nRUN echo 1 > answer",
        "environment/apt-get": PACKAGE_MANAGER,
        "environment/curl": CURL,
        "tests/test.sh": DOWNLOADING_TEST,
    }
    task = write_task(project, "online", files)
    script = "[ ! -e /usr/local/lib/factor ]; echo 2 > answer; [ $SLA_TRIAL = 1 ] || touch more"
    assert run_workers(project, task, script, trials=2) == [15, 25, None]
    assert "tried to download" in project.column("select feedback from v_measurements")[-1]

    (task / "tests/test.sh").write_text(
        "apt-get install -y unknown; echo 0 > /logs/verifier/reward.txt"
    )
    with pytest.raises(Exception, match="This failed: apt-get install -y unknown"):
        orchestrator.check(task, quick=True)


def test_autolab_protects_its_harness_and_leaves_out_what_the_verifier_builds(project):
    files = {
        "task.toml": '[optimization]\nmetric = "runtime_seconds"\ndirection = "lower"',
        "instruction.md": "| `/app/fast.c` | **Edit** |\n| `/app/timer.c` | Read-only |",
        "environment/Dockerfile": f"FROM {BASE}\nWORKDIR /app\nRUN touch fast.c timer.c && "
        "echo 'bench: fast.c' > Makefile && cp /bin/true bench && cp /bin/true simulator",
        "tests/test.sh": "make -C /app",
    }
    task = load_task(str(write_task(project, "lab", files)), project.folder)
    assert list(task.seed) == ["Makefile", "fast.c", "simulator", "timer.c"]
    assert [path for path in task.seed if not task.is_editable(path)] == ["timer.c"]
    assert (task.spec.direction, task.spec.evaluator.noisy) == ("minimize", True)
    assert {"/bench", "*.o"} <= set(task.spec.ignore)


def test_frontierswe_lays_a_seed_over_the_only_folder_that_may_change(engine, project):
    image = "example.invalid/proximal-labs/frontier-swe/git-to-zig:v4"
    build(
        engine, image, "WORKDIR /app", "RUN mkdir .timer zig-port && touch timer.sh zig-port/a.zig"
    )
    files = {"task.toml": f'environment.docker_image = "{image}"', "tests/test.sh": "true"}
    folder = write_task(project, "renamed", files)
    for path in ("port/b.zig", "port/zig-out/git", "port/.zig-cache/h"):
        project.write(path, "text")
    task = load_task(str(folder), folder, ImportOptions(seed=str(project.folder / "port")))
    assert list(task.seed) == ["timer.sh", "zig-port/a.zig", "zig-port/b.zig"]
    assert list(filter(task.is_editable, [*task.seed, "new"])) == list(task.seed)[1:]
    assert task.spec.metric == "official score"
    assert task.judge_version == load_task(str(folder), folder).judge_version
