"""`command` agents: any program of the user's, in either role."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from evaluators.files.tree import File
from orchestrator.agents.base import AgentFault, AgentResult
from orchestrator.agents.session import AgentSession
from orchestrator.concurrency import background_tasks
from orchestrator.config.roles import RoleConfig
from orchestrator.errors import InputError
from orchestrator.text import clip
from sandbox import HeadAndTail, Sandbox

LARGEST_ARGUMENT = 100_000  # Linux refuses one of 128 KiB
_STDERR_SHOWN = 600
_OUTPUT_KEPT = 1 << 20
_LARGEST_SCRIPT = 16 << 20
_SYSTEM_FOLDERS = ("/usr/", "/bin/", "/sbin/")
_LOCATE_SECONDS = 60
# This fails for a program that could not be started: a script also needs its interpreter.
_LOCATE = """
import os, shutil, sys
def find(name):
    return shutil.which(name) or sys.exit(f"there is no executable {name!r}")
program = find(sys.argv[1])
first = open(program, "rb").readline(256) if os.access(program, os.R_OK) else b""
if first.startswith(b"#!"):
    words = os.fsdecode(first[2:]).strip(" \\t\\n").replace("\\t", " ").split(" ")
    if find(words[0]).endswith("/env") and len(words) == 2:
        find(words[1])
"""


async def run_program(
    session: AgentSession,
    box: Sandbox,
    argv: Sequence[str],
    env: Mapping[str, str],
    on_output: Callable[[bytes], None],
    prompt: str | None = None,
) -> None:
    """Run an agent's program with `prompt`, or else its whole context, on standard input.

    Output is passed on as it comes, so that a program that hangs loses none of it.
    """
    process = await box.start(argv, env=env)

    async def feed() -> None:
        await process.send((prompt or session.context.text).encode())
        await process.close_input()

    def stderr() -> str:
        return session.without_token(process.stderr.decode(errors="replace"))

    with session.recording("stderr", stderr):
        async with background_tasks() as tasks:
            tasks.start_soon(feed)
            while data := await process.receive():
                on_output(data)
        status = await process.wait()
    if status.limit:
        raise AgentFault(f"the agent passed its limit on {status.limit}")
    if status.returncode:
        said = clip(stderr().strip(), _STDERR_SHOWN) or "it printed no error"
        raise AgentFault(f"the agent exited with status {status.returncode}: {said}")


class CommandAgent:
    """Runs the role's `command` in a sandbox, and takes its standard output as the reply."""

    has_tools = True

    def __init__(self, config: RoleConfig) -> None:
        assert config.command is not None
        self._argv = config.command
        folders = [Path(path) for path in config.read]
        named = [
            Path(word)
            for word in config.command
            if os.path.isabs(word) and os.path.isfile(word) and not word.startswith(_SYSTEM_FOLDERS)
        ]
        # A copy works even where the sandbox's user cannot enter the folder of the original.
        self._scripts = {
            str(path): script
            for path in named
            if not any(map(path.is_relative_to, folders)) and (script := _script_at(path))
        }
        self.read = folders + [path for path in named if str(path) not in self._scripts]

    async def run(self, session: AgentSession) -> AgentResult:
        output = HeadAndTail(_OUTPUT_KEPT)

        def stdout() -> str:
            return bytes(output).decode(errors="replace")

        async with session.sandbox(self.read) as box, session.warnings_in(box):
            argv = [self._install_script(word, box.home) for word in self._argv]
            try:
                with session.recording("stdout", stdout):
                    await run_program(session, box, argv, session.variables_in(box), output.add)
            finally:
                session.save(reply=stdout())
        return session.saved

    async def locate(self, session: AgentSession) -> None:
        """Find the program in a sandbox, without running it: that may take hours, or cost money."""
        async with session.sandbox(self.read) as box:
            program = self._install_script(self._argv[0], box.home)
            found = await box.run(["python", "-Ic", _LOCATE, program], timeout=_LOCATE_SECONDS)
        if found.returncode:
            cause = found.stderr.decode(errors="replace").strip() or f"status {found.returncode}"
            raise InputError(
                f"`command` cannot be started in the sandbox: {cause}. Sandboxes have the "
                "system's programs and the task's Python; name anything else by its full path, "
                "and add the folders that it needs to the role's `read`"
            )

    def _install_script(self, word: str, home: Path) -> str:
        """Copy a script that the command names into the home, and return the word to use."""
        if word not in self._scripts:
            return word
        copy = home / ".agent" / Path(word).name
        copy.parent.mkdir(exist_ok=True)
        copy.write_bytes(self._scripts[word])
        copy.chmod(0o755)
        return str(copy)


def _script_at(path: Path) -> bytes | None:
    """Return a file's content if it is a script that is small enough to copy."""
    try:
        if path.stat().st_size > _LARGEST_SCRIPT:
            return None
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"command: {path} cannot be read: {error.strerror}") from None
    return None if File(content).text is None else content
