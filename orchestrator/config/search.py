"""How the search is conducted."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from evaluators.settings import Count, Settings


class SearchConfig(Settings):
    schedule: Literal["barrier", "rolling"] = "barrier"
    lost_gains: bool = True
    merge: bool | None = None  # on, except for best-of-N
    max_merges: Annotated[Count, Field(le=1000)] | None = None  # in an epoch; one per Worker
    evidence: Literal["summary", "record"] = "summary"
    isolation: bool = True
    best_of_n: bool = False
    stall_epochs: Count = 4

    @property
    def is_merging(self) -> bool:
        return not self.best_of_n if self.merge is None else self.merge

    @model_validator(mode="after")
    def _samples_are_independent(self) -> Self:
        if self.best_of_n and (self.merge or not self.isolation):
            raise ValueError("`best_of_n` samples independently: no `merge`, no `isolation: false`")
        if self.max_merges and not self.is_merging:
            raise ValueError("`max_merges` applies only with `merge: true`")
        return self
