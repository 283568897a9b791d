"""Asks Optuna for a study's next setting, and which constants mattered. Import it lazily.

Optuna keeps nothing between calls: each builds its study afresh from the stored steps.
"""

import math
import random
import zlib
from collections.abc import Sequence
from itertools import product

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from orchestrator.search.tuning.marks import Mark, NumberRange, Value
from orchestrator.search.tuning.study import MOST_STEPS, Study, Values

_ASKS = 5  # for a setting that is new, from each sampler
_SETTINGS_FOR_SHARES = 8

optuna.logging.set_verbosity(optuna.logging.ERROR)


def next_setting(study: Study) -> Values | None:
    """Return a setting that has not been measured, or None if there is none left."""
    # A resumed or forked run goes on as the run would have, and each program gets its own draws.
    seed = zlib.crc32(f"{study.key} {len(study.steps)}".encode())
    at_random = min(len(study.marks) + 4, 10)
    tpe = optuna.samplers.TPESampler(n_startup_trials=at_random, seed=seed)
    for sampler in (tpe, optuna.samplers.RandomSampler(seed)):
        asked = _rebuilt(study, sampler)
        for _ in range(_ASKS):
            params = asked.ask(_distributions(study)).params
            values = tuple(_rounded(mark, params[mark.name]) for mark in study.marks)
            if values not in study.gains:
                return values
    left = [values for values in _all_if_few(study.marks) if values not in study.gains]
    return random.Random(seed).choice(left) if left else None


def shares(study: Study) -> list[float | None]:
    """Return each constant's share of the effect on the score, or None for each if unknown."""
    rebuilt = _rebuilt(study, optuna.samplers.RandomSampler(0))
    gains = [trial.value for trial in rebuilt.trials if trial.value is not None]
    if len(gains) < _SETTINGS_FOR_SHARES or len(set(gains)) < 2 or len(study.marks) < 2:
        return [None] * len(study.marks)
    # It compares the top settings with all, so the top must not take in those tied for last.
    top = min(0.25, (len(gains) - gains.count(min(gains)) - 0.5) / len(gains))
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=top)
    found = optuna.importance.get_param_importances(rebuilt, evaluator=evaluator)
    return [float(found[mark.name]) for mark in study.marks]


def _rebuilt(study: Study, sampler: optuna.samplers.BaseSampler) -> optuna.Study:
    """Tell a new Optuna study all that is known.

    A failed setting is told as pruned, which the sampler ranks last; it would ignore a failed one.
    """
    rebuilt = optuna.create_study(direction="maximize", sampler=sampler)
    distributions = _distributions(study)
    rebuilt.add_trials(
        optuna.trial.create_trial(
            state=TrialState.PRUNED if gain is None else TrialState.COMPLETE,
            value=gain,
            params=dict(study.setting_of(values)),
            distributions=distributions,
        )
        for values, gain in study.gains_over(study.start).items()
        if all(value in mark.values for mark, value in zip(study.marks, values, strict=True))
    )
    return rebuilt


def _distributions(study: Study) -> dict[str, BaseDistribution]:
    return {mark.name: _distribution(mark.values) for mark in study.marks}


def _distribution(values: NumberRange | tuple[str, ...]) -> BaseDistribution:
    if isinstance(values, tuple):
        return CategoricalDistribution(values)
    if values.is_whole:
        return IntDistribution(int(values.low), int(values.high), log=values.log)
    return FloatDistribution(values.low, values.high, log=values.log)


def _rounded(mark: Mark, value: Value) -> Value:
    if isinstance(mark.values, tuple) or isinstance(value, str):
        return value
    return mark.values.rounded(value)


def _all_if_few(marks: Sequence[Mark]) -> list[Values]:
    """Return every setting, if they are few enough for a study to run out of them."""
    each: list[Sequence[Value]] = []
    for mark in marks:
        if isinstance(mark.values, tuple):
            each.append(mark.values)
        elif mark.values.is_whole:
            each.append(range(int(mark.values.low), int(mark.values.high) + 1))
        else:
            return []
    return list(product(*each)) if math.prod(map(len, each)) <= 10 * MOST_STEPS else []
