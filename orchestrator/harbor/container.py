"""Runs commands in a task's container, and answers the calls that are made from it.

It needs only Harbor's `exec` and uploads, and no network. `container.sh` is the other side.
"""

import errno
import math
import os
import secrets
import shlex
import tempfile
from base64 import b64decode, b64encode
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

import anyio

from orchestrator.agents.runbook_command import RUN_CHECK
from orchestrator.concurrency import background_tasks
from orchestrator.gateway.server import MAX_REQUEST_BYTES
from orchestrator.runbook.executor import CommandResult
from orchestrator.text import clean, clip, size_of
from sandbox import SandboxError
from sandbox.base import MIB, ExitStatus, RunResult

ROOT = "/opt/sla-agent"
SCRATCH = f"{ROOT}/scratch"  # stands for the scratch folder on the host
_SCRIPT = f"{ROOT}/container.sh"
_MARK = "sla-answer"
_LONGEST_COMMAND = 60_000  # a longer one is uploaded, since it would be a single argument
_OUTPUT_BYTES = 17 * MIB  # more than a predicate reads
_CALLS_AT_ONCE = 32
_CLEANUP_SECONDS = 10
_QUICK_CALL_SECONDS = 3  # a call that ends sooner is not worth watching
_RETRIES = 3
_KILLED = (124, 137)  # by `timeout`
_READ = f"""case $1 in "~" | "~/"*) set -- "$HOME${{1#"~"}}" "$2" ;; esac
[ -e "$1" ] || exit {errno.ENOENT}
[ ! -d "$1" ] || exit {errno.EISDIR}
[ ! -f "$1" ] || head -c "$2" <"$1" || exit {errno.EACCES}
"""

T = TypeVar("T")
CallHandler = Callable[[str, bytes], Awaitable[bytes]]  # takes a call's kind and its content


class HarborEnvironment(Protocol):
    """What is used of Harbor's `BaseEnvironment`."""

    async def exec(self, command: str, *, user: str | None = None) -> Any: ...

    async def upload_file(self, source_path: Path, target_path: str) -> None: ...

    async def upload_dir(self, source_dir: Path, target_dir: str) -> None: ...


@dataclass
class TaskContainer:
    """A task's container. What a command leaves running stays, since a verifier may need it."""

    environment: HarborEnvironment

    async def install(self) -> None:
        """Put the scripts and the `statem` command in place."""
        statem = f'#!/bin/sh\nexec {_SCRIPT} statem "$@"\n'.encode()
        files = {"/usr/local/bin/statem": statem}
        for name in ("container.sh", "relay.pl"):
            files[f"{ROOT}/{name}"] = Path(__file__).with_name(name).read_bytes()
        steps = [f"mkdir -p /usr/local/bin {ROOT}/jobs {ROOT}/mail", f"chmod -R 777 {ROOT}"]
        steps += [f"{_put(path, data)} && chmod 755 {path}" for path, data in files.items()]
        await self._ask(" && ".join([*steps, f"echo {_MARK},"]), user="root")

    async def upload(self, folder: Path, target: str) -> None:
        """Copy a folder of the host, and let any user use it."""
        place = shlex.quote(target)
        await self._ask(f"mkdir -p {place} && echo {_MARK},", user="root")
        await self.environment.upload_dir(folder, target)
        await self._ask(f"chmod -R a+rwX {place} && echo {_MARK},", user="root")

    async def write(self, path: str, content: bytes) -> None:
        """Replace a file in one step."""
        part, folder = shlex.quote(f"{path}.part"), shlex.quote(os.path.dirname(path))
        steps = [f"mkdir -p {folder}", _put(part, content), f"mv {part} {shlex.quote(path)}"]
        await self._ask(" && ".join([*steps, f"echo {_MARK},"]))

    async def variables(self) -> dict[str, str]:
        """Return the environment that a command gets there."""
        listed = (await self.run(["env", "-0"])).stdout.decode(errors="replace").split("\0")
        return {name: value for name, _, value in (each.partition("=") for each in listed if each)}

    async def run(
        self,
        argv: Sequence[str],
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> RunResult:
        """Run a command to its end, as `Sandbox.run` does. If this is cancelled, it is stopped."""
        job, limit = secrets.token_hex(8), timeout if timeout and math.isfinite(timeout) else 0
        command = f"{_launch(job, argv, stdin, env, limit)}; {_SCRIPT} result {job} {_OUTPUT_BYTES}"
        try:
            status, seconds, size, out, err = await self._ask(command)
        except anyio.get_cancelled_exc_class():
            await self.stop(job)
            raise
        if not (status + seconds + size).isdecimal() or not status:
            raise SandboxError(f"the container lost a command's files under {ROOT}")
        is_late = int(status) in _KILLED and 0 < limit <= int(seconds) + 1
        streams, cut = (b64decode(out), b64decode(err)), int(size) > _OUTPUT_BYTES
        return RunResult(int(status), *streams, int(seconds), "time" if is_late else None, cut)

    @asynccontextmanager
    async def process(
        self, argv: Sequence[str], env: Mapping[str, str] | None = None
    ) -> AsyncIterator["ContainerProcess"]:
        """Yield a process that starts once its input is closed, and ends with the block."""
        process = ContainerProcess(self, argv, env)
        try:
            yield process
        finally:
            if process.status is None:
                await self.stop(process.job)

    async def stop(self, job: str) -> None:
        with anyio.move_on_after(_CLEANUP_SECONDS, shield=True):
            await self.environment.exec(f"{_SCRIPT} stop {job}")

    @asynccontextmanager
    async def serving(self, handler: CallHandler) -> AsyncIterator[None]:
        """Answer the container's calls, several at once, for as long as the block lasts."""
        slots = anyio.Semaphore(_CALLS_AT_ONCE)

        async def reply(name: str, request: bytes) -> None:
            kind = name.partition("-")[0]
            async with background_tasks() as watching:
                if kind == "statem":  # a check that hangs would bar every later move
                    watching.start_soon(self._cancel_when_gone, name, watching.cancel_scope)
                answer = await handler(kind, request)
                await _retried(partial(self.write, f"{ROOT}/mail/{name}.reply", answer))
            slots.release()

        async def listen() -> None:
            while True:
                waiting = partial(self._ask, f"{_SCRIPT} next {MAX_REQUEST_BYTES + MIB}")
                name, *request = await _retried(waiting)
                if request:
                    await slots.acquire()
                    sender = clean(b64decode(name).decode(errors="replace"))
                    tasks.start_soon(reply, sender, b64decode(request[0]))

        await self.write(f"{ROOT}/open", b"")
        try:
            async with background_tasks() as tasks:
                tasks.start_soon(listen)
                yield
        finally:
            with anyio.move_on_after(_CLEANUP_SECONDS, shield=True):
                await self.environment.exec(f"rm -rf {ROOT}/open {ROOT}/mail/*")

    @asynccontextmanager
    async def relay(self) -> AsyncIterator[str]:
        """Yield an address in the container whose HTTP requests become calls of kind `model`."""
        async with self.process(["perl", f"{ROOT}/relay.pl", _SCRIPT]) as relay:
            await relay.close_input()
            if not (port := (await relay.receive()).strip()).isdigit():
                said = relay.stderr.decode(errors="replace").strip()
                raise SandboxError(f"Codex and Claude Code need Perl in the task's image: {said}")
            yield f"http://127.0.0.1:{port.decode()}"

    async def _cancel_when_gone(self, call: str, scope: anyio.CancelScope) -> None:
        """Cancel `scope` once the process that made a call has ended, as at a shell's timeout."""
        await anyio.sleep(_QUICK_CALL_SECONDS)
        waiting = partial(self._ask, f"{_SCRIPT} caller {shlex.quote(call)}")
        while await _retried(waiting) != ["gone"]:
            pass
        scope.cancel()

    async def _ask(self, command: str, user: str | None = None) -> list[str]:
        """Run shell commands, and return the fields of the marked line that they print."""
        if size_of(command) > _LONGEST_COMMAND:
            script = f"{ROOT}/jobs/{secrets.token_hex(8)}.sh"
            with tempfile.NamedTemporaryFile() as file:
                Path(file.name).write_bytes(command.encode())
                os.chmod(file.name, 0o644)
                await self.environment.upload_file(Path(file.name), script)
            command = f"bash {script}; rm -f {script}"
        done = await self.environment.exec(command, user=user)
        for line in (done.stdout or "").splitlines():
            if line.startswith(f"{_MARK},"):
                return list(line.strip().split(",")[1:])
        said = clip(f"{done.stdout or ''}{done.stderr or ''}".strip(), 600)
        raise SandboxError(f"the task's container does not answer: {said}")


@dataclass
class ContainerProcess:
    """A `Process` in a task's container. It gets all its input at once."""

    container: TaskContainer
    argv: Sequence[str]
    env: Mapping[str, str] | None
    job: str = field(default_factory=lambda: secrets.token_hex(8))
    stderr: bytes = b""
    status: int | None = None
    _input: bytes = b""
    _offset: int = 0
    _started: anyio.Event = field(default_factory=anyio.Event)

    async def send(self, data: bytes) -> None:
        self._input += data

    async def close_input(self) -> None:
        launch = _launch(self.job, self.argv, self._input, self.env, 0)
        await self.container._ask(f"{launch} </dev/null >/dev/null 2>&1 & echo {_MARK},")
        self._started.set()

    async def receive(self) -> bytes:
        await self._started.wait()
        while self.status is None:
            follow = f"{_SCRIPT} follow {self.job} {self._offset} {_OUTPUT_BYTES}"
            status, out, err = await self.container._ask(follow)
            data, self.stderr = b64decode(out), b64decode(err)
            self._offset += len(data)
            if status.isdecimal() and len(data) < _OUTPUT_BYTES:
                self.status = int(status)
            if data:
                return data
        return b""

    async def wait(self) -> ExitStatus:
        while self.status is None:
            await self.receive()
        return ExitStatus(self.status)


@dataclass(frozen=True)
class ContainerCheckExecutor:
    """Runs a runbook's checks in the task's working folder, apart from the agent's shell."""

    container: TaskContainer

    async def run(
        self, command: str, *, cwd: str, env: Mapping[str, str], stdin: str, timeout: float
    ) -> CommandResult:
        argv = ["/bin/sh", "-c", RUN_CHECK, "check", cwd, command]
        done = await self.container.run(argv, stdin=stdin.encode(), env=env, timeout=timeout)
        output = clean(done.stdout.decode(errors="replace"))
        return CommandResult(None if done.limit else done.returncode, output, done.truncated)

    async def read(self, path: str, limit: int) -> bytes:
        done = await self.container.run(["/bin/sh", "-c", _READ, "read", path, str(limit)])
        if done.returncode:
            raise OSError(done.returncode, os.strerror(done.returncode), path)
        return done.stdout


async def _retried(ask: Callable[[], Awaitable[T]]) -> T:
    """Ask again if there is no answer, since an agent's `pkill bash` ends our commands too."""
    for _ in range(_RETRIES):
        with suppress(SandboxError):
            return await ask()
        await anyio.sleep(1)
    return await ask()


def _put(quoted_path: str, content: bytes) -> str:
    return f"printf %s '{b64encode(content).decode()}' | base64 -d >{quoted_path}"


def _launch(
    job: str, argv: Sequence[str], stdin: bytes, env: Mapping[str, str] | None, seconds: float
) -> str:
    """Return the shell commands that run a job. The last one may be put in the background."""
    variables = [f"{name}={value}" for name, value in (env or {}).items()]
    run = clean(shlex.join([_SCRIPT, "run", job, f"{seconds:f}", "env", *variables, *argv]))
    return f"{_put(f'{ROOT}/jobs/{job}.in', stdin)}; {run}"
