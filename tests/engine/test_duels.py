"""Whole runs on a noisy task. The timings are simulated, so that each run takes little time."""

import itertools
import random
import re
from dataclasses import replace
from unittest.mock import patch

import pytest

import orchestrator
from evaluators.judge.evaluator import Evaluator
from evaluators.judge.result import Evaluation
from orchestrator.search.duel import Duel
from tests.support.projects import fenced, is_advisor, plan, solution, wait_until
from tests.support.provider import ScriptedProvider

TRIALS = "SELECT outcome, duel FROM v_trials ORDER BY trial"
BESTS = "SELECT candidate FROM v_progress ORDER BY tokens, candidate"
REPEATS = "SELECT count(*) FROM v_measurements WHERE purpose = 'repeat'"


class Machine:
    """Times a solution: the number that it returns, times what `slowness` says for that moment."""

    def __init__(self):
        rng = random.Random(4)
        self.slowness = lambda work: rng.gauss(1, 0.01)
        self.timed = []

    async def evaluate(self, tree, *, seed, **options):
        work = float(re.search(r"return ([\d.]+)", tree["solution.py"].text)[1])
        self.timed.append((work, seed))
        slowness = self.slowness(work)
        return Evaluation("valid", work * slowness) if slowness else Evaluation("invalid")


@pytest.fixture
def machine(project, monkeypatch):
    return install_machine(project, monkeypatch)


def install_machine(project, monkeypatch):
    machine = Machine()
    monkeypatch.setattr(Evaluator, "evaluate", machine.evaluate)
    project.write("task/seed/solution.py", solution(100))
    set_task(project)
    return machine


def set_task(project, judge="return value", **settings):
    project.judge(judge, noisy=True, **settings)
    task = project.folder / "task/task.yaml"
    task.write_text(task.read_text().replace("maximize", "minimize"))


def run(project, works, trials=None, on_plan=lambda: None, **search):
    """Run one lane, whose trials take these amounts of work in turn."""
    replies = (fenced(f"{work} # {number}") for number, work in enumerate(works))

    def script(request):
        if is_advisor(request):
            on_plan()
            return plan("faster")
        return next(replies)

    with ScriptedProvider(script) as provider:
        return project.run(
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 1, "trials": trials or len(works)},
            provider=provider,
            search=search,
            budget={"tokens": "9M", "trials": len(works)},
        )


def test_one_better_among_equals_wins_and_stalls_move_no_figure(project, machine):
    rng = random.Random(1)
    machine.slowness = lambda _: (
        rng.gauss(1, 0.01) * (1 + rng.uniform(0.25, 0.75) * (rng.random() < 0.1))
    )
    status = run(project, [*[100] * 8, 95, *[95] * 8])

    assert project.column(BESTS) == [0, 9]
    assert status.best_score == pytest.approx(95, rel=0.01)
    assert status.noise == pytest.approx(0.95, rel=0.3)


@pytest.mark.parametrize("stalled", [1, 2, 5])
def test_one_long_stall_of_the_seed_is_left_out(project, machine, stalled):
    clock = itertools.count()
    machine.slowness = lambda _: 25 if next(clock) == stalled else 1
    status = run(project, [50])
    assert (status.best_score, status.seed_score, status.noise) == (50, 100, 0)


def test_a_gain_is_found_on_a_machine_that_has_slowed_by_more(project, machine):
    clock, usual = itertools.count(), machine.slowness
    machine.slowness = lambda work: usual(work) * (1 if next(clock) < 7 else 1.6)
    assert run(project, [80, 90]).best_candidate == 1
    assert project.rows(TRIALS) == [("kept", "won"), ("discarded", "lost")]


@pytest.mark.parametrize("drift", [0.99, 1.01])
def test_a_drifting_clock_promotes_no_equivalent_code(project, machine, drift):
    clock = itertools.count()
    machine.slowness = lambda _: drift ** next(clock)
    assert run(project, [100] * 4).best_candidate == 0


def test_the_sides_of_a_round_share_a_seed_and_take_turns_to_go_first(project, machine):
    run(project, [50])
    rounds = machine.timed[8:16]  # after the seed's seven, and the challenger's first
    assert [work for work, _ in rounds] == [100, 50, 50, 100] * 2
    seeds = [seed for _, seed in rounds]
    assert seeds[::2] == seeds[1::2]
    assert len(set(seeds)) == 4


def test_an_undecided_duel_is_no_stall_and_no_evidence(project, machine):
    status = run(project, [100] * 6, trials=1, stall_epochs=2)

    assert status.stop_reason == "trials"
    assert set(project.column("SELECT duel FROM v_trials")) == {"undecided"}
    told = project.column("SELECT text FROM v_contexts WHERE role = 'advisor' ORDER BY epoch")[-1]
    sentence = (
        r"Measured side by side with (the seed|\d\.1\.1), it is undecided, which is no evidence "
        r"against it: the score changes by [-+]\d\.\d% \(-\d\.\d% to \+\d\.\d%, \d+ rounds\)\."
    )
    assert len(re.findall(sentence, told)) == 5
    assert "0 / 0 / 0, and 5 undecided" in told
    assert "has stalled" not in told
    assert "A trial lasts at most" in told
    assert re.search(r"varies by about [\d.]+, or [\d.]+% of the best's score", told)
    with project.records() as records:
        assert re.fullmatch(sentence, records.candidate("r", 3).duel)
    assert not project.rows("SELECT 1 FROM v_contexts WHERE text LIKE '%do not try the same%'")


def test_the_very_same_scores_are_a_stall(project, machine):
    machine.slowness = lambda _: 1
    assert run(project, [100] * 6, trials=1, stall_epochs=2).stop_reason == "stalled"


def test_gains_that_are_too_small_to_count_add_up(project, machine):
    machine.slowness = lambda _: 1
    set_task(project, min_improvement="2.5%")
    run(project, [99, 98, 97, 98])

    undecided = [("kept", "undecided")] * 2
    assert project.rows(TRIALS) == [*undecided, ("kept", "won"), ("discarded", "lost")]
    assert project.column(BESTS) == [0, 3]
    [change] = project.column("SELECT change FROM v_duels WHERE candidate = 3 AND incumbent = 0")
    assert change == pytest.approx(-0.03)


def test_idle_time_confirms_an_undecided_leader(project, machine):
    set_task(project, max_repeats=4)
    # The duel's own rounds are too noisy, and those after it are not.
    noise = iter([1, 1.02, 0.98, 1.01, 0.99, 1, 1, 1, 1, 1.03, 0.98, 1, 1, 1.02, 0.97, 1])
    machine.slowness = lambda _: next(noise, 1)
    verdicts = []

    def on_plan():
        if verdicts or project.has_rows("SELECT 1 FROM v_duels"):
            verdicts.extend(project.column("SELECT duel FROM v_trials"))
            wait_until(lambda: project.column(BESTS) == [0, 1], seconds=30)

    run(project, [97, 200], trials=1, on_plan=on_plan)
    assert verdicts == ["undecided"]
    assert project.rows(TRIALS) == [("kept", "won"), ("discarded", "lost")]


def test_the_same_files_get_no_second_chance(project, machine):
    replies = iter([fenced(120), fenced(130), fenced(120)])
    with ScriptedProvider(lambda request: next(replies)) as provider:
        machine.slowness = lambda work: 1
        workers = {"agent": "rewrite", "count": 1, "trials": 3}
        project.run(
            workers=workers,
            provider=provider,
            search={"best_of_n": True},
            budget={"tokens": "9M", "trials": 3},
        )
    assert project.column("SELECT duel FROM v_trials") == ["lost"] * 3
    assert [work for work, _ in machine.timed].count(120) == 3


def test_an_incumbent_that_fails_a_round_is_not_compared_by_its_old_score(project, machine):
    clock = itertools.count()
    machine.slowness = lambda _: 1 if (now := next(clock)) < 7 else 0 if now == 8 else 2
    run(project, [60])
    assert project.column("SELECT change FROM v_duels") == [pytest.approx(-0.4)]


def test_submissions_are_chosen_side_by_side(project, machine):
    set_task(project, submissions=2)
    clock = itertools.count()
    machine.slowness = lambda _: 0.5 if next(clock) == 7 else 1  # the first submission's luck
    script = 'submit(90); os.system("~/submit"); submit(70); os.system("~/submit"); submit(80)'
    status = project.run(workers=project.agent("worker", script, count=1), budget={"trials": 1})
    assert status.best_score == 70


def test_a_rescore_with_the_same_judge_adds_to_the_evidence(project, machine):
    before = run(project, [90, 80, 80.1, 80.1, 80.1, 80.1])
    [repeats] = project.column(REPEATS)
    set_task(project, max_repeats=50)
    orchestrator.rescore("r", db=project.db)

    after = project.resume()
    assert (after.best_candidate, project.column(BESTS)) == (2, [0, 1, 2])
    assert after.best_repeats >= before.best_repeats
    assert after.best_score / after.seed_score == pytest.approx(0.8, abs=0.015)
    assert project.column(REPEATS) >= [repeats]


def test_a_rescore_with_a_new_judge_crowns_no_lucky_score(project, machine):
    run(project, [90, 80, 95, 96])
    set_task(project, "return 1 * value")
    luck = {95: iter([0.5]), 96: iter([0.5])}
    machine.slowness = lambda work: next(luck.get(work, iter(())), 1)
    orchestrator.rescore("r", db=project.db)

    assert project.rows("SELECT best_candidate, best_score FROM v_runs") == [(2, 80)]
    assert project.column("SELECT score FROM v_candidates WHERE candidate = 3") == [95]


def test_a_disqualification_restores_the_best_by_its_duels(project, machine):
    clock, usual = itertools.count(), machine.slowness
    machine.slowness = lambda work: usual(work) * (1 if next(clock) < 20 else 2)
    run(project, [90, 80, 10])
    orchestrator.disqualify("r", 3, db=project.db)
    assert project.column(BESTS) == [0, 1, 2]


def test_a_stall_in_the_seeds_first_measurement_does_not_start_the_curve(project, machine):
    clock = itertools.count()
    machine.slowness = lambda _: 1 if next(clock) else 25
    run(project, [50])
    assert project.column("SELECT best_score FROM v_progress ORDER BY candidate") == [100, 50]


def test_a_leader_whose_earlier_rounds_now_amount_to_a_win_is_promoted(project, machine):
    machine.slowness = lambda _: 1
    set_task(project, max_repeats=3, min_improvement="15%")
    run(project, [90, 88, 86])
    with project.records() as records:
        assert "undecided" in records.candidate("r", 3).duel
    # The same follows when the noise estimate falls, or a candidate that it beat is promoted.
    with patch.object(Duel, "_passes_margin", lambda duel, gain: gain > 0):
        assert orchestrator.verify("r", rounds=6, db=project.db).candidate == 3
    assert project.column(BESTS)[-1] == 3


def test_a_lane_gives_up_a_leader_that_fails_when_measured_again(project, machine):
    set_task(project, max_repeats=2, min_improvement="5%")
    machine.slowness = lambda _: 1
    run(project, [99])
    machine.slowness = lambda work: work == 100
    with patch.object(Duel, "is_worth_idle_time", True):
        orchestrator.verify("r", db=project.db)
    assert project.column("SELECT candidate FROM lanes ORDER BY seq")[-2:] == [1, 0]


def test_one_leaders_many_rounds_do_not_hide_another(project_on_each_db, monkeypatch):
    project = project_on_each_db
    machine = install_machine(project, monkeypatch)
    monkeypatch.setattr("orchestrator.store.run.duels._RECENT_DUELS", 4)
    machine.slowness = lambda _: 1
    set_task(project, min_improvement="5%")
    run(project, [99, 98])
    with patch.object(Duel, "is_worth_idle_time", property(lambda duel: len(duel.pairs) < 12)):
        found = orchestrator.verify("r", rounds=6, db=project.db)
    assert min(project.column("SELECT rounds FROM v_duels WHERE incumbent = 0")) == 12
    assert (found.candidate, [each.candidate for each in found.leaders]) == (2, [1])


def test_a_rescore_with_the_same_judge_gives_duels_to_leaders_whatever_their_old_scores(
    project, machine, monkeypatch
):
    monkeypatch.setattr("orchestrator.engine.revision._FINALISTS", 1)
    clock = itertools.count()
    machine.slowness = lambda _: 1 if next(clock) < 21 else 2
    set_task(project, min_improvement="15%")
    run(project, [80, 95, 72])  # the last is measured on a slower machine than the second
    set_task(project, min_improvement="5%")
    orchestrator.rescore("r", db=project.db)
    assert project.column(BESTS) == [0, 1, 3]


def test_the_sides_of_a_round_share_a_node(project, machine, monkeypatch):
    nodes = itertools.cycle("abc")

    async def anywhere(evaluator, tree, *, node="", **options):
        return replace(await machine.evaluate(tree, **options), node=node or next(nodes))

    monkeypatch.setattr(Evaluator, "evaluate", anywhere)
    run(project, [50])
    rounds = "SELECT count(DISTINCT node) FROM v_measurements GROUP BY seed HAVING count(*) = 2"
    assert set(project.column(rounds)) == {1}


def test_patience_counts_from_when_a_leader_is_promoted(project, machine, monkeypatch):
    machine.slowness = lambda _: 1
    set_task(project, max_repeats=3, min_improvement="15%")
    monkeypatch.setattr(Duel, "is_worth_idle_time", True)
    trials = itertools.count(1)

    def script(request):
        if is_advisor(request):
            return plan("faster")
        if (trial := next(trials)) == 2:
            monkeypatch.setattr(Duel, "_passes_margin", lambda duel, gain: gain > 0)
            wait_until(lambda: project.column(BESTS) == [0, 1], seconds=30)
        return fenced(90 if trial == 1 else 200 + trial)

    with ScriptedProvider(script) as provider:
        project.run(
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 1, "trials": 1},
            provider=provider,
            budget={"tokens": "9M", "patience": 2},
            verify={"auto": False},
        )
    assert len(project.rows(TRIALS)) == 4


def test_a_stall_does_not_move_the_noise_that_a_check_reports(project, monkeypatch):
    scores = itertools.cycle([99, 101, 2500, 100, 100])

    async def stalling(evaluator, tree, **options):
        return Evaluation("valid", next(scores), seconds=1)

    monkeypatch.setattr(Evaluator, "evaluate", stalling)
    set_task(project)
    noise = orchestrator.check(project.folder / "task").noise
    assert max(noise.scores) == 2500
    assert (noise.mean, noise.deviation) == pytest.approx((100, 0.76), abs=0.1)
