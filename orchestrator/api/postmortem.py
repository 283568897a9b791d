"""Runs a postmortem on a run's failures, and accepts or rejects what it proposes."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evaluators.settings import Count, Document, InputError, SettingsModel, suggestion
from orchestrator.api.practices import Location, as_yaml, edit_library, parse_practice
from orchestrator.concurrency import block_on
from orchestrator.config.model import ModelConfig
from orchestrator.config.run import ContextConfig, Dollars
from orchestrator.config.sdk_address import require_same_address, with_sdk_address
from orchestrator.engine.stored_settings import stored_run_spec
from orchestrator.gateway import (
    CallFailed,
    Halt,
    Prompt,
    SpendRecorder,
    Upstream,
    open_gateway,
    with_prices,
)
from orchestrator.local_model import serve_local
from orchestrator.runbook.checks import as_list, without_json_tabs
from orchestrator.runbook.spec import BUNDLED, parse_runbook, read_text
from orchestrator.search.contexts.builder import Context, limits_for
from orchestrator.search.contexts.templates import Templates
from orchestrator.search.practices.postmortem import (
    INDEPENDENT_FAILURES,
    Failure,
    Proposal,
    independent,
    postmortem_context,
    read_findings,
)
from orchestrator.store.database import Database
from orchestrator.store.lease import find_run
from orchestrator.store.postmortems import PostmortemStore, latest_failures
from orchestrator.store.practices import ActivePractices, all_proposals, decide, find_proposal
from orchestrator.store.run.history import History

_DEFAULT_PHASE = "verify"
_NO_POSTMORTEM = "no postmortem: "


@dataclass(frozen=True)
class Postmortem:
    """The result of a postmortem."""

    failures: int  # how many the model saw; if there were too few to call it, how many exist
    tokens: int = 0
    proposals: list[Proposal] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)  # why there are no more proposals


@dataclass(frozen=True)
class PostmortemReply:
    """What a postmortem's call gave, and cost."""

    text: str
    tokens: int
    refusals: list[str]


class PostmortemOptions(SettingsModel):
    """A postmortem's model, and its own hard limits. A run's budget is for the search."""

    model: ModelConfig | None
    tokens: Count
    usd: Dollars | None


def parse_options(model: object, tokens: object, usd: object) -> PostmortemOptions:
    given = {"model": model, "tokens": tokens, "usd": usd}
    return Document.from_data(given, "the postmortem").parse(PostmortemOptions)


def postmortem(
    run: str,
    *,
    model: str | dict[str, Any] | None = None,
    tokens: int | str = 100_000,
    usd: float | str | None = None,
    db: Location = None,
) -> Postmortem:
    """Sort a run's recurring failures into gaps. By default the Advisor's model does it."""
    options = parse_options(model, tokens, usd)
    with closing(Database(db)) as database:
        return block_on(lambda: run_postmortem(database, run, options))


def proposals(*, db: Location = None) -> list[Proposal]:
    with closing(Database(db)) as database, database.reading() as connection:
        return all_proposals(connection)


def proposal(number: int, *, db: Location = None) -> Proposal:
    with closing(Database(db)) as database, database.reading() as connection:
        return find_proposal(connection, number)


def accept(number: int, *, name: str | None = None, db: Location = None) -> Proposal:
    """Accept a proposal, and add it to the library if it is a practice.

    It revises an existing practice only if `name` names that practice.
    """
    with edit_library(db) as library:
        found, label = find_proposal(library.connection, number), None
        if found.check and name:
            raise InputError(f"--name is for a practice, and proposal {number} is a check")
        if found.practice and found.status == "open":
            if name is None and found.name in library.versions:
                raise InputError(
                    f"a practice named {found.name!r} exists; give --name, with a new name or, "
                    "to revise it, that one"
                )
            fields = found.as_practice().model_dump() | {"name": name or found.name}
            practice = parse_practice(fields)
            label = f"{practice.name}@{library.add_version(practice).version}"
        return decide(library.connection, number, "accepted", label)


def reject(number: int, *, db: Location = None) -> Proposal:
    with closing(Database(db)) as database, database.writing() as connection:
        return decide(connection, number, "rejected")


def snippet(check: Proposal) -> str:
    """Return a proposed check as YAML to paste into a runbook."""
    node = {"before_transfer": [_runbook_check(check)]}
    return as_yaml({"nodes": {check.phase or _DEFAULT_PHASE: node}})


def runbook_with(
    number: int, base: str | Path = "thin", *, phase: str | None = None, db: Location = None
) -> str:
    """Return the runbook `base`, a file or a bundled name, with a proposed check added."""
    found = proposal(number, db=db)
    if not found.check:
        raise InputError(f"proposal {number} is a practice; try it with practices.proposals")
    text = read_text(Path(base) if Path(base).is_file() else BUNDLED.get(str(base), Path(base)))
    phase, book = phase or found.phase or _DEFAULT_PHASE, parse_runbook(text, str(base))
    if phase not in book.nodes:
        raise InputError(f"--phase: {base} has no {phase!r}; {suggestion(phase, book.nodes)}")
    if not book.exits[phase]:
        raise InputError(f"--phase: {phase} has no exits, so a check there would never run")
    data = Document.from_bytes(without_json_tabs(text).encode(), str(base)).data
    nodes = data["nodes"]
    key = list(book.nodes).index(phase) if isinstance(nodes, list) else phase
    node = nodes[key]
    if not isinstance(node, dict):
        node = {"name" if isinstance(nodes, list) else "prompt": node}
    checks = as_list(node.get("before_transfer") or [])
    nodes[key] = node | {"before_transfer": [*checks, _runbook_check(found)]}
    return as_yaml(data)


async def run_postmortem(database: Database, run: str, options: PostmortemOptions) -> Postmortem:
    """Show a model the run's latest failures, and store the practices and checks it proposes."""
    model = options.model
    with database.reading() as connection:
        history = History(connection, database.content, find_run(connection, run).id)
        run_spec, epoch = stored_run_spec(history), history.last_epoch()
        failures, task = latest_failures(history, run_spec.task.spec.carry), run_spec.task
        known = [rule.practice.text for rule in ActivePractices.of(history).in_force()]
        earlier = [each for each in all_proposals(connection) if each.task == task.spec.name]
        known += [each.practice or f"the check `{each.check}`" for each in earlier]
    if (count := len(independent(failures))) < INDEPENDENT_FAILURES:
        why = f"{INDEPENDENT_FAILURES} independent failures are needed, and the run has {count}"
        return Postmortem(len(failures), refusals=[why])
    if model is None and (model := next(iter(run_spec.config.models), None)):
        require_same_address(model)
    if model is None:
        raise InputError(f"run {run!r} has no model; name one with --model")

    store, number, shown = PostmortemStore(database), 0, list[Failure]()

    async def begin(size: int) -> tuple[Context, int]:
        nonlocal number, shown
        templates, remedies = Templates(run_spec.prompts), list(dict.fromkeys(known))
        context, shown = postmortem_context(templates, task, failures, remedies, size)
        number = await store.begin(history.run_id, task.spec.name, epoch, context, options.tokens)
        return context, number

    try:
        answer = await ask_for_findings(model, options, store, begin, run_spec.config.context)
    except (InputError, ConnectionError) as error:
        if number:
            store.finish(number, "", [], [str(error).removeprefix(_NO_POSTMORTEM)])
        raise
    findings, refusals = read_findings(answer.text, shown)
    proposals = store.finish(number, answer.text, findings, refusals + answer.refusals)
    return Postmortem(len(shown), answer.tokens, proposals, refusals + answer.refusals)


async def ask_for_findings(
    model: ModelConfig,
    options: PostmortemOptions,
    recorder: SpendRecorder,
    begin: Callable[[int], Awaitable[tuple[Context, int]]],
    sizes: ContextConfig,
) -> PostmortemReply:
    """Make a postmortem's one call, within its own limits.

    `begin` takes the most bytes that the context may have. It returns the context, and the number
    under which `recorder` is to store the call.
    """
    model, tokens, usd = with_prices(with_sdk_address(model)), options.tokens, options.usd
    if usd is not None and model.prices is None:
        raise InputError(f"--usd needs the prices of {model.name}, which are unknown; use --tokens")
    halts: list[Halt] = []
    async with AsyncExitStack() as stack:
        if model.api == "local":
            upstream = await stack.enter_async_context(serve_local(model, parallel=1))
        else:
            upstream = Upstream.from_config(model)
        gateway = await stack.enter_async_context(
            open_gateway(recorder, tokens=tokens, usd=usd, spent_tokens=0, on_halt=halts.append)
        )
        # The gateway reserves a token for each byte, and the answer needs room too.
        size = min(limits_for(sizes, upstream.input_tokens).size, tokens * 3 // 4)
        context, number = await begin(size)
        try:
            async with gateway.grant(number, upstream) as grant:
                answer = await grant.ask(Prompt(context.stable, context.rest))
        except CallFailed as failure:
            is_limit = any(halt.kind != "fault" for halt in halts)
            error = InputError if is_limit else ConnectionError
            raise error(f"{_NO_POSTMORTEM}{failure}") from None
    cut = "the reply was cut short by --tokens, --usd or the model's output cap"
    return PostmortemReply(answer.text, gateway.spent_tokens, [cut] * answer.truncated)


def _runbook_check(check: Proposal) -> dict[str, str | None]:
    return {"type": "command", "name": check.name, "run": check.check, "reason": check.cause}
