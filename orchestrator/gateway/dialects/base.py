"""This module defines `Dialect`, the interface to a model API such as Anthropic's Messages.

To add a dialect:

1. Write one module in this folder, with a class that has every member of `Dialect`.
   `openai_responses.py` is a good one to start from, and `validation.py` has the shared checks.
2. Add one line to `DIALECTS` in `orchestrator/config/model.py`. Its key becomes a value of the
   setting `model.api`.
"""

import pkgutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import httpx2

from orchestrator.config.model import DIALECTS, ModelConfig
from orchestrator.gateway.errors import CallFailed
from orchestrator.gateway.json_body import Json, event
from orchestrator.gateway.token_bound import PromptSegment
from orchestrator.usage import Usage

if TYPE_CHECKING:
    from pydantic_ai.models import Model

STUB_NAME = "rehearsal"  # the id and the model's name in a stub reply
STUB_CALL_ID = "call_rehearsal"


class Dialect(Protocol):
    """One API, as one configured model speaks it."""

    default_base_url: str
    default_key_env: str
    route: str  # below the gateway's /v1
    agent_streams: bool  # whether the built-in Worker asks for streamed replies
    stream_fields: Mapping[str, Any]  # which ask the provider for a stream, with its usage
    takes_cache_key: bool  # whether `prompt_cache_key` may be added to any request
    keep_alive: bytes  # what a stream may carry at any point, and clients ignore

    def __init__(self, model: ModelConfig) -> None: ...

    # Forwarding an agent's call

    @property
    def counting_route(self) -> str | None:
        """The route at which clients ask for the size of a prompt, if the API has one."""

    def url(self, base_url: str) -> str:
        """Return the provider's URL for a model call."""

    def headers(self, key: str | None) -> dict[str, str]:
        """Return the headers that the gateway adds to every call, including the key."""

    def passed_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        """Return those of an agent's headers that the provider needs."""

    def variables(self, gateway_url: str, token: str) -> dict[str, str]:
        """Return the environment variables that point this API's clients at the gateway."""

    def validate(self, body: Json) -> "ProviderRequest":
        """Check an agent's request, and return what may be forwarded.

        It raises BadRequest for anything that could cost more than its reservation, keep state at
        the provider, or carry data out.
        """

    def capped(self, request: "ProviderRequest", output_cap: int) -> Json:
        """Return the body to send, with its output limited to `output_cap` tokens."""

    def adapt(self, sent: Json, error: str) -> bool:
        """Learn from an HTTP 400, and return whether `capped` now gives a body worth sending."""

    def response_parser(self) -> "ResponseParser":
        """Return a new parser for one reply."""

    def assemble(self, events: Iterable[Json]) -> Json:
        """Return the whole reply that the events of a complete stream make up."""

    def failure_event(self, failure: CallFailed) -> bytes:
        """Return the server-sent event that ends a failed stream."""

    # Plain calls without tools, which `Grant.ask` makes

    def build_request(self, prompt: "Prompt") -> Json:
        """Return the request body that asks `prompt`."""

    def parse_completion(self, prompt: "Prompt", body: str) -> "Completion":
        """Extract the answer from a body that `ResponseParser.take_body` accepted."""

    # The built-in Worker and the dry run

    def agent_model(self, client_options: "AgentClientOptions") -> "Model[Any]":
        """Return the pydantic-ai model through which the built-in Worker calls the gateway.

        Import pydantic-ai and the vendor's SDK inside this method, since they take seconds to load.
        """

    @staticmethod
    def stub_reply(text: str, call: tuple[str, Json] | None, prompt_tokens: int) -> "StubReply":
        """Return a made-up reply for the dry run: the tool call if one is given, else `text`.

        `call` is a tool's name and its arguments.
        """


class ResponseParser(Protocol):
    """Reads one reply, and keeps what is known so far of its usage and completeness."""

    usage: Usage | None  # only ever the final count
    usage_so_far: Usage | None  # what an unfinished stream has counted
    begun: bool  # some of the answer has arrived, and not only events that open a stream
    complete: bool  # a whole answer has arrived
    ending: "Ending"

    def take_body(self, body: str) -> bool:
        """Read a reply that is not streamed, and return whether it holds an answer."""

    def take_event(self, data: str) -> bool:
        """Read one event of a stream, and return False if the stream has failed."""


@dataclass
class Ending:
    """What a parser has learnt of how a reply ended."""

    is_cut: bool = False  # by the output cap
    has_content: bool = False  # it holds text or a tool call, and not only reasoning
    refusal: str | None = None  # the category and explanation of a refusal, which may be empty
    long_cache_writes: int | None = None  # the tokens cached for an hour, if they are reported


def dialect_class(api: str) -> type[Dialect]:
    """Import and return the class that speaks a value of `model.api`."""
    found: type[Dialect] = pkgutil.resolve_name(DIALECTS[api])
    return found


@dataclass(frozen=True)
class ProviderRequest:
    """A validated request, which is ready to forward once it has an output cap."""

    body: Json
    segments: tuple[PromptSegment, ...]
    output_cap: int | None  # the agent's own, which can only lower the gateway's
    headers: Mapping[str, str] = field(default_factory=dict)
    query: Mapping[str, str] = field(default_factory=dict)
    long_cache: bool = False  # its prompt is to be cached for an hour
    may_stream: bool = True  # from the provider, although its caller wants a whole reply

    @property
    def has_tools(self) -> bool:
        return bool(self.body.get("tools"))

    @property
    def streamed(self) -> bool:
        return bool(self.body.get("stream"))

    @property
    def text_bytes(self) -> int:
        return sum(segment.text_bytes for segment in self.segments)


@dataclass(frozen=True)
class Prompt:
    """The input of one plain model call.

    `schema`, `prefill` and `stop` are hints that only `api: local` enforces.
    """

    system: str
    user: str
    schema: Mapping[str, Any] | None = None
    prefill: str | None = None
    stop: Sequence[str] = ()


@dataclass(frozen=True)
class Completion:
    """The model's answer to a `Prompt`."""

    text: str  # starts with an enforced prefill, and ends before an enforced stop string
    truncated: bool  # the output cap or the context ended it


@dataclass(frozen=True)
class AgentClientOptions:
    """What a dialect needs to build the built-in Worker's model."""

    gateway_url: str  # http://HOST:PORT, where the calls go
    token: str  # the grant's, in place of a key
    http_client: httpx2.AsyncClient
    provider_url: str  # only to recognise the provider; it is never called directly
    max_output_tokens: int
    stable_prompt: str  # the start of the prompt, which trials share and a provider can cache


@dataclass(frozen=True)
class StubReply:
    """The HTTP body with which the dry run's stub provider answers one call."""

    content_type: str
    body: bytes

    @classmethod
    def stream(cls, *events: Json) -> "StubReply":
        return cls("text/event-stream", b"".join(map(event, events)))
