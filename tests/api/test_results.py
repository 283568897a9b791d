"""Tests how results are handed over and shown: commit messages, summaries and terminal output."""

import json
from contextlib import closing
from dataclasses import replace
from unittest.mock import patch

import pytest
from markdown_it import MarkdownIt
from starlette.testclient import TestClient
from typer.testing import CliRunner

from evaluators.files.tree import File, Tree
from orchestrator.analysis.pull_request import as_text
from orchestrator.analysis.step_text import percent
from orchestrator.cli import app
from orchestrator.engine import revision
from orchestrator.search.duel import Duel
from orchestrator.search.evidence import Diagnostics
from orchestrator.search.lanes import SEED, Outcome
from orchestrator.search.scores import ScoreEstimate
from orchestrator.search.verification import Verification
from orchestrator.server.app import create_app
from orchestrator.store.database import Database
from orchestrator.store.run.history import Trial
from orchestrator.store.run.verifications import add_verification
from tests.api.test_delivery import commit
from tests.api.test_export import git
from tests.store.histories import OBJECTIVE, TASK_FILES, Recorder
from tests.support.projects import TASK

SEED_FILES = Tree({"a": File(b"0\n"), "b": File(b"0\n")})
HOSTILE = (
    "Told @everyone that <img src=x> a|b \\| [this](http://x.example) \x1b[2J fixes #12.\n"
    "Signed-off-by: Nobody <n@example.org>\n---\n```\n</details>\n# Heading [skip ci]\nCloses\n#7"
)
WON, UNDECIDED = [(110, 100), (110.1, 100)] * 3, [(101, 100), (99.5, 100), (102, 100)]


class Run(Recorder):
    """A recorded run whose seed scores 100, with a repository that holds that seed."""

    def __init__(self, database, db, folder, noisy):
        super().__init__(database, seed=SEED_FILES)
        self.db = db
        self.repository = folder / "repository"
        self.repository.mkdir()
        git(self.repository, "init", "--quiet")
        commit(self.repository, SEED_FILES)
        task = TASK.replace("timeout: 60s", f"noisy: {noisy}").replace("solution.py]", "a, b]")
        files = {f"seed/{path}": file for path, file in SEED_FILES.items()}
        with self.step() as tx:
            task = Tree({**TASK_FILES, **files, "task.yaml": File(task.encode())})
            tx.set_settings(replace(tx.settings(), task=task))
            tx.set_estimate(SEED, ScoreEstimate(100.0))
        self.plan("left", "right")

    def edit(self, worker, score, report="", *, pairs=None, held=False, end="done", **files):
        """Add a trial whose Worker wrote these files. It becomes the best if it is seen to be."""
        with self.step() as tx:
            lane = tx.lane(worker)
            trial = tx.add_trial(lane, tx.trials_done_by(worker, tx.last_epoch()) + 1)
            tree = {**tx.tree(lane.candidate.tree)} | {
                n: File(t.encode()) for n, t in files.items()
            }
            number = tx.add_candidate(Tree(tree), lane, trial.rank, trial.id)
            trial = Trial(trial.id, trial.rank, number, end_reason=end, last_candidate=number)
            tx.set_work(trial, report)
            tx.set_estimate(number, ScoreEstimate(score, review="held" if held else None))
            made = tx.candidate(number)
            is_gain = OBJECTIVE.better(made.score, lane.candidate.score)
            if pairs:
                duel = Duel(OBJECTIVE, 30, pairs=tuple(pairs))
                tx.add_rounds(made, lane.candidate, "v1", duel, pairs)
                is_gain = duel.verdict == "won"
            if not held:
                tx.set_lane(replace(lane, candidate=made))
            if is_gain:
                tx.add_gain(made, lane.candidate.id)
            if is_gain and score > tx.best().score:
                tx.set_best(made)
            tx.end_trial(trial, Outcome.HELD if held else Outcome.KEPT, made.score, Diagnostics(""))

    def merge(self, gain, score, **files):
        with self.step() as tx:
            tree = Tree({name: File(text.encode()) for name, text in files.items()})
            tx.end_offer(tx.add_offer(tree, tx.best().id, gain), "kept")
            number = tx.offer_made_in(tx.seq).candidate.id
            tx.set_estimate(number, ScoreEstimate(score))
            tx.set_best(tx.candidate(number))

    def sla(self, command, *words):
        done = CliRunner().invoke(app, [command, "r", *map(str, words), "--db", self.db])
        assert done.exit_code == 0, (done.output, done.exception)
        return done

    def branch(self, *options, name="b"):
        return self.sla("export", "--onto", self.repository, "--branch", name, *options)

    def log(self, format="%B", name="b"):
        return git(self.repository, "log", f"--format={format}", f"HEAD..{name}")


@pytest.fixture
def new_run(request, tmp_path):
    db = str(tmp_path / "sla.db")
    if getattr(request, "param", None) == "postgres":
        db = request.getfixturevalue("postgres").new_database()
    with closing(Database(db, create=True)) as database:
        yield lambda noisy=False: Run(database, db, tmp_path, noisy)


on_both_databases = pytest.mark.parametrize("new_run", ["sqlite", "postgres"], indirect=True)


@pytest.fixture
def merged(new_run):
    run = new_run()
    run.edit(1, 120, "I cached the lookups in `a`. That saves a pass.\nASSIGNMENT DONE", a="1\n")
    run.edit(2, 110, "## Report\n\n**Unrolled the loop**, e.g. by four.", b="2\n")
    run.merge(2, 130, a="1\n", b="2\n")
    return run


def words_of(text):
    return " ".join(text.split())


def test_messages_say_what_was_done_and_measured(merged):
    merged.branch()
    assert merged.log("%s").splitlines() == [
        "Merge 1.2.1 (right) (+8.3%)",
        "Unrolled the loop, e.g. by four (+10.0%)",
        "Cached the lookups in `a` (+20.0%)",
    ]
    messages = merged.log()
    assert "That saves a pass.\n\nMeasured: value 120, from 100 (+20.0%).\n" in messages
    assert "try left" not in messages
    assert "ASSIGNMENT DONE" not in messages
    merged.branch("--squash", name="one")
    assert merged.log("%s", "one") == "Raise value by 30.0%\n"
    assert "- Cached the lookups in `a` (+20.0%)\n" in merged.log(name="one")
    assert "Measured: value 130, from 100 (+30.0%)." in merged.log(name="one")


def test_a_long_first_sentence_loses_clauses_before_words(new_run):
    run = new_run()
    long = "I replaced the linear scan with a dict, because " + "the scan was slow and " * 4
    run.edit(1, 110, long, a="1\n")
    run.edit(1, 121, "Changed " + "many things " * 9, a="2\n")
    run.edit(1, 133.1, "Done.", b="3\n")
    run.branch()
    bare, cut, whole = run.log("%s").splitlines()
    assert whole == "Replaced the linear scan with a dict (+10.0%)"
    assert cut.endswith("... (+10.0%)")
    assert len(cut) <= 72
    assert bare == "left: value 133.1"
    assert "| Change b | 133.1 |" in run.sla("summary").stdout


def test_a_subject_passes_over_what_opens_a_report(new_run):
    run = new_run()
    openings = [
        "Here's what I did:\n\n1. ",
        "Done. I ",
        "```py\nx = 1. A b c\n```\n",
        "**Summary:** ",
    ]
    for number, opening in enumerate([*openings, "## Report\nChanges made:\n- "], 1):
        run.edit(1, 100 + number, f"{opening}cached the lookups\n- and more", a=f"{number}\n")
    run.branch()
    assert {line.split(" (")[0] for line in run.log("%s").splitlines()} == {"Cached the lookups"}


def test_a_percentage_is_neither_rounded_to_all_nor_endless():
    changes = [-1, -0.99997, -0.993, 0.00002, 2e30]
    assert list(map(percent, changes)) == ["-100.0%", "-99.9970%", "-99.3%", "+0.002%", "+2e+32%"]


@on_both_databases
def test_a_merge_says_which_steps_it_leaves_out_and_last_words_are_no_report(new_run):
    run = new_run()
    run.edit(1, 120, "Now I will look at the file", end="timeout", a="1\n")
    run.edit(2, 90, b="0\nworse\n")
    run.edit(2, 95, b="better\n0\nworse\n")
    run.merge(3, 125, a="1\n", b="better\n0\n")
    run.branch()
    assert "Only the change made after 1.2.1 is merged" in run.log()
    assert run.log("%s").endswith("left: value 120\n")
    assert "Now I will" not in run.log()


@on_both_databases
def test_the_summary_has_the_change_the_steps_the_judging_and_the_cost(merged):
    text = merged.sla("summary").stdout
    assert text.startswith("# Raise value by 30.0%\n")
    for part in [
        "from 100 to 130 (+30.0%)",
        "| a | 1 | 1 |",
        "| 1.1.1 | seed | Cached the lookups in `a` | 120 | +20.0% |",
        "| 1.0.1 | 1.1.1 + 1.2.1 | Merge 1.2.1 (right) | 130 | +8.3% |",
        "**Judge.** Sealed",
        "**Editable files.** a, b",
        "- Trials: 2 kept",
    ]:
        assert part in text
    assert json.loads(merged.sla("summary", "--json").stdout)["summary"] == text


def test_a_noisy_gain_is_quoted_only_with_its_interval(new_run):
    run = new_run(noisy=True)
    run.edit(1, 140, "Made it much faster.", pairs=WON, a="1\n")
    text = run.sla("summary").stdout
    assert text.startswith("# Bring value from 100 to 140 (not verified)")
    assert "| +10.05% (+9.93% to +10.17%, 6 rounds) |" in text
    assert "40.0%" not in text
    with run.step() as tx:
        add_verification(tx, Verification(1, 20, 0.09, 0.08, 0.1, 109, 100), tx.seq)
    text = run.sla("summary").stdout
    assert text.startswith("# Raise value by 9.0%")
    assert "+9.0% (+8.0% to +10.0%, 20 rounds)" in text
    run.branch()
    assert run.log("%s") == "Made it much faster (+10.0%)\n"
    assert "+9.0% (+8.0% to +10.0%, 20 rounds)" in run.log()


def test_agents_text_stays_text(new_run):
    run = new_run()
    run.edit(1, 120, HOSTILE, a="1\n")
    for name, options in {"b": [], "one": ["--squash"]}.items():
        run.branch(*options, name=name)
        message = run.log(name=name)
        assert run.log("%(trailers:keyonly)", name).split() == ["Run", "Label", "Candidate"]
        for active in ("\x1b", "fixes #12", "Closes\n> #7", "[skip ci]", "\n---", "\n#"):
            assert active not in message

    tokens = MarkdownIt("commonmark").enable("table").parse(run.sla("summary").stdout)
    inline = [child for token in tokens for child in token.children or ()]
    prose = " ".join(each.content for each in inline if each.type == "text")
    assert not {"html_inline", "link_open", "image"} & {each.type for each in inline}
    assert not [sign for sign in ("@", "#", "://", "\x1b") if sign in prose]
    assert "120" in prose  # the row has kept its later cells
    assert [each.type for each in tokens].count("heading_open") == 4
    assert ["Signed-off-by" in each.content for each in tokens if each.type == "fence"] == [True]


@pytest.mark.parametrize("text", ["`a``<b>`", "``<b> `", "x` <b> `` y", "`", "(`a b`),", "\\`<b>`"])
def test_stray_backticks_open_no_markup(text):
    [paragraph] = MarkdownIt("commonmark").parseInline(f"{as_text(text)} and {as_text(text)}")
    assert {each.type for each in paragraph.children} <= {"text", "code_inline"}
    assert "<" not in "".join(each.content for each in paragraph.children if each.type == "text")


def test_with_no_gain_there_is_no_branch_and_the_leaders_are_named(new_run):
    run = new_run(noisy=True)
    run.edit(1, 101, pairs=UNDECIDED, a="1\n")
    run.edit(2, 999, held=True, b="2\n")
    done = run.branch("--json")
    assert json.loads(done.stdout)["branch"] is None
    assert git(run.repository, "branch", "--list", "b") == ""
    assert "nothing to export" in done.stderr
    server = create_app(run.database, "token")
    with server.state.records:
        client = TestClient(server, "http://127.0.0.1", headers={"authorization": "Bearer token"})
        answers = [client.get(f"/api/{route}?run=r") for route in ("export", "patch", "summary")]
    over_http = [answer.headers.get("sla-caveat") or answer.text for answer in answers]
    for text in [done.stderr, run.sla("export", "--patch").stderr, *over_http]:
        assert "seed is unbeaten" in text
        assert "andidate 1 (1.1.1) is an unconfirmed leader" in text
        assert "andidate 2 (1.2.1) is held for review" in text

    assert "is not a confirmed gain" in run.branch("--candidate", "1.1.1").stderr
    assert "it is undecided" in words_of(run.log())


def test_show_gives_a_diff_and_all_parents_of_a_merge(merged):
    text = merged.sla("show", "1.0.1").stdout
    assert "parents 1 (1.1.1, left, 120) 2 (1.2.1, right, 110)" in words_of(text)
    assert "--- a/b\n+++ b/b\n@@ -1 +1 @@\n-0\n+2\n" in text
    assert "a/a" not in text
    assert "sla diff r 2 3" in text
    shown = json.loads(merged.sla("show", "1.0.1", "--json").stdout)
    assert (shown["origin"], shown["parents"], shown["changes"][0]["path"]) == (
        "merge",
        [1, 2],
        "b",
    )
    assert "3 1.0.1 1+2 130 1 - - merge" in words_of(merged.sla("lineage").stdout)
    assert "-2\n+0\n" in merged.sla("diff", "1.0.1", "1.1.1").stdout


@on_both_databases
def test_disqualified_held_and_undecided_results_look_like_what_they_are(new_run):
    run = new_run(noisy=True)
    run.edit(1, 110, pairs=WON, a="cheat\n")
    run.edit(1, 121, "Built on the cheat.", pairs=WON, b="1\n")
    run.edit(2, 101, pairs=UNDECIDED, b="2\n")
    run.edit(2, 998, held=True, b="3\n")
    run.edit(2, 999, held=True, b="4\n")
    with run.step() as tx:
        revision.disqualify(tx, 1, "")
    status = words_of(run.sla("status").stdout)
    assert "trials 2 disqualified, 2 held, 1 undecided" in status
    assert "undecided may be better than the best: 3" in status
    for candidate, word in {2: "disqualified", 3: "undecided", 4: "held"}.items():
        assert run.sla("lineage", candidate).stdout.endswith(f"{word}\n")
        assert f"outcome {word}" in words_of(run.sla("show", candidate).stdout)
        assert word in run.branch("--candidate", candidate, name=word).stderr
        assert word in git(run.repository, "log", "-1", word)
    assert run.log("%s", "disqualified").startswith("Built on the cheat (disqualified)")
    with patch("orchestrator.store.read.standing._MOST_TRIALS_FOR_A_STATUS", 4):
        assert "trials 2 held, 3 kept, as they ended" in words_of(run.sla("status").stdout)
        assert "2 disqualified" in run.sla("summary").stdout
    with run.step() as tx:
        revision.approve(tx, 5)
    assert run.status().standings == {"held": 1, "approved": 1, "disqualified": 2, "undecided": 1}
    assert "outcome approved (held at the time)" in words_of(run.sla("show", 5).stdout)
