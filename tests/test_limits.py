"""Each limit in docs/reference/limits.md admits what is at it, and names itself beyond it.

Those of settings, trees, verdicts, output and requests are tested beside their code.
"""

import json

import pytest

import orchestrator
from evaluators.files.snapshot import check_path, write_tree
from evaluators.formats.load import load_task
from evaluators.programs.sla_wire import NotPlainData, decode, encode
from evaluators.settings import InputError
from orchestrator.search.plan import read_plan
from tests.evaluators.tasks import make_task, task_files
from tests.gateway.rig import rig
from tests.support.provider import Reply


@pytest.mark.parametrize(
    ("key", "most"), [("description", 100_000), ("name", 100), ("metric", 100)]
)
def test_a_tasks_texts(key, most):
    make_task(**{key: "x" * most})
    with pytest.raises(InputError, match=rf"task\.yaml:\d: {key}: .*{most:,}"):
        make_task(**{key: "x" * (most + 1)})


def test_a_runs_name(project):
    config = project.configure(workers=project.agent("worker", ""), budget={"trials": 1})
    with pytest.raises(InputError, match="up to 200"):
        orchestrator.run(config, name="x" * 201, db=project.db)


def test_a_tasks_folders(tmp_path):
    write_tree(task_files(), tmp_path)
    with open(tmp_path / "private/answers", "wb") as sparse:
        sparse.truncate((512 << 20) + 1)
    with pytest.raises(InputError, match="private: holds more than 512 MiB"):
        load_task(".", tmp_path)


@pytest.mark.parametrize(
    ("path", "more", "cause"),
    [
        ("a/" * 63 + "a", "/a", "more than 64 folders deep"),
        (("é" * 100 + "/") * 5 + "a" * 19, "a", "too long"),
        ("a" * 255, "a", "too long"),
    ],
    ids=["levels", "bytes", "name"],
)
def test_paths(path, more, cause):
    check_path(path)
    with pytest.raises(ValueError, match=cause):
        check_path(path + more)


def test_the_depth_of_a_calls_values():
    value = None
    for _ in range(100):
        value = [value]
    assert decode(encode(value)) == value
    with pytest.raises(NotPlainData, match="more than 100 levels"):
        encode([value])


def test_a_file_too_large_for_the_judge_to_read(project):
    judge = """def evaluate(candidate):
        candidate.run(["truncate", "-s", str((128 << 20) + 1), "out"])
        return len(candidate.read("out"))
    """
    project.write("task/private/judge.py", judge)
    assert "at most 128 MiB" in orchestrator.check(project.folder / "task").feedback


@pytest.mark.anyio
@pytest.mark.parametrize("stream", [False, True])
async def test_a_providers_reply(stream):
    huge = "data: " + "x" * (32 << 20)
    kind = "text/event-stream" if stream else "application/json"
    async with rig(lambda request: Reply(body=huge, headers={"content-type": kind})) as r:
        assert (await r.post(stream=stream)).status_code == 502
    assert (str(32 << 20) if stream else "32 MiB") in r.grant.fault
    assert [charge.estimated for charge in r.ledger.charges] == [True]


def test_a_proposal():
    def kept(size):
        entry = {"worker": 1, "direction": "d", "proposal": "x" * size}
        return read_plan(json.dumps({"assignments": [entry]}), 1, 1)[0].proposal

    assert kept(6000) == "x" * 6000
    assert len(kept(6001).encode()) <= 6000
    assert kept(6001).strip("x")
