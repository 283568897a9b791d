"""Tests that a project in an autoresearch layout becomes a task with no other option."""

import json

import pytest

import orchestrator
from evaluators.task import Task
from orchestrator.scaffold import ProjectOptions
from orchestrator.scaffold.project import draft_project
from tests.cli.test_init import commit, write
from tests.cli.test_init_projects import init_as_json

PROGRAM = """# Fit the line
## Setup
Make a branch.
## Experimentation
Start it with `python train.py`; it has a time budget of 1 hour. The goal is the lowest val_loss.
## The experiment loop
```sh
# Repeat
git commit
```
Loop without end.
"""
TRAIN = """print("step 1 val_loss: 9 | lr: 3")
print("---")
print("val_loss:    ", open("data.txt").read())
print("peak_mb:      12.5")
print("seconds:      300")
"""
PREPARE = "if __name__ == '__main__':\n    open('data.txt', 'w').write('0.25')\n"
PROMPT = """# Parse faster
## Metrics
- **Primary**: `rate` (ops/s, higher is better)
## Files in Scope
- `src/` - all of it, except what `vendor.sh` writes
- `./a.sh`, `b.sh`: helpers
- c.sh - one more
- `autoresearch.sh` - add whatever helps
- Docs, if needed
## Off Limits
- `src/cases/`
"""
SESSION = {
    "autoresearch.sh": "echo METRIC rate=$(cat src/rate); echo METRIC heap_kb=7; echo a rate, too",
    "autoresearch.checks.sh": "test $(cat src/rate) -lt 10",
    "autoresearch.md": PROMPT,
}
SOURCES = {"src/rate": "4"} | dict.fromkeys(
    ["src/cases/1", "a.sh", "b.sh", "c.sh", "vendor.sh"], ""
)


def drafted(folder, **options):
    return Task.from_files(draft_project("t", ProjectOptions(folder, **options)).files)


@pytest.mark.slow
def test_a_training_program_is_scored_with_its_other_metrics(project):
    files = {"program.md": PROGRAM, "train.py": TRAIN, "prepare.py": PREPARE}
    commit(project.folder / "repo", files)
    seed = init_as_json(project.folder)["seed"]
    assert (seed["score"], seed["advice"]) == (0.25, [])
    assert seed["metrics"].pop("seconds") != 300
    assert seed["metrics"] == {"val_loss": 0.25, "peak_mb": 12.5, "printed_seconds": 300}


def test_a_program_gives_its_goal_and_its_data_but_not_its_loop(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(write(tmp_path / "home", {".cache/fit/shard": ""})))
    program = PROGRAM + "## Data\nIt is in `~/.cache/fit/`."
    files = {"program.md": program, "train.py": TRAIN + "model.cuda()", "prepare.py": PREPARE}
    task = drafted(commit(tmp_path / "repo", files))
    spec = task.spec
    assert (spec.direction, spec.editable, spec.setup) == ("minimize", ("/train.py",), ())
    assert spec.environment.read == (f"{tmp_path}/home/.cache/fit",)
    assert (spec.evaluator.gpus, spec.evaluator.exclusive, spec.evaluator.timeout) == (
        1,
        True,
        7200,
    )
    assert "lowest val_loss" in task.description
    assert not any(words in task.description for words in ("Make a branch", "without end"))


@pytest.mark.slow
def test_a_session_is_scored_by_its_script_and_guarded_by_its_checks(project):
    commit(project.folder / "repo", SESSION | SOURCES)
    assert init_as_json(project.folder, "--no-try")["seed"] is None

    def scored(rate):
        folder = write(project.folder / "repo", {"src/rate": rate})
        return orchestrator.check(project.folder / "new", folder)

    result = scored("5")
    assert (result.score, result.metrics["heap_kb"]) == (5, 7)
    assert "The tests failed" in scored("50").feedback


@pytest.mark.parametrize("prompt", [PROMPT, "\ufeff" + PROMPT.replace("\n", "\r\n")])
def test_the_prompt_gives_the_metric_and_the_files_in_scope(tmp_path, prompt):
    task = drafted(commit(tmp_path, SESSION | SOURCES | {"autoresearch.md": prompt}))
    spec = task.spec
    assert (spec.metric, spec.direction, spec.evaluator.noisy) == ("rate", "maximize", True)
    assert set(filter(task.is_editable, task.seed)) == {"src/rate", "a.sh", "b.sh", "c.sh"}


@pytest.mark.parametrize(
    ("opened", "closed", "editable"),
    [
        ("`src/`, `src/cases/2`", "`src/cases/`", {"src/rate", "src/a.test.js", "src/cases/2"}),
        ("**src/**", "`*.test.js`\n- Never touch `src/cases`.", {"src/rate"}),
        ("`src/cases/`", "`src/`\n- `src/cases/1`", {"src/cases/2"}),
        ("\N{NO-BREAK SPACE}`src/rate`", "Anything outside `src/`", {"src/rate"}),
        ("`src/rate`\n### Out of scope\n- `a.sh`", "**All** else", {"src/rate"}),
    ],
)
def test_what_is_off_limits_is_never_editable(tmp_path, opened, closed, editable):
    prompt = f"## Files in Scope\n- {opened}\n## Off Limits\n- {closed}\n"
    files = {"autoresearch.md": prompt, "src/cases/2": "", "src/a.test.js": ""}
    task = drafted(write(tmp_path, SESSION | SOURCES | files), metric="rate", maximize=True)
    assert set(filter(task.is_editable, task.seed)) == editable


def test_an_ignored_session_folder_wins_and_its_log_has_the_last_word(tmp_path):
    entries = [{"type": "config", "metricName": name, "bestDirection": "lower"} for name in "ab"]
    log = "\n".join([*map(json.dumps, entries), '{"run": 1}', "[]", '{"run'])
    session = {".auto/measure.sh": "true", ".auto/prompt.md": PROMPT, ".auto/log.jsonl": log}
    folder = write(commit(tmp_path, SESSION | SOURCES | {".gitignore": ".auto"}), session)
    task = drafted(folder)
    assert (task.spec.metric, task.spec.direction) == ("b", "minimize")
    assert task.spec.commands == {"bench": ("bash .auto/measure.sh",)}
    assert list(task.seed.under(".auto")) == ["measure.sh"]


@pytest.mark.parametrize(
    ("options", "needed"),
    [
        ({}, "names no metric"),
        ({"metric": "rate"}, "which way rate is better"),
        ({"metric": "rate", "maximize": True}, "give --editable"),
    ],
)
def test_what_a_session_does_not_say_is_asked_for(tmp_path, options, needed):
    with pytest.raises(orchestrator.InputError, match=needed):
        drafted(commit(tmp_path, {"autoresearch.sh": SESSION["autoresearch.sh"]}), **options)
