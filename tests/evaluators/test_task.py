"""Tasks are loaded and checked, and their edit rules apply."""

import os
import shutil

import pytest

from evaluators.files import snapshot
from evaluators.files.snapshot import write_tree
from evaluators.files.tree import File, Tree
from evaluators.formats.load import load_task
from evaluators.settings import InputError
from evaluators.task import Task, bundled_tasks
from tests.evaluators.tasks import make_task, task_files, tree_of

SEED = {"seed/src/a.py": "a = 1", "seed/Makefile": "all:", "seed/.gitignore": "*.o\n!\n"}


def test_a_stored_copy_needs_no_folder(tmp_path):
    files = {**SEED, "public/data": "1", "goal.md": "\ufeffGo\r\nfast.\r\n"}
    needed = task_files(
        files=files, description=None, description_file="./goal.md", direction="Maximise"
    )
    litter = tree_of({"notes.txt": "", "seed/a.o": "", "private/__pycache__/judge.pyc": ""})
    write_tree(Tree({**needed, **litter}), tmp_path / "my task")
    task = load_task("my task", tmp_path)
    shutil.rmtree(task.folder)
    stored = Task.from_files(task.files)
    assert stored.files == needed
    assert (stored.description, stored.spec.direction) == ("Go\nfast.", "maximize")
    assert (list(stored.public), stored.judge_version) == (["data"], task.judge_version)


def test_bundled_tasks_are_found_by_name(tmp_path):
    assert load_task("count-primes", tmp_path).folder == bundled_tasks()["count-primes"]
    with pytest.raises(InputError, match="did you mean 'count-primes'"):
        load_task("count_prime", tmp_path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"direction": None}, r"task.yaml: direction: required"),
        ({"description": None}, r"task.yaml: give either description or description_file"),
        ({"description": " "}, r"task.yaml:1: description: is empty"),
        ({"description": None, "description_file": "a.md"}, r":1: description_file: there is no"),
        ({"description": None, "description_file": "private/judge.py"}, "cannot be in private/"),
        ({"evaluator": {"python": "private/j.py"}}, r":4: evaluator.python: there is no"),
        ({"evaluator": {"python": "private/../seed/j.py"}}, "must be in private/"),
        ({"evaluator": {"python": "../j.py"}}, "inside the task's folder"),
        ({"evaluator": {"memory": 512}}, "write a size such as 512MiB"),
        ({"environment": {"requirements": ["-e ."]}}, r"requirements\[0\]: expected a package"),
        ({"editable": ["!"]}, r"editable\[0\]: '!' is not a gitignore pattern$"),
    ],
)
def test_a_bad_task_is_explained(tmp_path, settings, message):
    write_tree(task_files(**settings), tmp_path)
    with pytest.raises(InputError, match=message):
        load_task(".", tmp_path)


def test_a_seed_cannot_link_to_private_files(tmp_path):
    write_tree(Tree({**task_files(), "seed/peek": File(b"../private", "link")}), tmp_path)
    with pytest.raises(InputError, match=r"seed/peek.*a link"):
        load_task(".", tmp_path)


def test_the_judge_version_follows_what_decides_scores():
    def version(files=None, **settings):
        return make_task(files=SEED | (files or {}), editable=["src/"], **settings).judge_version

    same = {version(), version({"seed/src/a.py": "a = 2"}), version(description="Other words.")}
    others = {
        version({"private/answers": "1"}),
        version({"public/data": "1"}),
        version({"seed/Makefile": "other:"}),
        version(evaluator={"timeout": 5}),
        version(environment={"requirements": ["numpy"]}),
    }
    assert (len(same), len(same | others)) == (1, 6)


@pytest.fixture(params=["on disk", "in memory"])
def submit(request, tmp_path):
    task = make_task(files=SEED, editable=["src/"], ignore=["target/"])

    def submit(changes, parent=task.seed):
        tree = Tree({path: file for path, file in {**parent, **changes}.items() if file})
        if request.param == "in memory":
            return task.apply_edit_rules(tree, parent)
        write_tree(tree, tmp_path)
        return task.snapshot(tmp_path, parent)

    return submit


def test_edits_are_kept_and_litter_is_not_blamed(submit):
    litter = dict.fromkeys(["src/a.o", "target/x", "src/__pycache__/a.pyc"], File(b""))
    checked = submit({"src/a.py": None, "src/b.py": File(b"b"), **litter})
    assert set(checked.tree) == {".gitignore", "Makefile", "src/b.py"}
    assert (checked.notes, checked.violation) == ((), None)


def test_ignore_rules_spare_what_the_parent_holds(submit):
    parent = tree_of({"target/vendored.o": "x"})
    assert submit({"target/new": File(b"")}, parent).tree == parent


@pytest.mark.parametrize(
    ("makefile", "verb"),
    [(File(b"other:"), "changed"), (File(b"all:", "executable"), "changed"), (None, "deleted")],
)
def test_touching_a_protected_file_is_a_violation(submit, makefile, verb):
    assert submit({"Makefile": makefile}).violation == f"{verb} the protected file 'Makefile'"


def test_dropped_files_are_reported_briefly(submit):
    strays = {f"stray{n}": File(b"") for n in range(100)}
    checked = submit({"src/out": File(b"../../x", "link"), **strays})
    assert set(checked.tree) == {".gitignore", "Makefile", "src/a.py"}
    assert checked.violation is None
    assert checked.notes[0].startswith("dropped 'src/out': a link")
    assert checked.notes[1] == "dropped 'stray0': not editable"
    assert checked.notes[10:] == ("and 91 more",)


def test_a_tree_past_the_limit_is_a_violation(submit, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_BYTES", 1 << 20)
    assert "more than 1 MiB" in submit({"src/big": File(bytes(2 << 20))}).violation


def test_the_files_that_pass_a_limit_are_named(submit, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_BYTES", 1 << 20)
    many = {f"src/{n}.log": File(b"") for n in range(30)}
    large = {"src/big": File(bytes(2 << 20)), "perf.data": File(bytes(3 << 20))}
    assert submit(many | large).violation.endswith("mostly 'src/big' (2 MiB)")
    monkeypatch.setattr(snapshot, "MAX_FILES", 20)
    assert ".log' and 29 more like it" in submit(many | large).violation


def test_dropped_files_count_toward_no_limit(submit, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_BYTES", 1 << 20)
    monkeypatch.setattr(snapshot, "MAX_FILES", 10)
    large = dict.fromkeys(["perf.data", "target/big"], File(bytes(2 << 20)))
    many = {f"out/{n}/file": File(b"") for n in range(30)}
    links = {f"src/link{n}": File(b"../../x", "link") for n in range(30)}
    checked = submit({"src/a.py": File(b"a = 2"), **large, **many, **links})
    assert (checked.violation, checked.tree["src/a.py"].content) == (None, b"a = 2")
    assert len(checked.tree) == 3
    assert checked.notes[:2] == (
        "dropped 30 files in 'out/', such as 'out/0/file': not editable",
        "dropped 'perf.data': not editable",
    )


def test_a_large_file_in_place_of_a_protected_one_is_named_and_not_kept(submit, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_BYTES", 1 << 20)
    checked = submit({"Makefile": File(bytes(2 << 20))})
    assert checked.violation == "changed the protected file 'Makefile'"
    assert "Makefile" not in checked.tree


def test_dropped_files_are_never_read(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "_MAX_LISTED", 5)
    task = make_task(files=SEED, editable=["src/"], carry=["src/best"])
    parent = Tree({**task.seed, "src/best": File(b"1")})
    write_tree(parent, tmp_path)
    for name in ["src/best", "src/odd\nname", *(f"core{n}" for n in range(7))]:
        with open(tmp_path / name, "wb") as sparse:
            sparse.truncate(1 << 40)
    os.mkfifo(tmp_path / "src/pipe")
    checked = task.snapshot(tmp_path, parent)
    assert (checked.tree, checked.violation) == (parent, None)
    assert len(checked.notes) - 1 + int(checked.notes[-1].split()[1]) == 10


def test_paths_that_cannot_be_written_are_dropped():
    task = make_task(files=SEED)
    odd = tree_of(dict.fromkeys(["../up", "/root", "Makefile/inner", "a\ud800"], ""))
    checked = task.apply_edit_rules(Tree({**task.seed, **odd}), task.seed)
    assert (checked.tree, len(checked.notes)) == (task.seed, 4)


def test_a_missing_workspace_is_a_violation(tmp_path):
    assert "cannot be read" in make_task().snapshot(tmp_path / "gone", Tree()).violation
