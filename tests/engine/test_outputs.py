import json

import pytest

from evaluators.files.outputs import MAX_OUTPUT_BYTES
from evaluators.files.tree import File, Tree
from evaluators.judge.channel import BadMessage
from evaluators.judge.result import read_judge_result
from evaluators.settings import InputError
from evaluators.task import Task
from orchestrator import Records, check, rescore
from tests.support.projects import TASK, fenced
from tests.support.provider import Reply, ScriptedProvider

# Each run adds one random member to the construction that it finds.
GROW = "[*(eval(open('best.txt').read()) if __import__('os').path.exists('best.txt') else []), \
__import__('random').random()]"
JUDGE = """
found = value if candidate.split == "search" else ["from-the-holdout"]
return {"score": len(value) + value[-1] / 2, "files": {"best.txt": repr(found), "a/b": b"\\xff\\0"}}
"""


def test_a_carried_file_improves_across_trials_and_is_exported_with_the_best(project):
    project.judge(JUDGE, top="carry: [best.txt]", holdout=True)
    project.write("task/seed/solution.py", f"def value():\n    return {GROW}\n")
    forger = """
        print(open("best.txt").read())
        open("best.txt", "w").write(repr([0.9] * 100))
        if trial == 2:
            os.remove("best.txt")
    """
    status = project.run(
        workers=project.agent("worker", forger, count=1, trials=2), budget={"epochs": 1}
    )
    trials = project.rows("SELECT outcome, score, report FROM v_trials ORDER BY trial")
    assert [(outcome, int(score)) for outcome, score, _ in trials] == [("kept", 2), ("kept", 3)]

    out = project.folder / "out"
    with Records(project.db) as records:
        records.export("r", out)
        assert "+++ b/best.txt" in records.diff("r")
        assert records.candidate("r").measurements[0].files == ["a/b", "best.txt"]
        assert records.outputs("r", measurement=2)["best.txt"] == b"['from-the-holdout']"
    best = json.loads((out / "best.txt").read_text())
    assert len(best) + best[-1] / 2 == status.best_score
    assert [json.loads(report) for *_, report in trials] == [best[:1], best[:2]]
    assert (out / "sla-outputs/search/a/b").read_bytes() == b"\xff\0"
    assert "from-the-holdout" in (out / "sla-outputs/holdout/best.txt").read_text()
    assert not project.rows("SELECT 1 FROM v_events WHERE kind = 'unmarked-noise'")
    assert int(check(project.folder / "task", out).score) == 4

    project.judge(JUDGE + "\n# mended", top="carry: [best.txt]")
    assert "best is now candidate 2" in rescore("r", db=project.db)


def test_a_carried_file_stays_out_of_contexts(project):
    judge = 'return {"score": value, "files": {"best.txt": f"member {value} " * 50_000}}'
    project.judge(judge, top="carry: [best.txt]")
    replies, budget = iter([1, 2]), {"epochs": 1, "tokens": "1M"}
    workers = {"agent": "rewrite", "count": 1, "trials": 2}
    with ScriptedProvider(lambda _: Reply(fenced(next(replies)))) as provider:
        status = project.run(workers=workers, provider=provider, budget=budget)
    assert (status.best_score, status.truncated_contexts) == (2, 0)
    for text in project.column("SELECT text FROM v_contexts"):
        assert "best.txt" in text
        assert "member" not in text


def test_a_valid_result_needs_its_carried_files(project):
    project.judge("return value", top="carry: [best.txt]")
    result = check(project.folder / "task", quick=True)
    assert result.judge_crashed
    assert "carries 'best.txt'" in result.log


def carrying(*names, seed=()):
    text = TASK.replace("[solution.py]", "['*']") + f"carry: {json.dumps(names)}\n"
    files = {"task.yaml": text, "private/judge.py": "", **{f"seed/{path}": "" for path in seed}}
    return Task.from_files(Tree({path: File(text.encode()) for path, text in files.items()}))


@pytest.mark.parametrize("left", [{}, {"d/best": b"forged"}, {"d": b""}, {"d/best/x": b""}])
@pytest.mark.parametrize("parent", [Tree(), Tree({"d/best": File(b"earned")})])
def test_a_worker_can_neither_forge_a_carried_file_nor_be_blamed_for_it(left, parent):
    tree = Tree({path: File(content) for path, content in left.items()})
    submission = carrying("d/best").apply_edit_rules(tree, parent)
    assert (submission.tree, submission.violation) == (parent, None)


def test_a_carried_name_needs_its_place():
    with pytest.raises(InputError, match="'d' is in the way"):
        carrying("d/best", seed=["d"])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["a"], "must map names"),
        ({"../a": ""}, "not a plain relative path"),
        ({".git/config": ""}, "reserved"),
        ({"a": "", "a/b": ""}, "name of its folder"),
        ({"a": 1}, "text or bytes"),
        ({"a": "\ud800"}, "malformed"),
        ({"a": {"$bytes": "?"}}, "malformed"),
        (dict.fromkeys(map(str, range(101)), ""), "the limit is 100"),
    ],
)
def test_unusable_files_are_the_judges_mistake(files, cause):
    with pytest.raises(BadMessage, match=cause):
        read_judge_result({"score": 1, "files": files})


def test_the_size_of_files_is_limited():
    with pytest.raises(BadMessage, match="32 MiB"):
        read_judge_result({"score": 1, "files": {"a": "x" * MAX_OUTPUT_BYTES, "b": "x"}})


@pytest.mark.parametrize("mode", ["file", "link"])
def test_nothing_of_a_candidate_stands_where_its_outputs_are_exported(mode):
    assert (
        carrying().apply_edit_rules(Tree({"sla-outputs": File(b"x", mode)}), Tree()).tree == Tree()
    )
