"""These models read a runbook's types of check, and those that an agent adds to a phase.

Their keys are spelt as in StateM's files.
"""

import re
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from evaluators.settings import Document, Duration, SettingsModel, suggestion
from evaluators.settings.yaml_loader import load_yaml
from orchestrator.runbook.deadline import DeadlineMode

DEFAULT_TIMEOUT = 600.0
CheckType = Literal[
    "message", "manual", "checklist", "command", "predicate", "llm_review", "deadline"
]
_USUALLY_ADDED = [kind for kind in get_args(CheckType) if kind != "deadline"]
_RUN = {"cmd": "run", "command": "run"}
_CONFIRMATIONS = {
    **dict.fromkeys(("required", "true", "yes", "confirm"), "required"),
    **dict.fromkeys(("human", "manual"), "person"),
    **dict.fromkeys(("no", "false", "off", "advisory", "message"), "none"),
}


class RunbookSection(SettingsModel):
    """A section of a runbook. An unknown key is refused, since it may be a misspelt gate.

    If the validation's context is a list, unknown keys are described in it and ignored.
    """

    spellings: ClassVar[dict[str, str]] = {}
    description: str = ""  # for those who read the file

    @model_validator(mode="before")
    @classmethod
    def _respell(cls, data: Any, info: ValidationInfo) -> Any:
        """Replace each alternative spelling of a key with the standard one, and drop nulls."""
        if not isinstance(data, dict):
            return data
        known = [field.alias or name for name, field in cls.model_fields.items()]
        respelt = {}
        for written, value in data.items():
            key = cls.spellings.get(written, written)
            if key not in known:
                problem = f"unknown key {written!r}; {suggestion(written, known)}"
                if info.context is None:
                    raise ValueError(problem)
                info.context.append(problem)
                continue
            if key in respelt:
                raise ValueError(f"{written!r} repeats {key!r} in another spelling; keep one")
            if value is not None or key == "equals":
                respelt[key] = value
        return respelt


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


def _confirmation(value: object) -> str:
    word = str(value).strip().lower()
    return _CONFIRMATIONS.get(word, word)


Text = Annotated[str, Field(min_length=1)]
Pattern = Annotated[str, AfterValidator(_compiles)]
Confirmation = Annotated[
    Literal["required", "person", "agent", "none"], BeforeValidator(_confirmation)
]


class _Check(RunbookSection):
    name: str = ""
    reason: str = ""
    blocking: bool = True
    on_failure: Literal["block", "continue"] | None = None

    @property
    def blocks(self) -> bool:
        return self.on_failure == "block" if self.on_failure else self.blocking


class MessageCheck(_Check):
    """A text to show, which cannot fail."""

    spellings: ClassVar[dict[str, str]] = {"prompt": "text"}
    type: Literal["message"]
    text: str = ""


class ManualCheck(_Check):
    """A statement that a person or the agent confirms."""

    spellings: ClassVar[dict[str, str]] = {"text": "prompt", "confirm": "confirmation"}
    type: Literal["manual"]
    prompt: str = ""
    confirmation: Confirmation = "required"
    bare: bool = False  # it was written as a string alone


class ChecklistCheck(_Check):
    """A list of statements that a person or the agent confirms together."""

    spellings: ClassVar[dict[str, str]] = {"checks": "items", "confirm": "confirmation"}
    type: Literal["checklist"]
    items: Annotated[list[Text], Field(min_length=1)]
    confirmation: Confirmation = "required"


class CommandCheck(_Check):
    """A shell command that must exit with 0."""

    spellings: ClassVar[dict[str, str]] = _RUN
    type: Literal["command"]
    run: Text
    timeout: Duration = DEFAULT_TIMEOUT
    cwd: str = ""


class PredicateCheck(_Check):
    """Conditions on whether a file exists and what it holds."""

    type: Literal["predicate"]
    path: Text
    cwd: str = ""
    exists: bool = True
    non_empty: bool = False
    contains: str | None = None
    not_contains: str | None = None
    matches: Pattern | None = None
    json_path: str | None = None
    equals: Any = None
    one_of: list[Any] | None = None

    @property
    def conditions(self) -> dict[str, Any]:
        """Return the conditions that were given on the file's content."""
        names = {"non_empty", "contains", "not_contains", "matches", "json_path", "one_of"}
        given = self.model_dump(include=names, exclude_defaults=True)
        return given | ({"equals": self.equals} if "equals" in self.model_fields_set else {})

    @model_validator(mode="after")
    def _can_hold(self) -> Self:
        if self.json_path is None and {"equals", "one_of"} & self.conditions.keys():
            raise ValueError("equals and one_of need a json_path")
        if not self.exists and self.conditions:
            raise ValueError("exists is false, so no condition on the content can hold")
        return self


class ReviewCheck(_Check):
    """A review by a command that calls a model, or by a person if there is no such command."""

    spellings: ClassVar[dict[str, str]] = _RUN | {"text": "prompt"}
    type: Literal["llm_review"]
    run: str = ""
    prompt: str = "Review the work of this phase."
    stdin: bool = True
    timeout: Duration = DEFAULT_TIMEOUT
    cwd: str = ""
    accept_contains: str | None = None
    reject_contains: str | None = None
    accept_regex: Pattern | None = None
    reject_regex: Pattern | None = None


def as_list(value: Any) -> Any:
    """Wrap a single value in a list. An empty string gives an empty list."""
    return value if isinstance(value, list) else [] if value == "" else [value]


class DeadlineCheck(_Check):
    """Conditions on the time that is left. A run without a deadline is always `normal`."""

    type: Literal["deadline"]
    mode: Annotated[list[DeadlineMode], BeforeValidator(as_list)] = Field(default_factory=list)
    min_remaining: Duration | None = None

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not self.mode and self.min_remaining is None:
            raise ValueError("a deadline check needs a mode or min_remaining")
        return self


Check = (
    MessageCheck | ManualCheck | ChecklistCheck | CommandCheck | PredicateCheck | ReviewCheck
) | DeadlineCheck


def _with_type(fallback: CheckType, item: Any) -> Any:
    """Fill in a check's `type` from its keys. A bare string becomes a manual check."""
    if isinstance(item, str):
        return {"type": "manual", "prompt": item, "bare": True}
    if not isinstance(item, dict):
        raise ValueError("expected a sentence, or a check's `key: value` lines")
    type_by_key = dict.fromkeys(("run", *_RUN), "command")
    type_by_key |= {"path": "predicate", "items": "checklist", "checks": "checklist"}
    kind = item.get("type") or next(
        (type_by_key[key] for key in type_by_key if key in item), fallback
    )
    if kind not in get_args(CheckType):
        raise ValueError(f"type cannot be {kind!r}; {suggestion(str(kind), get_args(CheckType))}")
    return item | {"type": kind}


_Tagged = Annotated[Check, Field(discriminator="type")]
Gates = Annotated[
    list[Annotated[_Tagged, BeforeValidator(partial(_with_type, "manual"))]],
    BeforeValidator(as_list),
]
Hooks = Annotated[
    list[Annotated[_Tagged, BeforeValidator(partial(_with_type, "message"))]],
    BeforeValidator(as_list),
]


class Addition(RunbookSection):
    """A document of checks that an agent adds to the current phase."""

    producer: dict[str, Any] = Field(default_factory=dict)
    basis: dict[str, Any] = Field(default_factory=dict)
    checks: Gates


class AdditionRules(RunbookSection):
    """A phase's rules for the checks that an agent adds (`dynamic_before_transfer`)."""

    required: bool = False
    min_items: Annotated[int, Field(ge=0)] = 0
    require_reason: bool = False
    require_basis: bool = False
    allow_types: list[CheckType] = Field(default=_USUALLY_ADDED, min_length=1)
    stale_policy: Literal["none", "require_confirmation"] = "none"
    # StateM has one value for each of these.
    path: Literal["current_entry"] = "current_entry"
    merge: Literal["all"] = "all"
    refresh: Literal["on_attempt"] = "on_attempt"

    @property
    def minimum(self) -> int:
        return max(self.min_items, int(self.required))

    def shortfall(self, checks: list[Check]) -> int:
        """Return how many more checks must be added. One that cannot block does not count."""
        counted = sum(check.blocks and not isinstance(check, MessageCheck) for check in checks)
        return max(0, self.minimum - counted)

    def read(self, text: str, source: str) -> list[Check]:
        """Parse an agent's added checks, and raise InputError if they break these rules."""
        document = document_of(text, source)
        addition = document.parse(Addition)
        summary = addition.basis.get("implementation_summary") or ""
        if self.require_basis and not str(summary).strip():
            raise document.error("basis", "this phase asks for basis.implementation_summary")
        for number, check in enumerate(addition.checks, start=1):
            if check.type not in self.allow_types:
                allowed = ", ".join(self.allow_types)
                cause = f"number {number} is a {check.type}; this phase allows {allowed}"
                raise document.error("checks", cause)
            if self.require_reason and not check.reason.strip():
                raise document.error("checks", f"number {number} needs a reason")
        return addition.checks


def document_of(text: str, source: str) -> Document:
    """Parse a document of added checks, taking a bare list as the list of checks."""
    data, origins = load_yaml(without_json_tabs(text), lambda line: f"{source}:{line}")
    if isinstance(data, dict):
        return Document(data, source, origins)
    return Document({"checks": data}, source, {("checks", *k): v for k, v in origins.items()})


def without_json_tabs(text: str) -> str:
    """Replace the tabs in JSON with spaces, so that it can be read as YAML.

    JSON may be indented with tabs, and has none in its strings. Other text is left as it is.
    """
    return text.replace("\t", " ") if text.lstrip().startswith(("{", "[")) else text
