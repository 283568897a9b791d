"""Invokes a Worker on one task until its runbook is finished, or a limit ends the attempt."""

import math
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import anyio

from orchestrator.agents import Agent, run_agent
from orchestrator.agents.base import (
    AgentRequest,
    AgentResult,
    LocalEngineClient,
    ModelAccess,
)
from orchestrator.api.job_postmortem import RECORD, TRANSCRIPT, AttemptRecord
from orchestrator.api.runbooks import RunbookRun
from orchestrator.config.roles import WorkersConfig
from orchestrator.errors import InputError
from orchestrator.gateway import Gateway, Halt, Upstream, open_gateway
from orchestrator.harbor.container import ContainerCheckExecutor, TaskContainer
from orchestrator.harbor.options import HarborOptions
from orchestrator.harbor.session import ContainerSession
from orchestrator.runbook import messages
from orchestrator.runbook.messages import STATEM
from orchestrator.runbook.runner import RunbookRunner
from orchestrator.runbook.state import PinnedRunbook, State, initial_state
from orchestrator.runbook.statem import StatemFiles, StatemRun, respond
from orchestrator.search.contexts.builder import Context
from orchestrator.store import runbooks
from orchestrator.store.call_file import CallFile
from orchestrator.store.database import Database
from orchestrator.store.runbooks import DatabaseRunbookStore
from orchestrator.text import clean
from sandbox import SandboxError

# Where StateM's own runbooks look for their state, their scripts, the task and the deadline.
STATE_DIR = "/tmp/statem-state"
CHECKS_DIR = "/tmp/statem-verification-checks"
DATABASE = "sla.db"
_MOST_IDLE_RESUMES = 2
_WITHOUT_DEADLINE = 7 * 24 * 3600.0
_PROTOCOL = """\
You are working alone on the task below, in a Linux machine that is yours to change. Nobody will \
answer questions. The machine is judged as you leave it.

You follow a runbook: a few phases, with checks that are run for you when you ask to move.

- `statem cur` shows the phase, what it asks and its exits.
- `statem goto PHASE` runs the checks and moves if they pass. Allow it the time that they need. \
Add `--yes` only when the statements that it lists are true.
- `statem save "NOTE"` records progress. If you stop before the runbook is finished, a successor \
gets the machine and your notes, and nothing else.

"""


@dataclass
class TaskAttempt:
    """One attempt at a task, or at one step of it. All that it stores is in `folder`."""

    options: HarborOptions
    role: WorkersConfig
    agent: Agent
    upstream: Upstream
    container: TaskContainer
    ledger: CallFile
    folder: Path  # on the host, and out of the container's reach
    scratch: Path
    record: AttemptRecord
    on_change: Callable[[AttemptRecord], None]
    _halts: list[Halt] = field(default_factory=list)

    async def run(self, pinned: PinnedRunbook, name: str) -> None:
        """Start the runbook as the run `name`, and work until it is finished or a limit is met."""
        with closing(Database(self.folder / DATABASE)) as database:
            owner = runbooks.StandaloneOwner(name, str(self.folder), str(self.folder))
            with database.writing() as connection:
                id = runbooks.create(connection, owner, *initial_state(pinned))
            run = RunbookRun(database, id, owner)
            seconds = pinned.deadline.remaining if pinned.deadline else math.inf
            try:
                with anyio.move_on_after(seconds) as limit:
                    await self._serve(run)
                if limit.cancelled_caught:
                    self.record.ended = "finished" if run.state.status == "finished" else "deadline"
            except (SandboxError, InputError) as error:  # the container is broken, or full
                self.record.ended, self.record.fault = "fault", str(error)
            finally:
                self._store_record(run)

    async def _serve(self, run: RunbookRun) -> None:
        """Open the gateway and answer the container's calls, while the Worker works."""
        spent, name, pinned = self.ledger.total, run.owner.name, run.state.pinned
        variables = {"STATEM_RUN_ID": name, "STATEM_STATE_DIR": STATE_DIR}
        await self.container.write(f"{CHECKS_DIR}/task.txt", self.record.instruction.encode())
        if pinned.deadline:
            variables["STATEM_DEADLINE_FILE"] = file = f"{CHECKS_DIR}/deadline.json"
            await self.container.write(file, pinned.deadline.model_dump_json().encode())
        executor = ContainerCheckExecutor(self.container)
        files = StatemFiles(DatabaseRunbookStore(run.database, run.id), executor, name, STATE_DIR)
        await files.write(run.state)
        runner = RunbookRunner(files, executor, variables=variables)
        statem = StatemRun(runner, name, STATE_DIR, run.dated_history)
        async with (
            open_gateway(
                self.ledger,
                tokens=self.options.tokens,
                usd=self.options.usd,
                spent_tokens=spent.usage.tokens,
                spent_usd=spent.usd or 0,
                on_halt=self._halts.append,
            ) as gateway,
            self.container.serving(partial(_answer_call, statem, gateway.port)),
        ):
            self.record.ended = await self._work(run, runner, gateway)

    async def _work(self, run: RunbookRun, runner: RunbookRunner, gateway: Gateway) -> str:
        """Invoke the Worker, and send it back while that may help. Return why the work ended."""
        entered, idle = await runner.enter(), 0
        standing = messages.entry(entered, STATEM)
        may_stop = partial(
            runner.may_stop, "harbor", retries=self.options.resumes, seconds=math.inf
        )
        while True:
            before = run.state
            work = await self._invoke(gateway, before, standing, dict(runner.variables))
            state, deadline = run.state, before.pinned.deadline
            idle = idle + 1 if self.record.resumes and state.revision == before.revision else 0
            if state.status != "open":
                return state.status
            if self._halts and self._halts[0].kind != "fault":
                return "budget"
            if deadline and deadline.is_handoff_due:
                return "deadline"
            if self._halts or idle >= _MOST_IDLE_RESUMES or await may_stop():
                self.record.fault = self._halts[0].message if self._halts else work.fault
                if self.record.fault:
                    return "fault"
                return "no_progress" if idle >= _MOST_IDLE_RESUMES else "resumes"
            self.record.resumes += 1
            self._store_record(run)
            earlier = "An earlier agent stopped here, and the machine is as it left it."
            standing = f"{earlier} {messages.obligations(run.state, STATEM)}"

    async def _invoke(
        self, gateway: Gateway, state: State, standing: str, variables: dict[str, str]
    ) -> AgentResult:
        """Run the Worker once, from a fresh context."""
        deadline, budget = state.pinned.deadline, self.options.tokens
        seconds = deadline.remaining if deadline else _WITHOUT_DEADLINE
        task = f"# The task\n\n{self.record.instruction.strip()}\n\n"
        context = Context(_PROTOCOL + task, clean(f"# Where the runbook stands\n\n{standing}\n"))
        async with gateway.grant(self.record.resumes, self.upstream) as grant:
            request = AgentRequest(
                self.role.model_copy(update={"timeout": seconds}),
                context,
                variables,
                model=ModelAccess(grant.token, self.upstream.without_key()),
                tokens=budget and budget - gateway.spent_tokens,
            )
            engine = LocalEngineClient(gateway.port, grant=grant)
            session = ContainerSession(request, engine, self.container, self.scratch, deadline)
            session.record("context", context.rest if self.record.resumes else context.text)
            try:
                work = await run_agent(self.agent, session, anyio.CancelScope())
                session.record("fault", work.fault or "")
                return work
            finally:
                self.record.report = session.saved.reply or self.record.report
                with (self.folder / TRANSCRIPT).open("a", encoding="utf-8") as transcript:
                    print(session.transcript, end="\n\n", file=transcript)

    def _store_record(self, run: RunbookRun) -> None:
        record, events = self.record, [event for _, event in run.history()]
        record.phase = run.state.phase
        record.blocked = [(e.phase, o.what, o.output) for e in events for o in e.obstacles]
        (self.folder / RECORD).write_text(record.model_dump_json(indent=2), encoding="utf-8")
        self.on_change(record)


async def _answer_call(statem: StatemRun, port: int, kind: str, request: bytes) -> bytes:
    """Answer a `statem` command or a request for the model, either of which may be malformed."""
    if kind == "statem":
        cwd, *arguments = request.decode(errors="replace").removesuffix("\0").split("\0")
        try:
            text, status = await respond(arguments, partial(statem.answer, cwd=cwd))
        except SandboxError as error:
            text, status = f"statem: {error}", 1
        return f"{status}\n{text}\n".encode()
    reply = bytearray()
    with suppress(anyio.BrokenResourceError):
        async with await anyio.connect_tcp("127.0.0.1", port) as stream:
            await stream.send(request.replace(b"\r\n", b"\r\nConnection: close\r\n", 1) or b"\0")
            async for chunk in stream:
                reply += chunk
    return bytes(reply)
