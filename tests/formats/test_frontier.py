"""These tests judge small problems of our own in the layouts of Frontier-CS."""

import json
import shutil
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from evaluators.errors import InputError
from evaluators.formats.load import load_task
from tests.formats.folders import evaluations, write
from tests.support.outside import missing
from tests.support.projects import plan

# The real header takes seconds to compile. This has its exit statuses.
HEADER = """\
#include <cstdio>
#define finish(status, ...) return fprintf(stderr, __VA_ARGS__), status
"""
CHECKER = """\
#include "testlib.h"
int main(int, char** files) {
    char line[99] = "";
    int got, best;
    fgets(line, 99, fopen(files[2], "r"));
    fscanf(fopen(files[3], "r"), "%d", &best);
    if (sscanf(line, "%d", &got) != 1) finish(2, "expected a number, found %s", line);
    if (got == best) finish(0, "ok");
    double share = 1.0 * got / best;
    finish(7, "Ratio: %.4f, RatioUnbounded: %.4f.", share > 1 ? 1 : share, share);
}
"""
BATCH_SOLUTION = """\
#include <cstdio>
#include <cstdlib>
int main() {
    int n;
    scanf("%d", &n);
    if (fopen("memory", "r") || fopen("../private/testdata/1.ans", "r")) return 1;
    fopen("memory", "w");
    if (n == 4) return puts("Ratio: 1.0"), 0;
    if (n == 5) return puts("10"), fputs("Ratio: 1.0", stderr), 1;
    if (n == 6) for (volatile int i = 0;;) i = 1;
    if (n == 7) { volatile char* big = (char*)malloc(200 << 20); *big = 1; }
    printf("%d\\n", n == 1 ? 10 : n == 2 ? 5 : 30);
}
"""
INTERACTOR = """\
#include "testlib.h"
int main(int, char** files) {
    int secret, guess, count = 0;
    fscanf(fopen(files[1], "r"), "%d", &secret);
    while (scanf("%d", &guess) == 1) {
        count++;
        printf("%d\\n", guess == secret), fflush(stdout);
        if (guess == secret) finish(7, "Ratio: %f", 2.0 / count);
    }
    finish(1, "gave up");
}
"""
INTERACTIVE_SOLUTION = """\
#include <cstdio>
int main() {
    for (int guess = 1, right = 0; !right && guess <= 2000; guess++)
        printf("%d\\n", guess), fflush(stdout), scanf("%d", &right);
}
"""


def problem(root, config, inputs, **programs):
    files = {"statement.txt": "Find it.", "config.yaml": config}
    for number, given in enumerate(inputs, 1):
        files |= {f"testdata/{number}.in": f"{given}\n", f"testdata/{number}.ans": "10\n"}
    write(root, {"judge/include/testlib.h": HEADER})
    return write(root / "problems" / "7", files | {f"{n}.cc": s for n, s in programs.items()})


def load(folder):
    return load_task(str(folder), Path.cwd())


@pytest.fixture
def compiler():
    if not shutil.which("g++"):
        missing("g++ is not installed")


def verdicts(evaluation):
    return [line.split(", ")[1] for line in evaluation.feedback.splitlines()]


def test_each_batch_case_gets_its_checkers_score_or_nothing(tmp_path, scratch, compiler):
    config = """
time: 20s
memory: 128m
subtasks: [{n_cases: 5}, {n_cases: 1, time: 100ms}, {cases: [{input: 7.in, output: 7.out}]}]
"""
    task = load(problem(tmp_path, config, range(1, 8), chk=CHECKER))
    result, broken = evaluations(task, scratch, "solution.cpp", BATCH_SOLUTION, "int main(")
    assert result.score == pytest.approx(100 * (1 + 0.5 + 1) / 7)
    assert result.metrics["score_unbounded"] == pytest.approx(100 * (1 + 0.5 + 3) / 7)
    expected = ["accepted", "scored", "scored", "malformed output", "crashed", "out of time"]
    assert verdicts(result) == [*expected, "crashed"]
    assert "expected a number" in result.log
    assert "expected a number" not in result.feedback
    assert (broken.status, "solution.cpp:1" in broken.feedback) == ("failed", True)
    assert (task.spec.evaluator.integrity, list(task.public)) == ("sealed", [])


def test_an_interactor_talks_to_the_solution_across_sandboxes(tmp_path, scratch, compiler):
    config = "type: interactive\ntime: 20s\nsubtasks: [{n_cases: 3}]"
    task = load(problem(tmp_path, config, [4, 9999, 2000], interactor=INTERACTOR))
    (result,) = evaluations(task, scratch, "solution.cpp", INTERACTIVE_SOLUTION)
    assert result.score == pytest.approx(100 * (0.5 + 0 + 0.001) / 3)
    assert verdicts(result) == ["scored", "wrong answer", "scored"]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("subtasks: [{n_cases: 2}]", r"needs testdata/2\.in"),
        ("type: interactive\nsubtasks: [{n_cases: 1}]", r"needs interactor\.cc"),
        ("subtasks: [{score: 100}]", "give n_cases or cases"),
        ("memory: lots\nsubtasks: [{n_cases: 1}]", "memory"),
        ("type: leetcode\nsubtasks: [{n_cases: 1}]", "type"),
    ],
)
def test_a_faulty_problem_is_refused_with_its_cause(tmp_path, config, cause):
    with pytest.raises(InputError, match=cause):
        load(problem(tmp_path, config, [1], chk=CHECKER))


def test_a_problem_outside_its_checkout_is_told_of_testlib(tmp_path):
    folder = problem(tmp_path, "subtasks: [{n_cases: 1}]", [1], chk=CHECKER)
    shutil.move(tmp_path / "judge/include/testlib.h", tmp_path)
    with pytest.raises(InputError, match=r"needs testlib\.h"):
        load(folder)
    shutil.move(tmp_path / "testlib.h", folder)
    assert load(folder).private["include/testlib.h"].text == HEADER


LEDGER_PROBLEM = {
    "readme": 'Write {"solutions": [{"instance_id": "a", "secret": [1]}]}.',
    "config.yaml": "runtime: {language: json}",
    "evaluator.py": """
import json
def evaluate(path):
    found = [r["instance_id"] for r in json.load(open(path))["solutions"] if r["secret"] == [1]]
    return len(found), len(found), "counted", {"solved_ids": found}
""",
    "harbor/app/public/catalog.txt": "a b c",
}
FINDER = """
import json, os
name = "abc"[int(os.environ["SLA_WORKER"]) - 1]
ledger = json.load(open("solution.json"))
# It solves one instance, and guesses wrongly at another.
guess = {"a": "b", "b": "a", "c": "d"}[name]
ledger["solutions"] += [{"instance_id": name, "secret": [1]}, {"instance_id": guess, "secret": [0]}]
json.dump(ledger, open("solution.json", "w"))
open("solver.py", "w").write(name)
"""


def test_a_problems_packages_are_required_or_named(tmp_path):
    config = "runtime: {language: json, pip_packages: [a==1], apt_packages: [sla-absent]}"
    with capture_logs() as logs:
        task = load(write(tmp_path, LEDGER_PROBLEM | {"config.yaml": config}))
    assert task.spec.environment.requirements == ("a==1",)
    assert "apt-get install sla-absent" in logs[0]["event"]
    assert "keep your solvers in `$SLA_TOOLBOX`" in task.description
    assert [task.is_editable(p) for p in ("solver.py", "public/catalog.txt")] == [True, False]


def test_lanes_finds_are_united_in_the_best_even_without_merges(project):
    shutil.rmtree(project.folder / "task")
    write(project.folder / "task", LEDGER_PROBLEM)
    project.run(
        advisor=project.agent("advisor", f"print({plan('a', 'b', 'c')!r})"),
        workers=project.agent("worker", FINDER, count=3, trials=1),
        search={"merge": False, "lost_gains": False},
        budget={"epochs": 1},
    )
    project.sla("export", "r", "best")
    best = project.folder / "best"
    found = json.loads((best / "solution.json").read_text())["solutions"]
    secrets = {each["instance_id"]: each["secret"] for each in found}
    assert secrets == {"a": [1], "b": [1], "c": [1], "d": [0]}
    assert (best / "solver.py").read_text() == "a"
