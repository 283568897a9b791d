"""These models read a runbook file: its phases, and the edges between them."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from evaluators.settings import Document, InputError, decode_text, suggestion
from evaluators.settings.document import MAX_BYTES
from orchestrator.runbook.checks import (
    AdditionRules,
    Gates,
    Hooks,
    RunbookSection,
    Text,
    as_list,
    without_json_tabs,
)

BUNDLED = {name: Path(__file__).with_name(f"{name}.yaml") for name in ("thin", "terminal")}


class PhaseExit(RunbookSection):
    """A way from one phase to another, with the checks that guard it."""

    spellings: ClassVar[dict[str, str]] = {"target": "to", "node2": "to", "name": "to"}
    to: Text
    condition: Gates = Field(default_factory=list)
    hook: Hooks = Field(default_factory=list)
    max_attempts: Annotated[int, Field(ge=1)] | None = None
    repair: bool = False  # the phase's own checks do not guard it


class Edge(PhaseExit):
    """An exit that is listed under the top-level `edges`, and so names its source."""

    spellings: ClassVar[dict[str, str]] = {
        "source": "from",
        "node1": "from",
        "target": "to",
        "node2": "to",
    }
    source: Text = Field(alias="from")


class StopHook(RunbookSection):
    """What an agent is told when it tries to stop in a phase, and where it may stop."""

    name: str = ""
    prompt: str = ""
    stop_states: list[str] = Field(default_factory=list)
    host: str = "any"
    event: Literal["stop"] = "stop"
    template: Literal["statem_autoloop"] = "statem_autoloop"
    scope: Literal["current_entry"] = "current_entry"


def _exit(value: Any) -> Any:
    return value if isinstance(value, dict) else {"to": str(value)}


class Phase(RunbookSection):
    """One phase of a runbook: its prompt, hooks, checks and exits."""

    spellings: ClassVar[dict[str, str]] = {
        "pre_request": "prompt",
        "pre-request": "prompt",
        "next_states": "next",
    }
    name: str = ""
    prompt: str = ""
    in_hook: Hooks = Field(default_factory=list)
    before_transfer: Gates = Field(default_factory=list)
    dynamic_before_transfer: AdditionRules = AdditionRules()
    out_hook: Hooks = Field(default_factory=list)
    next: Annotated[
        list[Annotated[PhaseExit, BeforeValidator(_exit)]], BeforeValidator(as_list)
    ] = Field(default_factory=list)
    state_hooks: Annotated[list[StopHook], BeforeValidator(as_list)] = Field(default_factory=list)
    multi_agent: dict[str, Any] | None = None


def _phase(value: Any) -> Any:
    return {"prompt": value} if value is None or isinstance(value, str) else value


def _variable(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(f"{name!r} cannot name an environment variable")
    return name


class Runbook(RunbookSection):
    """A parsed runbook file."""

    spellings: ClassVar[dict[str, str]] = {"start": "initial"}
    name: str = ""
    initial: str = ""
    variables: list[Annotated[str, AfterValidator(_variable)]] = Field(default_factory=list)
    nodes: dict[Text, Annotated[Phase, BeforeValidator(_phase)]] = Field(min_length=1)
    edges: list[Edge] = Field(default_factory=list)
    _ignored: tuple[str, ...] = ()  # a description of each unknown key

    @field_validator("nodes", mode="before")
    @classmethod
    def _by_name(cls, nodes: Any) -> Any:
        """Turn a list of phases into a mapping by name."""
        if not isinstance(nodes, list):
            return nodes
        named = {}
        for node in nodes:
            name = node.get("name") if isinstance(node, dict) else node
            if not isinstance(name, str | int):
                raise ValueError("each phase in a list needs a name")
            if str(name) in named:
                raise ValueError(f"{name!r} is listed twice")
            named[str(name)] = node | {"name": str(name)} if isinstance(node, dict) else {}
        return named

    @cached_property
    def exits(self) -> dict[str, list[PhaseExit]]:
        """Map each phase to its exits, from both its `next` and the top-level `edges`."""
        found = {name: list(phase.next) for name, phase in self.nodes.items()}
        for edge in self.edges:
            found[edge.source].append(edge)
        return found

    def outline(self) -> dict[str, Any]:
        """Return the phases and edges as plain data, without their prompts and checks."""
        edges = [
            {"from": name, **edge.model_dump(include={"to", "repair", "max_attempts"})}
            for name, exits in self.exits.items()
            for edge in exits
        ]
        return {"name": self.name, "initial": self.initial, "nodes": [*self.nodes], "edges": edges}

    def warnings(self) -> list[str]:
        """Describe what is valid but may not do as meant, such as an unreachable phase."""
        reached, frontier = {self.initial}, [self.initial]
        while frontier:
            new = {edge.to for edge in self.exits[frontier.pop()]} - reached
            reached |= new
            frontier += new
        found = [f"ignored an {problem}" for problem in self._ignored]
        for name, phase in self.nodes.items():
            if name not in reached:
                found.append(f"no edge leads from {self.initial} to {name}")
            if phase.before_transfer and not self.exits[name]:
                found.append(f"{name} has no exits, so its before_transfer never runs")
            if phase.multi_agent is not None:
                found.append(f"{name}: sla runs no teams; a required multi_agent asks a person")
            if any(hook.host != "any" for hook in phase.state_hooks):
                found.append(f"{name}: its state_hooks apply to every host")
        return found


def read_text(path: Path) -> str:
    """Read a file of at most 1 MiB as text, or raise InputError."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of 1 MiB")
    return decode_text(content, str(path))


def parse_runbook(text: str, source: str, lenient: bool = False) -> Runbook:
    """Parse a runbook and check its edges. `source` names it in errors.

    If `lenient`, an unknown key is a warning and not an error.
    """
    document = Document.from_bytes(without_json_tabs(text).encode(), source)
    ignored: list[str] = []
    runbook = document.parse(Runbook, ignored if lenient else None)
    runbook._ignored = tuple(dict.fromkeys(ignored))
    initial = runbook.initial or next(iter(runbook.nodes))

    def require_phase(name: str, *key: str | int) -> None:
        if name not in runbook.nodes:
            raise error(f"{name!r} is not a phase; {suggestion(name, runbook.nodes)}", *key)

    def error(cause: str, *key: str | int) -> InputError:
        known = (document.origins.get(key[:length]) for length in range(len(key), 0, -1))
        return InputError(f"{next((at.place for at in known if at), source)}: {cause}")

    require_phase(initial, "initial")
    pairs: list[tuple[str, str, tuple[str | int, ...]]] = [
        (name, edge.to, ("nodes", name, "next"))
        for name, phase in runbook.nodes.items()
        for edge in phase.next
    ]
    pairs += [(edge.source, edge.to, ("edges", index)) for index, edge in enumerate(runbook.edges)]
    seen = set()
    for start, end, key in pairs:
        require_phase(start, *key, "from")
        require_phase(end, *key, "to")
        if (start, end) in seen:
            raise error(f"a second edge from {start!r} to {end!r}; keep one", *key)
        seen.add((start, end))
    return runbook.model_copy(
        update={"name": runbook.name or Path(source).stem, "initial": initial}
    )
