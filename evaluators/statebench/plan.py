"""A plan says which cases a sweep holds."""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import product
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter

from evaluators.settings import Count, SettingsModel, suggestion
from evaluators.statebench.case import Case, Recipe, bucket_of
from evaluators.statebench.forms import FORM_ALIASES, FORMS, MAX_VARIABLES
from evaluators.statebench.trace import DISTRACTORS, TIER_ALIASES, TIERS

MAX_ASSIGNMENTS = 64_000
_OPEN_BUCKETS = {
    "under_2k": [2**power for power in range(12)],
    "2m_plus": [2**power for power in range(21, 28)],
}

T = TypeVar("T")
# One item or a list of them, each kept once.
Several = Annotated[
    tuple[T, ...],
    Field(min_length=1),
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
    AfterValidator(lambda items: tuple(dict.fromkeys(items))),
]


def one_of(known: Collection[str], aliases: Mapping[str, str]) -> Callable[[str], str]:
    """Return a validator that accepts a known name or an alias, and gives the known name."""

    def canonical(given: str) -> str:
        name = "-".join(given.lower().replace("_", " ").split())
        if name not in known and name not in aliases:
            raise ValueError(f"{given!r} is not known; {suggestion(name, known)}")
        return aliases.get(name, name)

    return canonical


FormName = Annotated[str, AfterValidator(one_of(FORMS, FORM_ALIASES))]
TierName = Annotated[str, AfterValidator(one_of(TIERS, TIER_ALIASES))]
Level = Annotated[str, AfterValidator(one_of(DISTRACTORS, {}))]
Assignments = Annotated[Count, Field(ge=3, le=MAX_ASSIGNMENTS)]


def doubling(first: int, last: int) -> list[int]:
    return [*(first << times for times in range((last // first).bit_length())), last]


def _expand_range(given: Any) -> Any:
    """Expand a range by doubling: `8..100` is 8, 16, 32, 64 and 100."""
    if not (isinstance(given, str) and ".." in given):
        return given
    try:
        first, last = map(TypeAdapter(Assignments).validate_python, given.split(".."))
    except ValueError:
        raise ValueError(f"expected FIRST..LAST, within 3..{MAX_ASSIGNMENTS}") from None
    if first > last:
        raise ValueError(f"put the smaller number first: {last}..{first}")
    return doubling(first, last)


def _expand_bucket_names(given: Any) -> Any:
    """Replace Ai2's names for buckets, such as `tokens_64k` or `test__tokens_64k`, by sizes."""
    sizes = []
    for bucket in given if isinstance(given, list | tuple) else [given]:
        size = bucket.rpartition("tokens_")[2] if isinstance(bucket, str) else bucket
        sizes += _OPEN_BUCKETS.get(str(size), [size])
    return sizes


Lengths = Annotated[Several[Assignments], BeforeValidator(_expand_range)]
Buckets = Annotated[
    Several[Annotated[Count, AfterValidator(bucket_of)]], BeforeValidator(_expand_bucket_names)
]


class Plan(SettingsModel):
    """A set of cases: every combination of the lists, `samples` times."""

    forms: Several[FormName] = ("integer-code",)
    tiers: Several[TierName] = TIERS
    variables: Several[Annotated[Count, Field(ge=2, le=MAX_VARIABLES)]] = (5,)
    assignments: Lengths = (8, 16, 32, 64)
    values: Annotated[Count, Field(ge=2, le=1000)] = 100
    distractors: Several[Level] = ("none",)
    distractor_shares: Several[Annotated[float, Field(ge=0, le=0.9)]] = (0.5,)
    token_buckets: Buckets | None = None
    samples: Annotated[Count, Field(le=1_000_000)] = 10
    seed: int = Field(default=0, ge=0, lt=2**63)

    def recipes(self) -> Iterator[Recipe]:
        """Yield recipes by sample, so that a sweep that stops early covers every combination."""
        noises = dict.fromkeys(
            (level, share) if share and level != "none" else ("none", 0.0)
            for level, share in product(self.distractors, self.distractor_shares)
        )
        lists = (sorted(self.assignments), self.variables, self.forms, noises, self.tiers)
        for sample in range(self.samples):
            for length, size, form, (level, share), tier in product(*lists):
                recipe = Recipe(
                    form, tier, size, length, self.values, level, share, self.seed, sample
                )
                if not self.token_buckets or bucket_of(Case(recipe).tokens) in self.token_buckets:
                    yield recipe
