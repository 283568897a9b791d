"""This module turns traces into tensors: a line of text at each position, and the state after."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import torch
from torch import Tensor

from evaluators.statebench.case import Case, Recipe
from evaluators.statebench.trace import Update, apply
from orchestrator.statebench.study.config import StudyConfig

UNSET = -100  # the target for a register that has no value yet, which the loss ignores


class Vocabulary:
    """Numbers every line that a study's forms can have, and the words in those lines.

    A word has a token for each place in a line, so that `a <- b` differs from `b <- a`.
    """

    def __init__(self, config: StudyConfig) -> None:
        registers, values = range(config.variables + 1), range(config.values)
        updates = [
            *(Update("set", *pair) for pair in product(registers, values)),
            *(Update("add", *pair) for pair in product(registers, values)),
            *(Update("copy", *pair) for pair in product(registers, registers)),
        ]
        self.lines: dict[tuple[str, Update], int] = {}
        tokens: dict[tuple[int, str], int] = {}
        rows: list[list[int]] = []
        for form in dict.fromkeys((*config.train_forms, *config.test_forms)):
            case = Case(Recipe(form, "periodic", config.variables, 3, config.values))
            for update in updates:
                self.lines[form, update] = len(rows)
                words = enumerate(re.findall(r"\w+|[^\w\s]+", case.line(update)))
                rows.append([tokens.setdefault(word, len(tokens) + 1) for word in words])
        self.size = len(tokens) + 1  # 0 pads the shorter lines
        self.tokens = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), True)


@dataclass(frozen=True)
class Examples:
    """Traces of one length."""

    lines: Tensor  # [trace, position]
    states: Tensor  # [trace, position, register]


@lru_cache(maxsize=1)
def vocabulary_of(config: StudyConfig) -> Vocabulary:
    return Vocabulary(config)


@lru_cache(maxsize=1)
def training_set(config: StudyConfig, tier: str, seed: int) -> Examples:
    """Return the traces that a seed trains on. No test set has the same generator seed."""
    sizes = config.train_assignments, config.train_traces
    return _examples(config, config.train_forms, tier, *sizes, seed=2 * seed + 1)


@lru_cache(maxsize=32)
def scoring_set(config: StudyConfig, form: str, tier: str, assignments: int, seed: int) -> Examples:
    return _examples(config, [form], tier, assignments, config.test_traces, seed=2 * seed)


def _examples(
    config: StudyConfig, forms: Sequence[str], tier: str, assignments: int, count: int, seed: int
) -> Examples:
    numbers, lines, states = vocabulary_of(config).lines, [], []
    for sample in range(count):
        form = forms[sample % len(forms)]
        recipe = Recipe(
            form, tier, config.variables, assignments, config.values, seed=seed, sample=sample
        )
        trace, state = Case(recipe).trace, [UNSET] * (config.variables + 1)
        for update in (*trace.opening, *trace.updates):
            apply([update], state, trace.modulus)
            lines.append(numbers[form, update])
            states += state
    return Examples(
        torch.tensor(lines).view(count, -1),
        torch.tensor(states, dtype=torch.int16).view(count, -1, config.variables + 1),
    )
