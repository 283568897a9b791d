"""Tests `sla init`."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import orchestrator
from evaluators.formats.load import load_task
from orchestrator.config.load import read_config
from orchestrator.scaffold import ProjectOptions, init
from tests.support.outside import missing

LIBRARY = {
    "pyproject.toml": "[project]\nname = 'wait'\n",
    "src/wait.py": "def double(n):\n    return 2 * n\n",
    "tests/run.py": "import wait\nassert wait.double(2) == 4, 'double is off'\n",
    "bench.py": "import wait\nprint('took', wait.double(1))\n",
}
COMMANDS = {"editable": ["src/"], "test": "python tests/run.py", "bench": "python bench.py"}


def git(folder, *arguments):
    if not shutil.which("git"):
        missing("git is not installed")
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
    command = ["git", "-C", folder, *identity, "-c", "protocol.file.allow=always", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def commit(folder, files):
    git(write(folder, files), "init", "--quiet")
    git(folder, "add", "--force", ".")
    git(folder, "commit", "--quiet", "--message", "Start")
    return folder


@pytest.fixture
def repo(project):
    return commit(project.folder / "repo", LIBRARY)


@pytest.fixture
def open_folder():
    """Provide a folder that a sandbox's user can enter, unlike `tmp_path`."""
    with tempfile.TemporaryDirectory(prefix="sla-repo-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture
def made(project):
    def made(source, **options):
        draft = init(project.folder / "new", ProjectOptions(source, **COMMANDS | options))
        return load_task("new", project.folder), draft

    return made


def score(task, **files):
    if not files:
        return orchestrator.check(task.folder, quick=True)
    changed = shutil.copytree(task.folder / "seed", task.folder.with_name("changed"))
    return orchestrator.check(task.folder, write(changed, files))


def test_the_first_example_works_and_the_next_commands_are_printed(project):
    printed = project.sla("init", "my task", "--model", "openai/some-model").stdout
    assert "sla check 'my task'\n  sla run 'my task/run.yaml'\n" in printed
    config, _ = read_config(project.folder / "my task/run.yaml")
    assert (config.model.name, Path(config.task).name) == ("some-model", "my task")
    assert orchestrator.check(config.task, quick=True).valid


def test_the_construction_example_goes_on_from_what_is_carried(project):
    init(project.folder / "new", "construction")
    task = load_task("new", project.folder)
    fresh = score(task).score
    # A Sidon set larger than the seed finds from nothing.
    ruler = [0, 3, 15, 41, 66, 95, 97, 106, 142, 152, 220, 221, 225, 242, 295, 330, 338, 354]
    ruler += [382, 388, 402, 415, 486, 504, 523, 546, 553]
    write(task.folder, {"seed/best.json": json.dumps(ruler)})
    assert fresh < len(ruler) <= score(task).score


def test_a_repository_becomes_a_task_that_times_its_benchmark(project):
    slow = "import time\ndef double(n):\n    time.sleep(0.4 * (n == 1))\n    return 2 * n\n"
    repo = commit(project.folder / "repo", LIBRARY | {"src/wait.py": slow})
    options = ["--editable", "src/", "--test", COMMANDS["test"], "--bench", COMMANDS["bench"]]
    printed = project.sla("init", "new", "--from", "repo", *options).stdout
    assert "can be gamed" in printed
    assert "Warnings" not in printed
    task = load_task("new", project.folder)
    assert "can be gamed" in task.files["task.yaml"].text
    assert task.spec.source.commit == git(repo, "rev-parse", "HEAD")
    assert task.spec.evaluator.noisy
    assert score(task).score >= 0.4


def test_workers_see_why_the_tests_failed(repo, made):
    result = score(made(repo)[0], **{"src/wait.py": "def double(n): return 3\n"})
    assert result.outcome == "invalid"
    assert "double is off" in result.feedback


def test_nothing_of_the_tests_reaches_the_benchmark_and_commands_stay_as_typed(repo, made):
    odd = """'{{ x }} "é" #: \\n'"""
    bench = f"test ! -e left -a ! -e ~/left &&\nprintf %s {odd}"
    task, _ = made(repo, test="touch left ~/left; echo 'echo 1' > bench.py", bench=bench)
    result = score(task)
    assert (result.valid, result.feedback) == (True, odd[1:-1])


@pytest.mark.parametrize(
    ("bench", "options", "expected"),
    [
        ("echo loss=9; echo 'loss: 2.5e-1 val_loss 7'", {}, 0.25),
        ("echo loss=1; echo loss=nan", {}, None),
        ("echo 12 ms; echo sum 7", {"pattern": r"(\d+) ms", "expect": "^sum 8$"}, None),
    ],
)
def test_a_printed_number_is_the_score(repo, made, bench, options, expected):
    task, draft = made(repo, test=None, bench=bench, metric="loss", minimize=True, **options)
    assert "print any number" in draft.loopholes[0]
    result = score(task)
    assert (result.score, result.judge_crashed) == (expected, False)


def test_a_make_project_is_built_and_finds_its_untracked_data_in_place(open_folder, made):
    if not shutil.which("make"):
        missing("make is not installed")
    files = {"Makefile": "out.o: in.txt\n\tcat in.txt data/more > out.o\n", "in.txt": "size 4"}
    repo = write(commit(open_folder, files), {"data/more": "2\n"})
    (repo / "data").chmod(0o755)
    (repo / "data/more").chmod(0o644)
    options = {"test": None, "bench": "cat out.o", "metric": "size", "maximize": True}
    task, _ = made(repo, editable=["in.txt"], read=[repo / "data"], **options)
    assert set(task.seed) == set(files)
    assert score(task, **{"in.txt": "size 5"}).score == 52


def test_data_that_cannot_be_linked_for_tracked_files_beside_it_is_a_warning(repo, made):
    write(commit(repo, {"data/.gitkeep": "", ".gitignore": "*.bin\n"}), {"data/train.bin": ""})
    [warning] = made(repo, read=[repo / "data"])[1].warnings
    assert warning.startswith("git tracks files in data")


@pytest.mark.parametrize("top", ["", "src/"])
def test_commands_import_the_candidate_first_and_keep_the_users_path(project, made, top):
    files = {"setup.py": "", f"{top}wait.py": "SIZE = 4", "lib/wait.py": "SIZE = 0"}
    files |= {"lib/more.py": "MORE = 3"}
    files |= {"bench/run.py": "import wait, more\nprint('size', wait.SIZE + more.MORE)"}
    options = {"test": None, "bench": "python bench/run.py", "metric": "size", "maximize": True}
    folder = write(project.folder / "library", files)
    task, _ = made(folder, editable=[f"/{top}wait.py"], env=["PYTHONPATH=lib"], **options)
    assert score(task).score == 7


def test_the_seed_is_head_and_what_it_cannot_hold_is_named(project, repo, made):
    git(repo, "submodule", "add", str(commit(project.folder / "lib", {"x.py": "1"})), "src/lib")
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},absent")
    (repo / "absent").mkdir()
    (repo / "outside").symlink_to("../secret")
    (repo / "inside").symlink_to("bench.py")
    tracked = {
        ".gitignore": "*.log\nout/\n",
        "a [1].log": "kept",
        "out/deep/kept.txt": "kept",
        "big.bin": "version https://git-lfs.github.com/spec/v1\n",
    }
    write(commit(repo, tracked), {"bench.py": "uncommitted"})
    task, draft = made(repo)
    assert set(task.seed) == {*LIBRARY, *tracked, ".gitmodules", "inside", "src/lib/x.py"}
    assert task.seed["bench.py"].text == LIBRARY["bench.py"]
    assert not task.is_editable("src/lib/x.py")
    warnings = "\n".join(draft.warnings)
    for words in ("absent: a submodule", "outside: a link", "changes to bench.py", "for big.bin"):
        assert words in warnings
    seed = write(task.folder / "seed", {"out/deep/new.txt": "", "out/new.txt": ""})
    left = task.snapshot(seed, task.seed)
    assert (left.tree, left.notes) == (task.seed, ())


def test_a_subfolder_and_a_plain_folder_can_be_the_project(project, made):
    repo = commit(project.folder / "repo", {f"in/{p}": text for p, text in LIBRARY.items()})
    task, _ = made(repo / "in")
    assert (set(task.seed), task.spec.source.subfolder) == (set(LIBRARY), "in")
    shutil.rmtree(task.folder)
    task, _ = made(write(project.folder / "plain", LIBRARY | {"src/__pycache__/x.pyc": ""}))
    assert (set(task.seed), task.spec.source) == (set(LIBRARY), None)


def test_editable_tests_are_a_warning(repo, made):
    [warning] = made(repo, editable=["*.py"])[1].warnings
    assert warning.endswith("the benchmark: bench.py, tests/run.py.")


def test_cargo_builds_what_the_commands_will_run(project, made):
    folder = write(project.folder / "crate", {"Cargo.toml": "", "src/lib.rs": ""})
    task, _ = made(folder, test="cargo test -p a", bench="cargo run --release --bin b -- 10")
    build = ["cargo test -p a --no-run", "cargo build --release --bin b"]
    assert (list(task.spec.evaluator.build), list(task.spec.setup[1:])) == (build, build)


def test_python_requirements_come_from_the_project(project, made):
    pins = {"requirements.txt": "six==1.16.0  # why\n-e .\n"}
    task, draft = made(write(project.folder / "lib", LIBRARY | pins), test="pytest -q")
    assert task.spec.environment.requirements == ("six==1.16.0", "pytest")
    assert "-e ." in draft.warnings[-1]
    assert task.spec.checks == ("pytest -q",)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"editable": ["src/", "*.rs"]}, "'*.rs' matches none"),
        ({"test": None}, "needs --test"),
        ({"metric": "x"}, "one of --maximize and --minimize"),
        ({"metric": "x", "maximize": True, "pattern": "x"}, "exactly one (group)"),
        ({"read": [Path("/no/such/data")]}, "there is no /no/such/data"),
        ({"timeout": "soon"}, "evaluator.timeout"),
    ],
)
def test_a_refusal_leaves_nothing_behind(project, repo, options, cause):
    (project.folder / "empty").mkdir()
    for folder in ("a/b", "empty"):
        with pytest.raises(orchestrator.InputError, match=re.escape(cause)):
            init(project.folder / folder, ProjectOptions(repo, **COMMANDS | options))
    assert not (project.folder / "a").exists()
    assert os.listdir(project.folder / "empty") == []


def test_a_folder_in_use_and_a_stray_option_are_refused(project):
    assert "not an empty folder" in project.sla("init", "task", status=2).stderr
    assert "--test needs --from" in project.sla("init", "new", "--test", "x", status=2).stderr
