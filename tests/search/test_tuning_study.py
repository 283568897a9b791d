"""A study finds good settings from its stored steps alone, and says which constants mattered."""

import random
from dataclasses import replace

import pytest

from orchestrator.search.objective import Objective
from orchestrator.search.tuning.study import Study, TuningStep
from tests.search.test_marks import marks_in

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error")]  # Optuna's import is slow


def study_of(text, score=0.0, minimize=False, noisy=False, **more):
    return Study(marks_in({"f": text}).marks, Objective("m", minimize), noisy, score, **more)


def searched(study, steps, measure):
    from orchestrator.search.tuning.sampler import next_setting

    for _ in range(steps):
        if not (values := study.planned(()) or next_setting(study)):
            break
        score, untuned = measure(*values)
        step = TuningStep(study.setting_of(values), "failed" if score is None else "valid", score)
        study = replace(study, steps=[*study.steps, replace(step, untuned=untuned)])
    return study


def test_it_finds_the_optimum_avoids_crashes_and_names_the_constant_that_mattered():
    from orchestrator.search.tuning.sampler import shares

    text = "idle = 0.5 # sla-tune: 0.0..1.0\nsize = 5 # sla-tune: 1..1000\n"
    study = study_of(text, score=295, minimize=True)
    study = searched(study, 50, lambda _, size: (None if size > 500 else abs(size - 300), None))
    assert abs(study.leader()[1] - 300) <= 15
    assert sum(step.status == "failed" for step in study.steps[10:]) < 12  # by chance, 20
    report = study.report(shares(study))
    assert [constant.name for constant in report.constants] == ["f: size = ?", "f: idle = ?"]
    assert report.constants[0].share > 0.7
    assert (report.settings, report.best) == (50, 295 - abs(study.leader()[1] - 300))


def test_a_small_space_is_tried_once_and_a_single_gain_is_told_from_ties():
    from orchestrator.search.tuning.sampler import shares

    study = study_of("a = 1 # sla-tune: 1..6\nb = true # sla-tune: true | false")
    study = searched(study, 99, lambda a, b: (int((a, b) == (6, "false")), None))
    assert len(study.steps) == len(study.gains) - 1 == 11
    report = study.report(shares(study))
    assert {(c.best, c.at_edge) for c in report.constants} == {("6", True), ("false", False)}


def test_the_next_setting_depends_only_on_the_steps():
    study, measure = study_of("a = 1 # sla-tune: 1e-3..1e3 log"), lambda a: (-abs(a - 9), None)
    assert searched(searched(study, 7, measure), 3, measure) == searched(study, 10, measure)


def test_on_a_noisy_task_only_pairs_count_and_a_lucky_leader_is_measured_again():
    noise, clock = random.Random(1), iter(range(0, 10**6, 50))

    def measure(a):
        drift, luck = next(clock), 20 * (a == "1" and a not in seen)
        seen.append(a)
        return drift + luck + 5 * (a == "4") + noise.gauss(0, 0.3), drift + noise.gauss(0, 0.3)

    seen, text = [], "a = 0 # sla-tune: 0 | 1 | 2 | 3 | 5 | 6 | 7 | 4"
    study = searched(study_of(text, noisy=True), 30, measure)
    assert seen.count("1") == 3
    assert study.leader() == ("4",)


def test_a_fault_is_no_evidence_and_a_score_past_the_bound_never_leads():
    name = "f: a = ?"
    steps = [TuningStep({name: 2}, "error"), TuningStep({name: 3}, "held", 99.0)]
    study = study_of("a = 1 # sla-tune: 1..3", steps=steps)
    assert (study.leader(), study.held()) == (None, (3,))
    assert searched(study, 9, lambda a: (a, None)).leader() == (2,)


def test_what_won_elsewhere_is_tried_first_where_it_fits():
    hint = {"f: a = ?": 7, "f: b = ?": 500, "f: gone = ?": 1}
    study = study_of("a = 1 # sla-tune: 1..9\nb = 2 # sla-tune: 1..9", hints=[hint])
    assert study.planned(()) == (7, 2)
    assert searched(study, 1, lambda a, b: (1, None)).planned(()) is None


def test_a_study_has_converged_when_its_leader_has_long_stood():
    steps = [TuningStep({"f: a = ?": a}, "valid", 9.0 if a == 5 else 1.0) for a in range(1, 36)]
    study = study_of("a = 0 # sla-tune: 0..99", steps=steps)
    assert study.has_converged
    assert not replace(study, steps=steps[:-1]).has_converged


def test_each_program_gets_its_own_draws_and_a_winner_learns_from_its_parents_study():
    text, measure = "a = 0 # sla-tune: 0..1000", lambda a: (-abs(a - 700), -700)
    parent = searched(study_of(text, noisy=True, key="parent"), 40, measure)
    assert searched(study_of(text, noisy=True, key="other"), 3, measure).steps != parent.steps[:3]
    (won,) = parent.leader()
    child = study_of(text.replace("0", str(won), 1), noisy=True, key="child")
    heir = replace(child, inherited=parent.gains_over((won,)))
    assert (heir.inherited[(0,)], heir.leader()) == (abs(won - 700) - 700, None)

    def total_gain(study):
        return sum(searched(study, 5, lambda a: (-abs(a - 700), -abs(won - 700))).gains.values())

    assert total_gain(heir) > total_gain(child)
