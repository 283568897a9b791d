"""These tests read and score tasks of our own in Harbor's format."""

import shutil

import pytest
from structlog.testing import capture_logs

import orchestrator
from evaluators.formats import harbor
from evaluators.formats.load import load_task
from orchestrator import InputError
from tests.docker.conftest import donor  # noqa: F401
from tests.support.docker import BASE, containers_under

# Like FrontierSWE's: the image has no usable Python, and the verifier rearranges it.
DOCKERFILE = f"""\
FROM {BASE}
WORKDIR /app
COPY answer.sh .
RUN mkdir -p empty links .git /root/tools /logs/verifier && ln -s /bin/cat links/show \\
 && echo 100 > /root/tools/bonus && chmod 600 /root/tools/bonus \\
 && echo '{{"reward": 999}}' > /logs/verifier/reward.json \\
 && mv /usr/bin/expr /usr/bin/.expr.hidden && rm /usr/bin/python3* /usr/lib/*/libexpat*
"""
COMPOSE = "environment/docker-compose.yaml"
TOML = """\
version = "1.0"
[metadata]
tags = ["ours"]
[verifier]
timeout_sec = 120.0
env = { STEP = "${STEP_OF_THIS_MACHINE:-10}" }
[environment]
cpus = 1
memory = "1G"
mcp_servers = []
env = { PRICE = "$5", PATH = "/usr/bin:/bin" }
"""
TEST = """\
#!/bin/bash
set -e
mv /usr/bin/.expr.hidden /usr/bin/expr
find /tmp -mindepth 1 -delete 2>/dev/null || true
[ "$PWD $PRICE" = '/app $5' ] && [ "$(id -u)" != 0 ] && [ ! -e /solution ] || exit
echo "the hidden word is $(cat /tests/data/word)"
expr "$(sh /app/answer.sh)" '*' "$STEP" + "$(links/show ~/tools/bonus)" > /logs/verifier/reward.txt
"""
WORKER = """\
set -e
[ "$PWD" = /app ]
[ -z "$(ls -A /tests)" ]
[ ! -e /solution ]
[ ! -e FOLDER ]
python -c 'import pyexpat'
if touch /usr/bin/planted; then exit 1; fi
echo "echo $(($(sh answer.sh) + 1))" > empty/next.sh
echo '. /app/empty/next.sh' > answer.sh
"""


@pytest.fixture
def task(project):
    files = {
        "task.toml": TOML,
        "instruction.md": "Make /app/answer.sh print a larger number.",
        "environment/Dockerfile": DOCKERFILE,
        "environment/answer.sh": "echo 1",
        "tests/test.sh": TEST,
        "tests/data/word": "marmalade",
        "solution/solve.sh": "echo 'echo 9' > /app/answer.sh  # the oracle's",
    }
    for path, text in files.items():
        project.write(f"count/{path}", text)
    return project.folder / "count"


@pytest.mark.usefixtures("donor")
def test_a_run_improves_the_workdir_and_never_shows_the_tests(engine, project, task):
    command = ["sh", "-c", WORKER.replace("FOLDER", str(task))]
    workers = {"agent": "command", "command": command, "count": 1, "trials": 2}
    project.run(task="count", workers=workers, budget={"trials": 2})

    assert project.column("select outcome from v_trials") == ["kept", "kept"]
    assert project.column("select score from v_candidates order by candidate") == [110, 120, 130]
    assert "marmalade" in project.column("select log from v_measurements")[0]
    assert not any("marmalade" in text for text in project.column("select text from v_contexts"))
    assert containers_under(engine, project.scratch) == []

    stored = load_task(str(task), task)
    assert list(stored.seed) == ["answer.sh", "empty/.gitkeep", "links/.gitkeep"]
    assert not any(b"oracle" in file.content for file in stored.files.values())
    settings = stored.spec.evaluator
    assert (settings.integrity, settings.memory, settings.timeout) == ("shared", 1 << 30, 120)
    assert stored.spec.environment.cpus == 1
    with pytest.raises(InputError, match=r"would expose .*count/tests"):
        orchestrator.run(
            project.configure(
                task="count", workers={**workers, "read": ["count"]}, budget={"trials": 1}
            ),
            db=project.db,
        )


@pytest.mark.usefixtures("donor")
def test_a_run_resumes_with_the_judge_that_it_stored(project, task, monkeypatch):
    older = shutil.copytree(harbor.PROGRAMS, project.folder / "older")
    (older / "judge.py").write_text("def evaluate(candidate):\n    return 7\n")
    workers = {"agent": "command", "command": ["sh", "-c", "echo : >> answer.sh"], "count": 1}
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(harbor, "PROGRAMS", older)
        project.run(task="count", workers=workers, budget={"trials": 1})
    with capture_logs() as logs:
        project.resume('workers.command=[sh, -c, "echo 2 > other"]', "budget.trials=2")
    assert project.column("select score from v_candidates") == [7, 7, 7]
    assert not any("folder has changed" in line["event"] for line in logs)


@pytest.mark.usefixtures("donor")
def test_a_prebuilt_image_is_given_the_environment_folder(project, task):
    (task / "environment/Dockerfile").unlink()
    environment = f'[environment]\ndocker_image = "{BASE}"\n'
    (task / "task.toml").write_text(environment)
    with pytest.raises(InputError, match=r"set environment\.workdir.*not '/'"):
        load_task(str(task), task)

    environment += 'workdir = "/srv/new"\n'
    (task / "task.toml").write_text(f'{environment}[agent]\nuser = "nobody"')
    with pytest.raises(InputError, match="agent's user is 'nobody' and the verifier's 'root'"):
        load_task(str(task), task)

    (task / "task.toml").write_text(f"{environment}[verifier]\ntimeout_sec = 5")
    (task / "tests/test.sh").write_text("sh /srv/new/answer.sh > /logs/verifier/reward.json")
    assert orchestrator.check(task, quick=True).score == 1
    slow = project.write("slow/answer.sh", "sleep 600").parent
    assert "ran out of time (the limit is 5 s)" in orchestrator.check(task, slow).feedback


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("task.toml", "[verifier", "not TOML.*"),
        ("task.toml", "[verifier]\ntimeout_sec = 'long'", "timeout_sec: expected a number"),
        ("task.toml", "[[steps]]\nname = 'a'", "steps: not supported"),
        ("task.toml", "environment.healthcheck.command = 'true'", "healthcheck: not supported"),
        ("task.toml", "environment.os = 'windows'", "environment.os"),
        ("task.toml", "environment.workdir = '/tests'", "such as /app"),
        ("task.toml", "environment.env.HOME = '/x'", "task.toml: environment.env: HOME"),
        ("task.toml", "verifier.env.KEY = '${HOME}'", "KEY asks for HOME of this machine"),
        ("task.toml", "verifier.env.HARBOR_ORACLE_MODE = '1'", "checks for cheating"),
        (COMPOSE, "services: {main: {}, db: {}}", "services.db: not supported.*one container"),
        (COMPOSE, "services: {main: {privileged: true}}", "privileged: not supported"),
        (COMPOSE, "services: {main: {build: {target: b}}}", "build.target: not supported"),
        (COMPOSE, "services: {main: {environment: [KEY]}}", "KEY asks for KEY of this machine"),
        (COMPOSE, "services: [main]", "not in Compose's form"),
        ("environment/Dockerfile", None, "needs environment/Dockerfile or"),
        ("tests/test.sh", None, "test.sh: no such file"),
        ("instruction.md", None, "instruction.md: cannot be read"),
        ("README", "All is well but for Docker.", "seed is in its image, but no engine answers"),
    ],
)
def test_what_cannot_run_is_refused_by_name(task, path, text, cause):
    if text is None:
        (task / path).unlink()
    else:
        (task / path).write_text(text)
    with pytest.raises(InputError, match=cause):
        load_task(str(task), task)


def test_an_image_is_never_built_from_the_tests(task):
    (task / "environment/leak").symlink_to("../tests")
    with pytest.raises(InputError, match=r"leak.*does not lead to a place inside"):
        load_task(str(task), task)
