"""What the gateway needs to know of an API. A new dialect is one module and a line in DIALECTS."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from orchestrator.gateway.errors import CallFailed
from orchestrator.gateway.json_body import Json
from orchestrator.gateway.token_bound import PromptSegment
from orchestrator.usage import Usage


@dataclass(frozen=True)
class Prompt:
    """One plain call. `schema`, `prefill` and `stop` are hints that only `api: local` enforces."""

    system: str
    user: str
    schema: Mapping[str, Any] | None = None
    prefill: str | None = None
    stop: Sequence[str] = ()


@dataclass(frozen=True)
class Completion:
    text: str  # starts with an enforced prefill, and ends before an enforced stop string
    truncated: bool  # the output cap or the context ended it


@dataclass(frozen=True)
class ProviderRequest:
    """A request that is fit to forward, once it has an output cap."""

    body: Json
    parts: tuple[PromptSegment, ...]
    output_cap: int | None  # the agent's own, which can only lower the gateway's
    headers: Mapping[str, str] = field(default_factory=dict)
    query: Mapping[str, str] = field(default_factory=dict)

    @property
    def streamed(self) -> bool:
        return bool(self.body.get("stream"))

    @property
    def text_bytes(self) -> int:
        return sum(part.text_bytes for part in self.parts)


class ResponseParser(Protocol):
    """What one reply has said so far."""

    usage: Usage | None  # only ever the final count
    complete: bool  # a whole answer has arrived

    def take_body(self, body: str) -> bool:
        """Read a reply that is not streamed. False if it is no answer."""

    def take_event(self, data: str) -> bool:
        """Read one event of a stream. False if the stream has failed."""


class Dialect(Protocol):
    """One API, as one configured model speaks it."""

    default_base_url: str
    default_key_env: str
    route: str  # below the gateway's /v1

    @property
    def counting_route(self) -> str | None:
        """Where clients ask for the size of a prompt, if the API has such a route."""

    def url(self, base_url: str) -> str: ...

    def headers(self, key: str | None) -> dict[str, str]: ...

    def passed_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        """Those of an agent's headers that the provider needs."""

    def variables(self, gateway_url: str, token: str) -> dict[str, str]:
        """The environment that leads this API's clients to the gateway."""

    def validate(self, body: Json) -> ProviderRequest:
        """Raise BadRequest for whatever could break the bound, or carry memory or data out."""

    def capped(self, request: ProviderRequest, output_cap: int) -> Json: ...

    def adapt(self, sent: Json, error: str) -> bool:
        """Learn from a refusal. True if `capped` now gives a body that is worth sending."""

    def reading(self) -> ResponseParser: ...

    def failure_event(self, failure: CallFailed) -> bytes:
        """The event that ends a stream which has failed."""

    def build_request(self, question: Prompt) -> Json: ...

    def answer(self, question: Prompt, body: str) -> Completion:
        """Extract the answer from a body that `Reading.take_body` accepted."""
