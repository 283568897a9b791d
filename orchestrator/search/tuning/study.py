"""A study holds what is known of one program's settings, and decides what to measure next."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median

from orchestrator.search.objective import Metrics, Objective
from orchestrator.search.tuning.marks import Mark, NumberRange, Setting, Value

TUNED = "tuned-constants"  # the direction of the tuner's candidates
MOST_STEPS = 1000  # of one study
NO_EVIDENCE = ("error", "interrupted")
_PAIRS_FOR_LEADER = 3
_SETTINGS_BEFORE_REPEATS = 4
_PATIENCE, _PATIENCE_PER_MARK = 20, 10

Values = tuple[Value, ...]  # a setting, in the order of the marks


@dataclass(frozen=True)
class TuningStep:
    """What the judge made of one setting."""

    setting: Setting
    status: str  # as an evaluation's, or `held` or `interrupted`
    score: float | None = None
    untuned: float | None = None  # on a noisy task, the untuned files' score right beside it
    metrics: Metrics = field(default_factory=dict)


@dataclass(frozen=True)
class ConstantReport:
    """What a study showed of one constant."""

    name: str
    before: str
    best: str
    share: float | None  # of the effect on the score; None if too little was measured
    at_edge: bool  # its best value is at an end of its range


@dataclass(frozen=True)
class StudyReport:
    """What a study has shown so far, for the Advisor."""

    settings: int
    failed: int
    worst: float | None  # this and the next are gains over the untuned files
    best: float | None
    constants: Sequence[ConstantReport]


@dataclass(frozen=True)
class Study:
    """The steps taken for the marks of one candidate, whose own score is `score`."""

    marks: Sequence[Mark]
    objective: Objective
    noisy: bool
    score: float
    steps: Sequence[TuningStep] = ()
    hints: Sequence[Setting] = ()  # what did best in other programs
    # The gains that its parent's study suggests. They guide the sampler, but make no leader.
    inherited: Mapping[Values, float | None] = field(default_factory=dict)
    key: str = ""  # names the judge and the program
    metrics: Metrics = field(default_factory=dict)  # the candidate's own

    @cached_property
    def start(self) -> Values:
        """The untuned setting."""
        return tuple(mark.value for mark in self.marks)

    @cached_property
    def gains(self) -> dict[Values, float | None]:
        """Each known setting's gain over the untuned files, or None if it has ever failed.

        It is the median of the setting's steps, since a stall on either side spoils one.
        """
        medians = {
            values: None if None in gains else median(gain or 0 for gain in gains)
            for values, gains in self._measured.items()
        }
        return {self.start: 0.0} | medians | {self.start: 0.0}

    def values_of(self, setting: Setting) -> Values:
        return tuple(setting[mark.name] for mark in self.marks)

    def setting_of(self, values: Values) -> Setting:
        return {mark.name: value for mark, value in zip(self.marks, values, strict=True)}

    def leader(self, without: Collection[Values] = ()) -> Values | None:
        """Return the best setting, if any beats the untuned one. Of equals, the earlier wins."""
        valid = (v for v, gain in self.gains.items() if gain is not None and v not in without)
        best = max([self.start, *valid], key=self.order)
        return None if best == self.start else best

    def order(self, values: Values, score: float | None = None) -> tuple[float, ...]:
        """Return a key that sorts valid settings by their gains, and then by the tie-breaks.

        A `score` takes the place of the setting's measured one.
        """
        gain = self.gains[values] if score is None else self.objective.gain(score, self.score)
        metrics = self.metrics if values == self.start else self._metrics.get(values, {})
        return gain or 0, *self.objective.tie_order(metrics)

    def gains_over(self, values: Values) -> dict[Values, float | None]:
        """Return all that is known, as gains over one of its settings."""
        level, known = self.gains.get(values) or 0, {**self.inherited, **self.gains}
        return {each: None if gain is None else gain - level for each, gain in known.items()}

    def held(self) -> Values | None:
        """Return the first setting whose score was past the task's bound."""
        return next((self.values_of(s.setting) for s in self.steps if s.status == "held"), None)

    def planned(self, offered: Collection[Values]) -> Values | None:
        """Return a setting that goes before the sampler's: a hint, or a leader to confirm.

        The best of many noisy results is mostly luck, and a duel costs more than two more pairs.
        """
        tried = {self.start, *(self.values_of(step.setting) for step in self.steps)}
        for hint in self.hints:
            values = tuple(
                hint[mark.name] if hint.get(mark.name) in mark.values else mark.value
                for mark in self.marks
            )
            if values not in tried:
                return values
        leader = self.leader(offered)
        if self.noisy and leader and len(self._measured) >= _SETTINGS_BEFORE_REPEATS:
            return leader if len(self._measured[leader]) < _PAIRS_FOR_LEADER else None
        return None

    @property
    def is_full(self) -> bool:
        return len(self.steps) >= MOST_STEPS

    @property
    def has_converged(self) -> bool:
        """Whether so many settings have followed the best one that more would hardly pay."""
        known = list(self._measured)
        leader = self.leader() or self.start
        since = len(known) - 1 - known.index(leader) if leader in known else len(known)
        return since >= _PATIENCE + _PATIENCE_PER_MARK * len(self.marks)

    def report(self, shares: Sequence[float | None]) -> StudyReport:
        """Sum up the study, with the constants that mattered most first."""
        tried = [self.gains[values] for values in self._measured]
        gains = [gain for gain in tried if gain is not None]
        leader = self.leader() or self.start
        constants = [
            ConstantReport(m.name, m.literal.text, m.text_of(best), share, _is_at_edge(m, best))
            for m, best, share in zip(self.marks, leader, shares, strict=True)
        ]
        constants.sort(key=lambda constant: -(constant.share or 0))
        ends = min(gains, default=None), max(gains, default=None)
        return StudyReport(len(tried), len(tried) - len(gains), *ends, constants)

    @cached_property
    def _measured(self) -> dict[Values, list[float | None]]:
        """The gain in each step of each setting, in the order of their first steps."""
        gains = defaultdict(list)
        for step in self.steps:
            if step.status not in NO_EVIDENCE:
                gains[self.values_of(step.setting)].append(self._gain(step))
        return dict(gains)

    @cached_property
    def _metrics(self) -> dict[Values, Metrics]:
        return {self.values_of(s.setting): s.metrics for s in self.steps if s.status == "valid"}

    def _gain(self, step: TuningStep) -> float | None:
        if step.status != "valid" or step.score is None:
            return None
        return self.objective.gain(step.score, self.score if step.untuned is None else step.untuned)


def _is_at_edge(mark: Mark, value: Value) -> bool:
    return isinstance(mark.values, NumberRange) and value in (mark.values.low, mark.values.high)
