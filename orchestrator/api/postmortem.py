"""Runs a postmortem on a run's failures, and accepts or rejects what it proposes."""

from contextlib import AsyncExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evaluators.settings import Count, Document, InputError, SettingsModel, suggestion
from orchestrator.api.practices import Location, as_yaml, edit_library, parse_practice
from orchestrator.concurrency import block_on
from orchestrator.config.model import ModelConfig
from orchestrator.config.run import Dollars
from orchestrator.config.sdk_address import require_same_address, with_sdk_address
from orchestrator.engine.stored_settings import stored_run_spec
from orchestrator.gateway import CallFailed, Halt, Prompt, Upstream, open_gateway, with_prices
from orchestrator.local_model import serve_local
from orchestrator.runbook.checks import as_list, without_json_tabs
from orchestrator.runbook.spec import BUNDLED, parse_runbook, read_text
from orchestrator.search.contexts.builder import limits_for
from orchestrator.search.contexts.templates import Templates
from orchestrator.search.practices.postmortem import (
    INDEPENDENT_FAILURES,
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


@dataclass(frozen=True)
class Postmortem:
    """The result of a postmortem."""

    failures: int  # how many the model saw; if there were too few to call it, how many exist
    tokens: int = 0
    proposals: list[Proposal] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)  # why there are no more proposals


class _PostmortemOptions(SettingsModel):
    model: ModelConfig | None
    tokens: Count
    usd: Dollars | None


def postmortem(
    run: str,
    *,
    model: str | dict[str, Any] | None = None,
    tokens: int | str = 100_000,
    usd: float | str | None = None,
    db: Location = None,
) -> Postmortem:
    """Sort a run's recurring failures into gaps. By default the Advisor's model does it."""
    given = {"model": model, "tokens": tokens, "usd": usd}
    options = Document.from_data(given, "the postmortem").parse(_PostmortemOptions)
    with closing(Database(db)) as database:
        return block_on(
            lambda: run_postmortem(database, run, options.model, options.tokens, options.usd)
        )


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


async def run_postmortem(
    database: Database, run: str, model: ModelConfig | None, tokens: int, usd: float | None
) -> Postmortem:
    """Show a model the run's latest failures, and store the practices and checks it proposes.

    `tokens` and `usd` are the postmortem's own hard limits; the run's budget is for the search.
    """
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

    model = with_prices(with_sdk_address(model))
    if usd is not None and model.prices is None:
        raise InputError(f"--usd needs the prices of {model.name}, which are unknown; use --tokens")

    store = PostmortemStore(database)
    halts: list[Halt] = []
    async with AsyncExitStack() as stack:
        if model.api == "local":
            upstream = await stack.enter_async_context(serve_local(model, parallel=1))
        else:
            upstream = Upstream.from_config(model)
        window = upstream.input_tokens
        # The gateway reserves a token for each byte, and the answer needs room too.
        size = min(limits_for(run_spec.config.context, window).size, tokens * 3 // 4)
        context, shown = postmortem_context(
            Templates(run_spec.prompts), task, failures, list(dict.fromkeys(known)), size
        )
        if len(independent(shown)) < INDEPENDENT_FAILURES:
            raise InputError(
                f"too few failures fit in {size:,} bytes; raise --tokens, or name a --model with "
                "a larger context"
            )
        gateway = await stack.enter_async_context(
            open_gateway(store, tokens=tokens, usd=usd, spent_tokens=0, on_halt=halts.append)
        )
        number = await store.begin(history.run_id, task.spec.name, epoch, context, tokens)
        try:
            async with gateway.grant(number, upstream) as grant:
                answer = await grant.ask(Prompt(context.stable, context.rest))
        except CallFailed as failure:
            store.finish(number, "", [], [str(failure)])
            is_limit = any(halt.kind != "fault" for halt in halts)
            raise (InputError if is_limit else ConnectionError)(
                f"no postmortem: {failure}"
            ) from None

    findings, refusals = read_findings(answer.text, shown)
    if answer.truncated:
        refusals.append("the reply was cut short by --tokens, --usd or the model's output cap")
    proposals = store.finish(number, answer.text, findings, refusals)
    return Postmortem(len(shown), gateway.spent_tokens, proposals, refusals)


def _runbook_check(check: Proposal) -> dict[str, str | None]:
    return {"type": "command", "name": check.name, "run": check.check, "reason": check.cause}
