"""Large prepared folders are mounted copy-on-write, and behave as a copy of them does."""

import json

import pytest

from evaluators.environment.environment import prepare_environment
from evaluators.environment.setup import set_up
from evaluators.files.snapshot import read_file
from evaluators.files.tree import Tree
from evaluators.judge.evaluator import Evaluator
from sandbox import MIB, OutOfDisk, select_backend
from tests.evaluators.tasks import make_task, tree_of
from tests.sandbox.programs import output, python, shell
from tests.sandbox.test_disk import DELETED
from tests.support.outside import missing

pytestmark = pytest.mark.anyio

FILL = 'fill() { mkdir -p "$1"; for n in $(seq 40); do echo "$2" > "$1/$n"; done; }; '
SETUP = FILL + (
    "for d in modules gone replaced src/pkg/modules ~/.cache ~/.agent; do fill $d setup; done; "
    "chmod 700 modules; chmod 600 modules/1; ln -s modules/2 link; ln -s ../src/a modules/up; "
    "head -c 3M /dev/zero > weights"
)
SEED = {"seed/src/a": "a", "seed/src/pkg/b": "b", "seed/old/c": "c"}


@pytest.fixture
def ready(scratch):
    async def ready(task, kind="bubblewrap"):
        (scratch / "a,b:c").mkdir(exist_ok=True)  # these characters separate a mount's options
        (scratch / "a,b:c").chmod(0o711)
        backend = await select_backend(kind, scratch=scratch)
        environment = await set_up(
            task, await prepare_environment(task, backend, scratch / "a,b:c")
        )
        if backend.has_layers and not environment.copy_on_write:
            missing("overlayfs does not work here")
        return environment

    return ready


@pytest.mark.parametrize("kind", ["bubblewrap", "landlock"])
async def test_a_build_and_a_candidate_see_what_was_left_and_leave_nothing(ready, kind):
    judge = """
    def evaluate(candidate):
        def read(path):
            try:
                return candidate.read(path).decode().strip()
            except Exception:
                return "-"

        paths = "modules/1 link modules/3 modules/4 gone/1 replaced/1 replaced/new out/1 modules/up"
        paths = [*paths.split(), "src/pkg/modules/1"]
        lines = []
        for script in ("true", "echo mine | tee modules/1 modules/2 ~/.cache/1; rm -r out", None):
            candidate.run(["sh", "-ec", script]) if script else candidate.restart()
            show = f"for p in {' '.join(paths)} ~/.cache/1; do cat $p || echo -; done"
            *inside, cache = candidate.run(["sh", "-c", show]).stdout.decode().split()
            assert [read(path) for path in paths] == inside
            lines.append(" ".join([*inside, cache]))
        return {"score": 1, "feedback": "\\n".join(lines)}
    """
    build = FILL + (
        "echo build > modules/3; rm -r modules/4 gone replaced; mkdir replaced; "
        "echo build > replaced/new; fill out build; rm -r src/pkg; fill src/pkg/fresh build"
    )
    task = make_task(judge, {**SEED, "seed/src/a": "a\n"}, setup=SETUP, evaluator={"build": build})
    environment = await ready(task, kind)
    evaluation = await Evaluator(task, environment).evaluate(task.seed, seed=1)
    assert evaluation.feedback.splitlines() == [
        "setup setup build - - - build build a - setup",
        "mine mine build - - - build - a - mine",
        "setup setup build - - - build build a - setup",
    ], evaluation.log
    assert len(environment.builds.of(task.seed).layers) == (2 if kind == "bubblewrap" else 0)


async def test_a_workers_snapshot_and_disk_limit_hold_over_mounted_files(ready):
    task = make_task(files=SEED, setup=SETUP)
    environment = await ready(task)
    script = """set -e
        echo more >> modules/1; rm -r gone src/pkg weights; mv replaced/1 src/taken; mv old new
        echo b >> src/a; mv replaced src/moved; rm src/moved/?? src/moved/[3-9]; cat ~/.cache/1
    """
    async with environment.prepared_workspace(task.seed) as folder:
        assert not (folder / "modules").exists()  # so nothing was copied
        async with environment.backend.open(environment.spec(folder)) as box:
            assert await output(box, shell(script)) == "setup"
            checked = task.snapshot(folder, task.seed, environment.prepared.made)
    assert (checked.notes, checked.violation) == ((), None)
    files = {"src/a": "ab\n", "new/c": "c", "src/taken": "setup\n", "src/moved/2": "setup\n"}
    assert checked.tree == tree_of(files)

    for argv, named in [(shell("echo >> weights"), "'weights'"), (python(DELETED), "held")]:
        with pytest.raises(OutOfDisk, match=named):
            async with (
                environment.disk.watch(2 * MIB, "the.setting") as watch,
                environment.prepared_workspace(task.seed) as folder,
                environment.backend.open(environment.spec(folder)) as box,
                watch.enforce(box.storage),
            ):
                await output(box, argv)

    inside = Tree({**task.seed, **tree_of({"modules/1": "the tree's"})})
    for tree, clear, shown in [(inside, (), "the tree's 2"), (task.seed, [".agent"], "setup 1")]:
        async with (
            environment.prepared_workspace(tree, clear) as folder,
            environment.backend.open(environment.spec(folder)) as box,
        ):
            printed = await output(box, shell("echo $(cat modules/1) $(ls -A ~ | wc -l)"))
            assert printed == shown
            assert task.snapshot(folder, tree, environment.prepared.made).tree == tree


def test_a_worker_has_the_harnesss_files_in_a_mounted_home(project):
    project.judge("return value", top=f"setup: {json.dumps(SETUP)}", submissions=1)
    script = """
        import subprocess
        submit(len(open("modules/1").read() + open(os.path.expanduser("~/.cache/1")).read()))
        subprocess.run("rm -r modules ~/.cache && ~/submit", shell=True, check=True)
    """
    workers = project.agent("worker", script, count=1)
    status = project.run(workers=workers, budget={"trials": 2})
    assert (status.best_score, status.outcomes) == (12, {"kept": 1, "unchanged": 1})


async def test_files_are_copied_where_the_mount_fails(scratch, monkeypatch):
    backend = await select_backend("bubblewrap", scratch=scratch)
    monkeypatch.setattr(
        "sandbox.directories.SandboxDirs.overlay_work", lambda self, _: self.home.parent.parent
    )
    task = make_task(evaluator={"build": FILL + "fill out build"})
    environment = await set_up(task, await prepare_environment(task, backend, scratch))
    assert not environment.copy_on_write
    assert (await Evaluator(task, environment).evaluate(task.seed, seed=1)).status == "valid"


@pytest.mark.parametrize("target", ["/etc/passwd", "../../secret", "link", "../layer/../../secret"])
def test_a_link_in_a_layer_does_not_lead_out(tmp_path, target):
    for name in ("own", "layer/folder"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "secret").write_text("canary")
    (tmp_path / "layer/folder/link").symlink_to(target)
    with pytest.raises((ValueError, FileNotFoundError), match=r"inside the folder|there is no"):
        read_file(tmp_path / "own", "folder/link", 100, [tmp_path / "layer"])
