"""A task's environment is built once and shared."""

import os
import zipfile

import anyio
import pytest

from evaluators.environment.environment import prepare_environment
from evaluators.settings import InputError
from sandbox import SandboxError
from tests.evaluators.tasks import make_task, tree_of

pytestmark = pytest.mark.anyio


@pytest.fixture
def scratch(scratch):
    """Move the scratch folder one level down, so that the cache beside it is this test's alone."""
    (scratch / "run").mkdir()
    (scratch / "run").chmod(0o711)
    return scratch / "run"


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    """Build the only package that uv can find."""
    path = tmp_path / "answer-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("answer.py", "VALUE = 21")
        info = "answer-1.0.dist-info"
        archive.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: answer\nVersion: 1.0\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
    return path


@pytest.fixture
def strict_umask():
    previous = os.umask(0o077)
    yield
    os.umask(previous)


@pytest.mark.usefixtures("wheel", "strict_umask")
async def test_judge_and_candidate_share_the_requirements(evaluator_for):
    judge = "import answer\ndef evaluate(c): return answer.VALUE + c.call('solution.py:f')"
    files = {"public/data/n": "100"}
    task = make_task(judge, files, environment={"requirements": ["answer"]})
    solution = "import answer\ndef f(): return answer.VALUE + int(open('../public/data/n').read())"
    evaluator = await evaluator_for(task)
    evaluation = await evaluator.evaluate(tree_of({"solution.py": solution}), seed=1)
    assert evaluation.score == 142, evaluation.log


async def test_installs_happen_once_and_recover(wheel, backend, scratch):
    task = make_task(environment={"requirements": ["answer"]})
    async with anyio.create_task_group() as tasks:
        for _ in range(3):
            tasks.start_soon(prepare_environment, task, backend, scratch)
    folder = (await prepare_environment(task, backend, scratch)).virtualenv
    (module,) = folder.rglob("answer.py")
    module.write_text("marked")
    later_run = scratch.with_name("later")
    later_run.mkdir()
    assert (await prepare_environment(task, backend, later_run)).virtualenv == folder
    assert module.read_text() == "marked"
    for lost in [folder.with_suffix(".receipt"), module]:
        lost.unlink()
        await prepare_environment(task, backend, scratch)
        assert module.read_text() == "VALUE = 21"


async def test_a_cache_that_others_can_write_to_is_refused(wheel, backend, scratch):
    cache = scratch.with_name(f"sla-environments-{os.geteuid()}")
    cache.mkdir()
    cache.chmod(0o777)
    task = make_task(environment={"requirements": ["answer"]})
    with pytest.raises(SandboxError, match="another user could change"):
        await prepare_environment(task, backend, scratch)


async def test_a_missing_package_is_named(wheel, backend, scratch):
    task = make_task(environment={"requirements": ["answer>=2"]})
    with pytest.raises(InputError, match=r"environment\.requirements: could not install answer>=2"):
        await prepare_environment(task, backend, scratch)


async def test_a_workspace_has_python_and_read_only_public_files(backend, scratch):
    environment = await prepare_environment(make_task(files={"public/n": "1"}), backend, scratch)
    script = """
        cat ../public/n "$SLA_PUBLIC/n" src/a
        echo 2 > ../public/n || echo ' protected'
        echo 2 > src/a && python -c 'import sys; print(sys.prefix)'
    """
    async with environment.workspace(tree_of({"src/a": "a"})) as folder:
        async with backend.open(environment.spec(folder)) as sandbox:
            result = await sandbox.run(["sh", "-c", script])
        assert (folder / "src/a").read_text() == "2\n"
    assert result.stdout.decode() == f"11a protected\n{environment.virtualenv}\n"
    assert not folder.parent.exists()
