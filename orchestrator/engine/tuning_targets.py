"""Chooses the candidates whose constants are tuned, and rebuilds their studies from the store."""

import json
from dataclasses import dataclass, replace

from evaluators.files.tree import digest_of
from orchestrator.engine.run import Run
from orchestrator.search.lanes import NO_WORKER, SEED, Candidate, Outcome
from orchestrator.search.tuning.marks import MarkedFiles, find_marks
from orchestrator.search.tuning.study import TUNED, Study, TuningStep, Values
from orchestrator.store.run.history import History
from orchestrator.store.run.tuning import OfferedSetting

_MOST_TARGETS = 3
_MOST_READ = 50  # candidates, the highest scores first
_MOST_PROBLEMS = 10
_GENERATIONS = 5  # of winners, from whose studies a noisy one inherits


@dataclass
class TuningTarget:
    """A marked candidate, with its study so far."""

    candidate: Candidate
    files: MarkedFiles
    study: Study
    offered: list[OfferedSetting]
    seconds: float  # that its own evaluation took

    @property
    def was_faulted(self) -> bool:
        """Whether a fault of the machine left its last challenger without a verdict."""
        return bool(self.offered) and self.offered[-1].outcome == Outcome.ERROR

    @property
    def offered_values(self) -> set[Values]:
        judged = (each for each in self.offered if each.outcome != Outcome.ERROR)
        return {self.study.values_of(each.setting) for each in judged}

    def reaches(self, target: float | None) -> bool:
        """Return whether a setting is known to reach the run's `budget.target`."""
        study = self.study
        scores = (step.score for step in study.steps if step.status == "valid")
        if target is None or study.noisy:
            return False
        return any(not study.objective.better(target, score) for score in scores)

    def challengers(self) -> list[Values]:
        """Return what is to become a candidate: one setting past the bound, and the winner."""
        study, offered = self.study, self.offered_values
        held, winner = study.held(), study.leader(offered)
        if winner and not study.noisy:
            earlier = (
                study.order(study.values_of(each.setting), each.candidate.score)
                for each in self.offered
                if each.candidate.score is not None
            )
            if any(order >= study.order(winner) for order in earlier):
                winner = None
        return [values for values in (held, winner) if values and values not in offered]


def find_targets(run: Run, epoch: int, history: History) -> tuple[list[TuningTarget], list[str]]:
    """Return the candidates to tune, and the malformed marks that have not been reported.

    The best comes first. A lane's candidate or a recent trial's is tuned if it brings a mark of
    its own, since a Worker that only marks a constant has gained nothing yet.
    """
    targets: list[TuningTarget] = []
    problems: dict[str, None] = {}
    covered: set[object] = set()
    for candidate in _valid_candidates(run, epoch, history):
        files = find_marks(
            run.task, history.with_carried_outputs(candidate.tree, run.task.spec.carry)
        )
        problems |= dict.fromkeys(files.problems)
        marks = {(mark.name, mark.values) for mark in files.marks}
        if marks - covered and len(targets) < _MOST_TARGETS:
            covered |= marks
            target = _target(run, history, candidate, files)
            # Marks that have led to a cheat would lead to the next.
            if not any(each.candidate.disqualified for each in target.offered):
                targets.append(target)
    first = list(problems)[:_MOST_PROBLEMS]
    return targets, [problem for problem in first if not history.has_event("bad-mark", problem)]


def _valid_candidates(run: Run, epoch: int, history: History) -> list[Candidate]:
    best, lanes = history.best(), history.lanes(run.config.workers.count).values()
    others = {*history.candidates_of_trials(epoch), *(lane.candidate for lane in lanes)} - {best}
    scores = {each: each.score for each in others if each.score is not None}
    ranked = sorted(scores, key=lambda each: (run.objective.gain(0, scores[each]), each.rank))
    return [best, *ranked[:_MOST_READ]] if best.score is not None else []


def _target(
    run: Run,
    history: History,
    candidate: Candidate,
    files: MarkedFiles,
    generations: int = _GENERATIONS,
) -> TuningTarget:
    assert candidate.score is not None
    # A noisy study holds gains over one set of files, so it cannot go on with its own winner.
    noisy = run.task.spec.evaluator.noisy
    program = files.tree.digest if noisy else files.template
    key = digest_of(json.dumps([run.task.judge_version, program, *files.setting]).encode())[:32]
    offered = history.offered_settings(key)
    steps = [*_earlier_starts(run, history, candidate, offered), *history.tuning_steps(key)]
    hints = history.winning_settings()
    own = history.metrics_of(candidate.tree)
    study = Study(
        files.marks, run.objective, noisy, candidate.score, steps, hints, key=key, metrics=own
    )
    if noisy and generations:
        study = replace(study, inherited=_inherited(run, history, candidate, study, generations))
    evaluation = history.evaluation(candidate.id)
    seconds = evaluation.seconds if evaluation else 0.0
    return TuningTarget(candidate, files, study, offered, seconds)


def _inherited(
    run: Run, history: History, candidate: Candidate, study: Study, generations: int
) -> dict[Values, float | None]:
    """Return the gains that were measured beside a winner's parent, as gains over the winner."""
    if candidate.rank.worker != NO_WORKER or candidate.direction != TUNED:
        return {}
    parent = history.candidate(history.parent_of(candidate.id) or SEED)
    files = find_marks(run.task, history.with_carried_outputs(parent.tree, run.task.spec.carry))
    if parent.score is None or list(files.setting) != [mark.name for mark in study.marks]:
        return {}
    return _target(run, history, parent, files, generations - 1).study.gains_over(study.start)


def _earlier_starts(
    run: Run, history: History, candidate: Candidate, offered: list[OfferedSetting]
) -> list[TuningStep]:
    """Return the untuned settings of the study's earlier candidates, which have their scores."""
    parents = dict.fromkeys(each.parent for each in offered if each.parent.tree != candidate.tree)
    return [
        TuningStep(
            find_marks(run.task, history.tree(parent.tree)).setting,
            "valid",
            parent.score,
            metrics=history.metrics_of(parent.tree),
        )
        for parent in parents
        if parent.score is not None and not run.task.spec.evaluator.noisy
    ]
