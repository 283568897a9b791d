"""These tests run `setup` and `evaluator.build` with a real make and C compiler."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import anyio
import pytest

from evaluators.environment.environment import prepare_environment
from evaluators.environment.prepared import RECENT_BUILDS
from evaluators.environment.setup import set_up
from evaluators.files.tree import File, Tree
from evaluators.judge.evaluator import Evaluator
from evaluators.settings import InputError
from sandbox import SandboxUnavailable, select_backend
from tests.evaluators.tasks import make_task, tree_of
from tests.support.outside import missing

pytestmark = pytest.mark.anyio

PROJECT = {
    "seed/Makefile": "app: main.o value.o\n\tcc -o $@ $^\n"
    "%.o: %.c\n\tcc -c $<\n\techo $@ >> compiled\n",
    "seed/main.c": '#include <stdio.h>\nint value(void);\nint main() { printf("%d", value()); }\n',
    "seed/value.c": "int value(void) { return 5; }\n",
}
RUN_APP = """
def evaluate(candidate):
    score = int(candidate.run(["./app"]).stdout)
    return {"score": score, "feedback": candidate.read("compiled").decode()}
"""
SHOW = """
def evaluate(candidate):
    shown = candidate.run(["sh", "show.sh"])
    return {"score": 1, "feedback": (shown.stdout + shown.stderr).decode()}
"""


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            missing(f"{program} is not installed")


def changed(tree, texts):
    return Tree({**tree, **tree_of(texts)})


@pytest.fixture
def ready(backend, scratch):
    """The cache lies beside a run's folder, so here it ends with the test."""

    async def ready(task, backend=backend):
        (scratch / "run").mkdir(exist_ok=True)
        (scratch / "run").chmod(0o711)
        return await set_up(task, await prepare_environment(task, backend, scratch / "run"))

    return ready


@pytest.fixture
def server():
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"a dependency")

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.02,)).start()
        fetch = (
            'python -c "import urllib.request as u; print(u.build_opener(u.ProxyHandler({}))'
            f".open('http://127.0.0.1:{httpd.server_port}').read().decode())\""
        )
        yield fetch, requests
        httpd.shutdown()


async def test_a_change_of_one_line_rebuilds_one_object(ready):
    needs("make", "cc")
    task = make_task(RUN_APP, PROJECT, setup=["make", "rm compiled"], evaluator={"build": "make"})
    evaluator = Evaluator(task, await ready(task))

    faster = changed(task.seed, {"value.c": "int value(void) { return 3; }"})
    evaluation = await evaluator.evaluate(faster, seed=1)
    assert (evaluation.score, evaluation.feedback) == (3, "value.o")

    other = changed(task.seed, {"main.c": PROJECT["seed/main.c"] + "\n"})
    evaluation = await evaluator.evaluate(other, seed=1)
    assert (evaluation.score, evaluation.feedback) == (5, "main.o")

    broken = await evaluator.evaluate(changed(task.seed, {"value.c": "int x = oops;"}), seed=1)
    assert broken.status == "failed"
    assert "`make` exited with 2" in broken.feedback
    assert "oops" in broken.feedback


@pytest.mark.parametrize("kind", ["auto", "landlock"])
async def test_only_setup_has_a_network(ready, server, scratch, kind, monkeypatch):
    try:
        backend = await select_backend(kind, scratch=scratch)
    except SandboxUnavailable as error:
        missing(str(error))
    fetch, requests = server
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    monkeypatch.setenv("GOPROXY", "off")
    task = make_task(
        SHOW,
        {"seed/show.sh": f'cat ~/fetched; echo "[$GOPROXY]"; {fetch} 2>/dev/null || echo offline'},
        setup=[f"{fetch} > ~/fetched", 'echo "[$GOPROXY$OPENAI_API_KEY]" >> ~/fetched'],
        evaluator={"build": f"! {fetch}"},
    )
    evaluation = await Evaluator(task, await ready(task, backend)).evaluate(task.seed, seed=1)
    assert evaluation.feedback.splitlines() == ["a dependency", "[off]", "[]", "offline"]
    assert len(requests) == 1


async def test_setup_runs_again_only_when_its_result_is_damaged_or_outdated(ready, server):
    fetch, requests = server
    task = make_task(setup=f"{fetch} > fetched")
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(ready, task)
        tasks.start_soon(ready, task)
    environment = await ready(make_task("# another judge", setup=task.spec.setup[0]))
    assert len(requests) == 1
    (environment.prepared.folder / "workspace/fetched").unlink()
    await ready(task)
    assert len(requests) == 2
    await ready(make_task(files={"seed/new": ""}, setup=task.spec.setup[0]))
    assert len(requests) == 3


async def test_a_failed_setup_shows_its_command_and_output_and_is_not_kept(ready):
    for _ in range(2):
        with pytest.raises(InputError, match=r"setup: `echo no >&2; exit 3` exited with 3.\nno"):
            await ready(make_task(setup=["true", "echo no >&2; exit 3"]))
    with pytest.raises(InputError, match="did not finish within setup_timeout"):
        await ready(make_task(setup="sleep 60", setup_timeout="100ms"))


async def test_what_setup_made_is_no_part_of_a_candidate(ready):
    files = {"seed/src/a": "a", "seed/lock": "old", "seed/gone/b": "b"}
    setup = "mkdir target; truncate -s 3G target/big; touch src/a.o; echo new > lock; rm -r gone"
    task = make_task(files=files, setup=setup)
    environment = await ready(task)
    async with environment.prepared_workspace(task.seed) as folder:
        assert (folder / "target/big").stat().st_size == 3 << 30
        (folder / "target/more").write_text("built by the Worker")
        (folder / "src/new").write_text("new")
        checked = task.snapshot(folder, task.seed, environment.prepared.made)
    assert (checked.notes, checked.violation) == ((), None)
    assert checked.tree.changes_from(task.seed) == ["src/new"]


async def test_a_tree_is_laid_over_links_and_folders_without_following_them(ready, tmp_path):
    (tmp_path / "x").write_text("outside")
    files = {"seed/old/a": "a", "seed/same": "same", "seed/edited": "1"}
    setup = f"ln -s {tmp_path} link; ln -s {tmp_path}/x y; mkdir dir; touch -d 2200-01-01 dir/out"
    task = make_task(files=files, setup=setup + " product")
    environment = await ready(task)
    tree = tree_of({"same": "same", "edited": "2", "link/x": "in", "y": "in", "dir": "a file"})
    async with environment.prepared_workspace(tree) as folder:
        assert task.snapshot(folder, tree, environment.prepared.made).tree == tree
        assert not (folder / "old").exists()
        same, product, edited = (
            (folder / name).stat().st_mtime_ns for name in ("same", "product", "edited")
        )
        assert same < product < edited
    assert (tmp_path / "x").read_text() == "outside"


async def test_paths_that_setup_recorded_hold_where_the_sandbox_has_aliases(ready, backend):
    here = 'echo "$PWD $HOME $SLA_PUBLIC"'
    files = {"seed/show.sh": f"cat paths; {here}; cat ../public/n", "public/n": "7"}
    task = make_task(SHOW, files, setup=f"{here} > paths")
    evaluation = await Evaluator(task, await ready(task)).evaluate(task.seed, seed=1)
    then, now, public = evaluation.feedback.splitlines()
    assert (then == now, public) == (backend.has_aliases, "7")


async def test_one_untimed_build_serves_stages_repeats_and_restarts(ready):
    judge = """
    def evaluate(candidate):
        candidate.run(["sh", "-c", "echo spoilt | tee stamp ~/stamp"])
        candidate.restart()
        stamps = candidate.run(["sh", "-c", "cat stamp ~/stamp"]).stdout.split()
        return {"score": int(stamps[0]) + int(stamps[1]) + candidate.seconds // 1}
    """
    build = ["date +%N | tee stamp > ~/stamp", "sleep 1"]
    task = make_task(judge, evaluator={"build": build, "stages": [{"name": "quick"}]})
    evaluator = Evaluator(task, await ready(task))
    first = await evaluator.evaluate(task.seed, seed=1)
    again = await evaluator.evaluate(task.seed, split="holdout", seed=2)
    assert first.status == "valid"
    assert first.score == again.score


async def test_builds_are_bounded_and_the_incumbents_stay(ready):
    task = make_task(evaluator={"build": "true"})
    environment = await ready(task)
    evaluator = Evaluator(task, environment)
    trees = [Tree({"n": File(b"%d" % n)}) for n in range(RECENT_BUILDS + 3)]
    environment.builds.incumbents = {trees[0].digest}
    for tree in trees:
        await evaluator.evaluate(tree, seed=1)
    assert [tree for tree in trees if not environment.builds.of(tree)] == [trees[1]]
    assert len(list(environment.scratch.glob("built-*"))) == len(trees) - 1


async def test_a_build_has_its_own_timeout(ready):
    task = make_task(evaluator={"build": "sleep 60", "build_timeout": "100ms"})
    evaluation = await Evaluator(task, await ready(task)).evaluate(task.seed, seed=1)
    assert evaluation.status == "failed"
    assert "evaluator.build_timeout (0.1 s)" in evaluation.feedback
