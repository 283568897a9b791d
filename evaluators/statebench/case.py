"""A case is one trace, rewritten for a tier and told in a form, as text."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain
from random import Random
from typing import Any

from evaluators.statebench.forms import FORMS
from evaluators.statebench.trace import Update, distractor, generate, in_tier

State = Mapping[str, str]  # each variable's value, in the words of the form

_CHOICES = 5
_TRIES_FOR_A_POOL = 50
_PIECE = re.compile(r"[A-Za-z]+|\d{1,3}|[^\w\s]+\n?|\n")


def estimated_tokens(text: str) -> int:
    """Count words, runs of punctuation and groups of digits. Tokenizers seldom make fewer."""
    return _PIECE.subn("", text)[1]


def bucket_of(tokens: int) -> int:
    """Return the least power of two that is at least `tokens`."""
    return 1 << (tokens - 1).bit_length()


@dataclass(frozen=True)
class Recipe:
    """The parameters that fully determine a case."""

    form: str
    tier: str
    variables: int
    assignments: int
    values: int = 100
    distractors: str = "none"
    distractor_share: float = 0.0
    seed: int = 0
    sample: int = 0

    @property
    def trace_id(self) -> str:
        """The trace's name, which is the same in every tier and form, and with any distractors."""
        return f"n{self.variables}-e{self.assignments}-s{self.seed}.{self.sample}"

    @property
    def id(self) -> str:
        noise = f"-{self.distractors}{self.distractor_share}" if self.distractor_share else ""
        return f"{self.form}--{self.tier}--{self.trace_id}-m{self.values}{noise}"


class Case:
    """One problem for a model: its prompts and its answer."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.form = FORMS[recipe.form]
        self.names = self.form.registers(recipe.variables)
        self.vocabulary = self.form.vocabulary(recipe.values)
        modulus = len(self.vocabulary)
        source = generate(recipe.variables, recipe.assignments, modulus, recipe.trace_id)
        self.trace = in_tier(source, recipe.tier)

    @cached_property
    def answer(self) -> State:
        return self._in_words(self.trace.final_state())

    @cached_property
    def opening(self) -> State:
        """The initial state, in the order in which it is told."""
        return {self.names[target]: self.vocabulary[v] for _, target, v in self.trace.opening}

    @cached_property
    def prompt(self) -> str:
        return self.prompt_from(self.opening, self._update_texts)

    @cached_property
    def tokens(self) -> int:
        return estimated_tokens(self.prompt)

    def stretches(self, length: int) -> list[Sequence[str]]:
        """Cut the history into stretches of `length` updates."""
        texts = self._update_texts
        return [texts[start : start + length] for start in range(0, len(texts), length)]

    def prompt_from(self, state: State, stretch: Iterable[str]) -> str:
        """Return a prompt that asks for the state after `stretch`, starting from `state`."""
        blanks = ", ".join(f'"{name}": ...' for name in self.names)
        return f"{self._problem_text(state, stretch)} Answer as JSON: {{{blanks}}}"

    def choice_prompt(self) -> str:
        """Return the prompt as a multiple-choice question."""
        options = (f"{n}. {self.written(choice)}" for n, choice in enumerate(self.choices, 1))
        story = self._problem_text(self.opening, self._update_texts)
        return "\n".join([story, *options, "Answer with the number of the right option."])

    def written(self, state: State) -> str:
        """Write a state as the JSON that the prompt asks for."""
        return json.dumps(self._typed(state))

    @cached_property
    def choices(self) -> list[State]:
        """The answer and four relabellings of it, shuffled.

        The relabellings keep its equal values equal and the spare right. There are fewer if the
        vocabulary is too small for four.
        """
        random = Random(f"choices {self.recipe.trace_id}")
        right = self.trace.final_state()
        movable = sorted(set(right) - {right[-1]})
        told = {u.operand for u in chain(self.trace.opening, self.trace.updates) if u.kind == "set"}
        found = [right]
        # A value from elsewhere could be ruled out without following the updates, so it comes last.
        for pool in (movable, told.union(movable), range(self.trace.modulus)):
            labels = sorted(set(pool) - {right[-1]})
            for _ in range(_TRIES_FOR_A_POOL):
                relabelled = dict(zip(movable, random.sample(labels, len(movable)), strict=True))
                wrong = [relabelled.get(value, value) for value in right]
                if wrong not in found and len(found) < _CHOICES:
                    found.append(wrong)
        random.shuffle(found)
        return [self._in_words(state) for state in found]

    def record(self) -> dict[str, Any]:
        """Return the case as one line of an export."""
        return {
            "id": self.recipe.id,
            "trace_id": self.recipe.trace_id,
            **asdict(self.recipe),
            "dependency_depth": self.trace.dependency_depth(),
            "estimated_tokens": self.tokens,
            "token_bucket": bucket_of(self.tokens),
            "prompt": self.prompt,
            "completion": self.written(self.answer),
            "answer": self._typed(self.answer),
            "choices": [self.written(choice) for choice in self.choices],
            "correct_choice_index": self.choices.index(self.answer),
        }

    @cached_property
    def _update_texts(self) -> list[str]:
        """Each update's line, after any distractors that precede it."""
        lines = {update: self.line(update) for update in set(self.trace.updates)}
        texts = [[lines[update]] for update in self.trace.updates]
        level, share = self.recipe.distractors, self.recipe.distractor_share
        random = Random(f"distractors {self.recipe.trace_id}")
        real_lines = len(self.names) + len(texts)
        for _ in range(round(real_lines * share / (1 - share))):
            line = distractor(level, self.form, self.names, self.vocabulary, random)
            random.choice(texts).insert(0, line)
        return ["\n".join(text) for text in texts]

    def line(self, update: Update) -> str:
        """Return an update in the words of the form."""
        kind, target, operand = update
        name = self.names[target]
        if kind == "set":
            return self.form.set.format(a=name, v=self.vocabulary[operand])
        if kind == "copy":
            return self.form.copy.format(a=name, b=self.names[operand])
        amount = f"{operand} step{'s' * (operand != 1)}" if self.form.words else operand
        return self.form.add.format(a=name, k=amount, m=self.trace.modulus)

    def _problem_text(self, state: State, stretch: Iterable[str]) -> str:
        rules = self.form.rules.format(cycle=", ".join(self.vocabulary))
        opening = (self.form.set.format(a=name, v=value) for name, value in state.items())
        return "\n".join([rules, "", *opening, *stretch, "", self.form.question])

    def _in_words(self, state: Sequence[int]) -> State:
        return {name: self.vocabulary[v] for name, v in zip(self.names, state, strict=True)}

    def _typed(self, state: State) -> dict[str, str | int]:
        return {name: value if self.form.words else int(value) for name, value in state.items()}
