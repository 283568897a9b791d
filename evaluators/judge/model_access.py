"""Lets a judge or a candidate call a model, through a gateway that the caller provides."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Protocol

import anyio

from evaluators.concurrency import background_tasks
from evaluators.judge.result import Evaluation
from sandbox.base import SandboxSpec

_TICK = 0.05  # seconds
_MOST_SECONDS_IN_CALLS = 3600.0  # or a candidate could stop the clock for ever


class ModelCalls(Protocol):
    """One evaluation's access to the model."""

    @property
    def port(self) -> int:
        """The gateway's, on loopback."""

    @property
    def seconds(self) -> float:
        """The time for which any of its calls has been under way."""

    def variables(self, gateway_url: str) -> Mapping[str, str]:
        """Return the environment that points the judge's client at the gateway."""

    def candidate_variables(self, gateway_url: str) -> Mapping[str, str]:
        """Return the same for a candidate, whose calls have a token of their own."""


class ModelProvider(Protocol):
    """Gives each evaluation its access, and pays for its calls."""

    async def metered(self, evaluate: Callable[[ModelCalls], Awaitable[Evaluation]]) -> Evaluation:
        """Run an evaluation, and return no verdict that a failing provider may have decided."""


def with_model(spec: SandboxSpec, calls: ModelCalls | None, *, is_judge: bool) -> SandboxSpec:
    """Return the spec of a sandbox that reaches the gateway, if it is given `calls`."""
    if calls is None:
        return spec
    url = f"http://127.0.0.1:{calls.port}"
    variables = calls.variables(url) if is_judge else calls.candidate_variables(url)
    templates = {name: value.replace("$", "$$") for name, value in variables.items()}
    return replace(spec, gateway_port=calls.port, env_templates={**spec.env_templates, **templates})


@asynccontextmanager
async def clock_stopped_in_calls(
    calls: ModelCalls | None, limits: Callable[[], Iterable[anyio.CancelScope]]
) -> AsyncIterator[None]:
    """Put off the deadlines of `limits` by the time that calls take during the block.

    A slow or failing provider is not the candidate's fault.
    """
    if calls is None:
        yield
        return

    async def put_off() -> None:
        start = counted = calls.seconds
        while counted - start < _MOST_SECONDS_IN_CALLS:
            await anyio.sleep(_TICK)
            before, counted = counted, calls.seconds
            for limit in limits():
                limit.deadline += counted - before

    async with background_tasks() as tasks:
        tasks.start_soon(put_off)
        yield
