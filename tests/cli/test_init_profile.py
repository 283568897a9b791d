"""Tests the profiler and the focus that `sla init` proposes, and `--force`."""

import shutil

import pytest

import orchestrator
from evaluators.formats.load import load_task
from evaluators.profilers import PROFILERS
from orchestrator.scaffold import ProjectOptions, init
from orchestrator.scaffold.profilers import benchmark_files, proposed_profiler
from tests.cli.test_init import COMMANDS, LIBRARY, write
from tests.evaluators.tasks import tree_of

TREE = tree_of(
    dict.fromkeys(["b/run.py", "src/p/bench.py", "tools/bench.c", "benches/x.rs", "go.sh"], "text")
)


@pytest.mark.parametrize(
    ("bench", "profile", "files"),
    [
        ("python3 -u b/run.py 5", "python3 -u -m cProfile -s tottime b/run.py 5", ["b/run.py"]),
        ("cd b && N=1 python run.py", "cd b && N=1 python -m cProfile", ["b/run.py"]),
        ("python -m p.bench", "cProfile -s tottime -m p.bench", ["src/p/bench.py"]),
        ("pytest b/run.py::test", "cProfile -s tottime -m pytest b/run.py", ["b/run.py"]),
        ("./build/bench 9", "/calls ./build/bench 9 > /dev/null", ["tools/bench.c"]),
        ("cargo bench --bench x", """/calls"' bench --bench x""", ["benches/x.rs"]),
        ("uv run b/run.py", "uv run python -m cProfile -s tottime b/run.py", ["b/run.py"]),
        (".venv/bin/bench", None, ["tools/bench.c"]),
        ("python b/run.py | tail", None, ["b/run.py"]),
        ("python -c 'pass'", None, []),
        ("./go.sh", None, ["go.sh"]),
    ],
)
def test_the_benchmarks_command_gives_its_profiler_and_its_files(
    bench, profile, files, tmp_path, monkeypatch
):
    monkeypatch.setattr(shutil, "which", lambda name: name)
    profiler = proposed_profiler(ProjectOptions(tmp_path, **COMMANDS | {"bench": bench}), TREE)
    proposed = profiler and PROFILERS[profiler](bench)
    assert profile in proposed if profile else proposed is None
    assert benchmark_files(bench, TREE) == files


@pytest.mark.parametrize(("metric", "is_profiled"), [("loss", False), ("elapsed_ms", True)])
def test_only_a_speed_is_profiled(tmp_path, metric, is_profiled):
    options = ProjectOptions(tmp_path, **COMMANDS, metric=metric, minimize=True)
    assert bool(proposed_profiler(options, TREE)) == is_profiled


def test_force_replaces_the_task_and_keeps_other_files(tmp_path):
    source, folder = write(tmp_path / "source", LIBRARY), tmp_path / "task"
    init(folder, "speed")
    write(folder, {"notes.txt": "mine", "private/data.txt": "mine"})
    with pytest.raises(orchestrator.InputError, match="--force"):
        init(folder, "speed")
    before = load_task("task", tmp_path).files
    with pytest.raises(orchestrator.InputError, match="timeout"):
        init(folder, ProjectOptions(source, **COMMANDS, timeout="soon"), force=True)
    assert load_task("task", tmp_path).files == before

    init(folder, ProjectOptions(source, **COMMANDS, profile="perf stat x"), force=True)
    task = load_task("task", tmp_path)
    assert (task.spec.profile, task.spec.focus) == ("perf stat x", ("/bench.py",))
    assert set(task.seed) == set(LIBRARY)
    assert (folder / "notes.txt").read_text() == task.private["data.txt"].text == "mine"
    init(folder, ProjectOptions(source, **COMMANDS, profile=""), force=True)
    assert load_task("task", tmp_path).spec.profile is None


def test_force_refuses_a_folder_that_init_did_not_make(tmp_path):
    write(tmp_path, {"task.yaml": "name: mine"})
    with pytest.raises(orchestrator.InputError, match="only over a task that `sla init` made"):
        init(tmp_path, "speed", force=True)
    assert (tmp_path / "task.yaml").read_text() == "name: mine"
