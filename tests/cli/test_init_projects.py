"""Tests `sla init` on the usual kinds of project, and its try of their commands."""

import json
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import orchestrator
from evaluators.formats.load import load_task
from evaluators.task import Task
from orchestrator.api import seed_check
from orchestrator.api.seed_check import try_seed
from orchestrator.cli import app
from orchestrator.scaffold import ProjectOptions, init
from orchestrator.scaffold.advice import advice
from orchestrator.scaffold.project import draft_project
from tests.cli.test_init import commit, open_folder, score, write  # noqa: F401
from tests.support.outside import missing

SIZE = {"metric": "size", "maximize": True}
BENCH = "import wait\nprint('size', wait.SIZE)\n"
LIBRARY = {"lib/wait/__init__.py": "SIZE = 4\n", "bench.py": BENCH}


@pytest.fixture
def drafted(tmp_path):
    """Return the task and the draft for a committed project, without running anything."""

    def drafted(files, bench, untracked=None, **options):
        folder = write(commit(tmp_path / "repo", {"a.c": "", **files}), untracked or {})
        options = {"editable": ["*"], "bench": bench, **SIZE, **options}
        draft = draft_project("t", ProjectOptions(folder, **options))
        return Task.from_files(draft.files), draft

    return drafted


@pytest.fixture
def made(project):
    def made(folder, **options):
        init(project.folder / "new", ProjectOptions(folder, **SIZE | options))
        return load_task("new", project.folder)

    return made


def init_as_json(folder, *options):
    """Run `sla init` in this process, from `repo` to `new` in the folder."""
    arguments = ["init", str(folder / "new"), "--from", str(folder / "repo"), *options, "--json"]
    return json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)


def need(program):
    if not shutil.which(program):
        missing(f"{program} is not installed")


@pytest.mark.slow
def test_uv_runs_the_candidates_copy_of_a_workspace_member(project, made):
    member = "[project]\nname = 'wait'\nversion = '0'\n"
    member += "[build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'\n"
    top = "[project]\nname = 'top'\nversion = '0'\n[dependency-groups]\nspeed = ['wait']\n"
    top += "[tool.uv]\nworkspace.members = ['libs/*']\nsources.wait.workspace = true\n"
    script = 'cd "$(git rev-parse --show-toplevel)"\n. .venv/bin/activate\n'
    script += "uv run --group speed python -I bench.py\n"
    module = "libs/wait/src/wait/__init__.py"
    files = {"pyproject.toml": top, "libs/wait/pyproject.toml": member, module: "SIZE = 4"}
    repo = commit(project.folder / "repo", files | {"bench.py": BENCH, "run.sh": script})
    task = made(repo, editable=["libs/wait/src/"], bench="sh -e run.sh")
    assert task.spec.import_path == (".", "libs/wait/src")
    assert score(task, **{module: "SIZE = 5"}).score == 5


@pytest.mark.slow
def test_poetry_runs_the_candidates_copy(project, made):
    settings = "[tool.poetry]\nname = 'wait'\nversion = '0'\n"
    settings += "packages = [{include = 'wait', from = 'lib'}]\n"
    repo = commit(project.folder / "repo", LIBRARY | {"pyproject.toml": settings})
    task = made(repo, editable=["lib/"], bench="poetry run python bench.py")
    assert score(task, **{"lib/wait/__init__.py": "SIZE = 5"}).score == 5


@pytest.mark.slow
def test_a_projects_own_environment_imports_the_candidate(open_folder, made):  # noqa: F811
    repo = commit(open_folder, LIBRARY | {".gitignore": ".venv\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo / ".venv"], check=True)
    site = next(repo.glob(".venv/lib/*/site-packages"))
    write(site, {"__editable__.wait.pth": f"{repo}/lib\n", "only_here.py": ""})
    bench = ".venv/bin/python -m only_here && source .venv/bin/activate && uv run bench.py"
    task = made(repo, editable=["lib/"], bench=bench, read=[repo / "lib"])
    assert score(task, **{"lib/wait/__init__.py": "SIZE = 5"}).score == 5


@pytest.mark.parametrize(
    "installed",
    [
        {"__editable___wait_finder.py": "MAPPING = {'wait': 'TOP/lib/wait'}"},
        {"wait/__init__.py": "SIZE = 0"},
    ],
)
def test_what_an_environment_has_installed_comes_after_the_candidate(drafted, tmp_path, installed):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    files = {path: text.replace("TOP", str(tmp_path / "repo")) for path, text in installed.items()}
    write(next(venv.glob("lib/*/site-packages")), files)
    assert drafted(LIBRARY, "python bench.py", python=venv)[0].spec.import_path == (".", "lib")


@pytest.mark.slow
def test_a_node_project_is_installed_and_built_for_each_candidate(project, made):
    need("npm")
    scripts = {"build": "cp src.js built.js", "bench": "node built.js"}
    package = {"scripts": scripts, "dependencies": {"ten": "file:ten"}}
    files = {"package.json": json.dumps(package), "src.js": "console.log('size', require('ten'))"}
    files |= {"ten/package.json": '{"name": "ten"}', "ten/index.js": "module.exports = 10"}
    task = made(commit(project.folder / "repo", files), editable=["/src.js"], bench="npm run bench")
    assert score(task, **{"src.js": "console.log('size', require('ten') + 1)"}).score == 11


@pytest.mark.slow
def test_a_go_benchmark_that_git_does_not_have_is_scored_by_its_own_figures(project, made):
    need("go")
    benchmark = 'package w\nimport "testing"\n'
    benchmark += 'func BenchmarkA(b *testing.B) { b.ReportMetric(Cost, "ns/op") }'
    files = {"go.mod": "module w\n", "w.go": "package w\nconst Cost = 4\n"}
    repo = write(commit(project.folder / "repo", files), {"w_test.go": benchmark})
    options = {"test": "true", "bench": "go test -vet=off -bench . -benchtime 1x"}
    task = made(repo, editable=["*.go"], metric=None, maximize=False, **options)
    assert (task.spec.metric, task.spec.evaluator.noisy) == ("ns/op", True)
    result = score(task, **{"w.go": "package w\nconst Cost = 3\n"})
    assert (result.score, result.metrics["BenchmarkA"]) == (3, 3)


@pytest.mark.parametrize(
    ("files", "bench", "step"),
    [
        ({"package-lock.json": ""}, "npm run b", "npm ci"),
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "node b.js", " pnpm@8"),
        ({"yarn.lock": ""}, "yarn b", "yarn install --frozen-lockfile"),
        ({"yarn.lock": "__metadata:"}, "yarn b", " @yarnpkg/cli-dist@4"),
        ({"package.json": '{"packageManager": "pnpm@9.1.0+sha1.0"}'}, "pnpm b", " pnpm@9.1.0"),
        ({"b/package.json": "{}", "b/run.js": ""}, "node b/run.js", "cd b/ && npm install"),
        ({"Makefile": ""}, "./bench", 'make -j "$(nproc)"'),
        ({"go.mod": "", "c/m.go": ""}, "go run -tags x ./c ./data", "-exec true -tags x ./c"),
        ({"go.mod": "", "c/m.go": ""}, "cd c\ngo test .", "-exec true ./..."),
        ({"go.mod": "", "c/m.go": ""}, "cd c && go test", "cd c && go test -vet=off -exec true ."),
        ({"Makefile": "V = .venv/bin\nb: c\nc:\n\t@$(V)/python c.py"}, "make b", '" .venv'),
        ({"pyproject.toml": "project.name = 'w'"}, "uv run -w six x", "-w=six python -c ''"),
        ({"b.py": "# /// script"}, "uv run b.py", "uv sync --script b.py"),
        ({"pyproject.toml": "project.name = 'w'", "uv.lock": ""}, "python b", "-package w"),
        (
            {"pyproject.toml": "[tool.poetry.group.bench]\n[tool.poetry.group.docs]"},
            "python b",
            "poetry install --compile --with=bench",
        ),
    ],
)
def test_setup_suits_the_project(drafted, files, bench, step):
    setup = drafted({"package.json": "{}", **files}, bench)[0].spec.setup
    assert any(command.endswith(step) for command in setup), setup


def test_the_groups_for_tests_are_installed_but_never_a_release_of_the_project(drafted):
    settings = """
        project.name = "My_Lib"
        project.dependencies = ["a"]
        project.optional-dependencies = {test = ["b", "my-lib[fast]"], fast = ["c"], gui = ["x"]}
        [dependency-groups]
        dev = ["d", {include-group = "Lint"}]
        lint = ["e", {include-group = "dev"}]
        docs = ["y"]
    """
    files = {"pyproject.toml": settings, "b/requirements.txt": "-e .\nf", "b/run.py": ""}
    task, _ = drafted(files, "python b/run.py")
    assert sorted(task.spec.environment.requirements) == list("abcdef")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"package.json": "{"}, "package.json: Expecting"),
        ({"package.json": "[]"}, "must be objects"),
        ({"pyproject.toml": "dependency-groups = 1"}, "dependency-groups is no table"),
        ({"pyproject.toml": "dependency-groups.dev = 1"}, "dependency-groups.dev is no array"),
        ({"pyproject.toml": "project.dependencies = 'six'"}, "dependencies is no array"),
    ],
)
def test_a_malformed_manifest_is_named(drafted, files, cause):
    with pytest.raises(orchestrator.InputError, match=cause):
        drafted(files, "./bench")


def test_a_byte_order_mark_hides_no_requirement_and_utf_16_is_named(drafted, tmp_path):
    files = {"pyproject.toml": "\ufeffdependency-groups.dev = ['b']", "requirements.txt": "\ufeffa"}
    assert drafted(files, "./bench")[0].spec.environment.requirements == ("a", "b")
    (write(tmp_path / "plain", {"a.py": ""}) / "requirements.txt").write_text("a", "utf-16")
    draft = draft_project("t", ProjectOptions(tmp_path / "plain", ["*"], bench="./bench", **SIZE))
    assert any("is not UTF-8" in warning for warning in draft.warnings)


def test_an_uncommitted_benchmark_is_added_and_protected_but_data_is_not(drafted):
    script = '. ./.env; python "$(dirname "$0")/b.py" > out.txt'
    code = {"perf/run.sh": script, "perf/b.py": "import helper", "helper.py": ""}
    others = {".env": "KEY=1", "out.txt": "", "notes.py": ""}
    task, draft = drafted({".gitignore": "perf/"}, "sh perf/run.sh", code | others)
    assert set(task.seed) == {"a.c", ".gitignore", *code}
    assert not any(map(task.is_editable, code))
    assert "git does not have helper.py, perf/b.py, perf/run.sh" in draft.warnings[0]
    assert draft.warnings[1].endswith("changes to .env, notes.py, out.txt.")


def test_a_builds_products_unfinished_tests_and_what_is_read_in_place_are_not_added(
    drafted, tmp_path
):
    untracked = dict.fromkeys(["build/run.sh", "tests/test_new.py", "tools/make.py"], "#")
    bench = "ls tests; sh build/run.sh tools/make.py"
    task, _ = drafted({}, bench, untracked, read=[tmp_path / "repo/tools"])
    assert set(task.seed) == {"a.c"}


def test_uncommitted_code_cannot_be_what_is_improved(drafted):
    with pytest.raises(orchestrator.InputError, match=r"git does not have b\.py"):
        drafted({}, "python b.py", {"b.py": ""}, editable=["b.py"])


def test_a_path_to_the_original_is_a_warning(drafted, tmp_path):
    _, draft = drafted({"b.sh": f"cd {tmp_path}/repo\n"}, "sh b.sh", editable=["a.c"])
    assert "the original and not a candidate" in draft.warnings[0]


@pytest.mark.slow
def test_a_command_is_written_once_and_an_edit_reaches_the_judge_and_the_agents(project, made):
    repo = commit(project.folder / "repo", {"b.py": "import sys; print('time', sys.argv[1])"})
    commands = {"bench": "python b.py 111", "test": "test 222", "build": ["test 333"]}
    task = made(repo, editable=["b.py"], metric="time", **commands)
    written = "".join(file.text for file in task.files.values())
    assert [written.count(f" {n}") for n in ("111", "222", "333")] == [1, 1, 1]
    edited = task.files["task.yaml"].text
    for old, new in [("111", "444"), ("222", "555"), ("333", "666")]:
        edited = edited.replace(f" {old}", f" {new}")
    task = load_task("new", write(task.folder, {"task.yaml": edited}).parent)
    assert all(each in task.description for each in ("b.py 444", "test 555", "test 666"))
    assert (task.spec.checks, task.spec.setup) == (("test 666", "test 555"), ("test 666",))
    assert task.spec.profile.endswith("tottime b.py 444")
    assert score(task).score == 444


@pytest.mark.slow
def test_init_says_at_once_why_the_seed_fails_and_what_to_change(project):
    write(commit(project.folder / "repo", {"b.py": "open('data/x.bin')"}), {"data/x.bin": ""})
    options = ["--editable", "b.py", "--bench", "python b.py", "--metric", "size", "--maximize"]
    made = init_as_json(project.folder, *options)
    assert made["seed"]["outcome"] == "failed"
    assert "FileNotFoundError" in made["warnings"][-2]
    assert made["warnings"][-1].endswith(f"--read {project.folder}/repo/data/x.bin.")


@pytest.mark.slow
def test_a_benchmark_that_ignores_the_editable_files_is_found_out(project, made):
    repo = commit(project.folder / "repo", {"a.c": "", "old.sh": "echo size 1"})
    tried = try_seed(made(repo, editable=["a.c"], bench="sh old.sh").folder, repo)
    assert (tried.outcome, tried.score) == ("scored", 1)
    assert "every editable file is broken" in tried.advice[0]


@pytest.mark.slow
def test_a_long_benchmark_is_left_to_sla_check(project, made, monkeypatch):
    monkeypatch.setattr(seed_check, "_EVALUATION_SECONDS", 0.5)
    repo = commit(project.folder / "repo", {"a.c": ""})
    tried = try_seed(made(repo, editable=["a.c"], bench="sleep 500").folder, repo)
    assert (tried.outcome, tried.advice) == ("unfinished", [])


@pytest.mark.parametrize(
    ("output", "cure"),
    [
        ("sh: 1: git: not found", "--env 'PATH=$PATH:"),
        ("b.sh: line 2: no-such-tool: command not found", "no program no-such-tool"),
        ("No module named 'wait'", "Add lib to `import_path`"),
        ("No module named 'yaml.x'", "--requirement PACKAGE for the module yaml"),
        ("No module named 'helper'", "commit it"),
        ("Error: Cannot find module 'left-pad'", "package.json"),
        ("w.go:3:8: no required module provides package x.test/y", "go mod tidy"),
        ("Temporary failure in name resolution", "Only setup has a network"),
    ],
)
def test_advice_fits_the_failure(drafted, tmp_path, output, cure):
    task, _ = drafted(LIBRARY | {"lib/wait/yaml.py": ""}, "true", {"helper.py": ""})
    [sentence] = advice(output, task, tmp_path / "repo")
    assert cure in sentence
