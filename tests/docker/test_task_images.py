"""A task's image, Dockerfile and requirements are checked and built."""

import io
import zipfile

import pytest

import orchestrator
from evaluators.formats.load import load_task
from evaluators.task import Task
from orchestrator import InputError
from sandbox import SandboxUnavailable
from tests.support.docker import BASE
from tests.support.projects import solution

# A virtual environment, as many images have, whose pip finds only the wheel beside the Dockerfile.
DOCKERFILE = f"""\
FROM {BASE}
RUN python3 -m venv /opt/env
COPY . /context
ENV PATH=/opt/env/bin:/usr/bin:/bin PIP_NO_INDEX=1 PIP_FIND_LINKS=/context
"""

SOLUTION = """\
import os, subprocess, answer
def value():
    assert sorted(os.listdir("/context")) == ["Dockerfile", "answer-1.0-py3-none-any.whl"]
    subprocess.run(["python", "-c", "import answer"], check=True)
    return answer.VALUE
"""


def wheel():
    content, info = io.BytesIO(), "answer-1.0.dist-info"
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("answer.py", "VALUE = 21")
        archive.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: answer\nVersion: 1.0\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
    return content.getvalue()


def test_a_dockerfile_and_requirements_are_built_once(engine, project, set_environment):
    folder = project.write("task/image/Dockerfile", DOCKERFILE).parent
    (folder / "answer-1.0-py3-none-any.whl").write_bytes(wheel())
    project.write("task/image/.dockerignore", "notes\n.dockerignore")
    project.write("task/image/notes", "left out")
    project.write("task/seed/solution.py", SOLUTION)
    set_environment(dockerfile="image/Dockerfile", requirements=["answer>=1"])
    first = project.sla("check", "task", "--json")
    assert '"score": 21' in first.stdout
    assert '"sandbox": "docker"' in first.stdout
    assert first.stderr.count("building an image") == 2
    assert "building an image" not in project.sla("check", "task").stderr

    task = set_environment(dockerfile="image/Dockerfile", requirements=["answer>=2"])
    with pytest.raises(SandboxUnavailable, match=r"(?s)with answer>=2.*No matching distribution"):
        orchestrator.check(task)


def test_a_dockerfile_cannot_copy_private(engine, project, set_environment):
    project.write("task/Dockerfile", f"FROM {BASE}\nCOPY seed /seed\nCOPY private /private\n")
    set_environment(dockerfile="Dockerfile")
    assert "stat private" in project.sla("check", "task", status=2).stderr


@pytest.mark.parametrize(
    ("dockerfile", "context"),
    [
        ("Dockerfile", ["Dockerfile", "public/data", "seed/solution.py"]),
        ("./image/cpu.dockerfile", ["cpu.dockerfile", "more/file"]),
        ("public/Dockerfile", ["Dockerfile", "data"]),
    ],
)
def test_the_context_is_stored_and_decides_the_judges_version(
    project, set_environment, dockerfile, context
):
    for path in (dockerfile, "public/data", "image/more/file", "answers.txt"):
        project.write(f"task/{path}", "one")
    folder = set_environment(dockerfile=dockerfile)
    stored = Task.from_files(load_task(str(folder), folder).files)
    assert list(stored.build_context) == context
    project.write(f"task/{dockerfile}", "two")
    assert load_task(str(folder), folder).judge_version != stored.judge_version


@pytest.mark.parametrize(
    ("environment", "cause"),
    [
        ({"dockerfile": "private/Dockerfile"}, "cannot be built from private/"),
        ({"dockerfile": "alias/Dockerfile"}, "cannot be built from private/"),
        ({"dockerfile": "itself/Dockerfile"}, "cannot be built from private/"),
        ({"dockerfile": "../Dockerfile"}, "inside the task's folder"),
        ({"dockerfile": "absent"}, "there is no .*absent"),
        ({"dockerfile": "Dockerfile", "image": "a"}, "not both"),
        ({"workdir": "/app"}, "needs `image` or `dockerfile`"),
        ({"image": "a", "workdir": "app"}, "such as /app"),
        ({"image": "a", "workdir": "/app", "requirements": ["b"]}, "requirements in the image"),
        ({"image": "two words"}, "an image's name"),
    ],
)
def test_bad_settings_are_named(project, set_environment, environment, cause):
    for path in ("task/private/Dockerfile", "task/Dockerfile"):
        project.write(path, solution(0))
    folder = set_environment(**environment)
    (folder / "alias").symlink_to("private")
    (folder / "itself").symlink_to(".")
    with pytest.raises(InputError, match=cause):
        load_task(str(folder), folder)


@pytest.mark.parametrize("kind", ["bubblewrap", "landlock", "none"])
def test_other_kinds_refuse_what_needs_docker(project, set_environment, kind):
    sections = {"workers": project.agent("worker", ""), "budget": {"trials": 1}}
    with pytest.raises(InputError, match=f"are for Docker, but the kind is {kind}"):
        project.run(sandbox={"kind": kind, "cpus": 1}, **sections)
    set_environment(image=BASE)
    with pytest.raises(InputError, match=rf"environment\.image needs Docker.* is {kind}"):
        project.run(sandbox={"kind": kind}, **sections)


def test_a_scoring_image_is_stored_and_counts_in_the_judges_version(project, set_environment):
    scoring = {"dockerfile": "scoring/Dockerfile"}
    folder = set_environment(image=BASE, workdir="/app", scoring=scoring)
    versions = set()
    for recipe in ("FROM one", "FROM another"):
        project.write("task/scoring/Dockerfile", recipe)
        versions.add(load_task(str(folder), folder).judge_version)
    assert len(versions) == 2

    project.write("task/private/Dockerfile", "FROM one")
    for settings, cause in [
        ({"scoring": scoring}, "only to an image with a `workdir`"),
        ({"workdir": "/app", "scoring": {"dockerfile": "Dockerfile"}}, "a folder of its own"),
        ({"workdir": "/app", "scoring": {"dockerfile": "private/Dockerfile"}}, "from private/"),
    ]:
        with pytest.raises(InputError, match=cause):
            load_task(str(set_environment(image=BASE, **settings)), folder)
