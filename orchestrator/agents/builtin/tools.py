"""The four tools. Each runs in the sandbox, so the harness opens no path that a model names."""

import json
import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import anyio
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from orchestrator.agents.command import LARGEST_ARGUMENT
from orchestrator.text import clip, size_of
from sandbox import Sandbox

_LARGEST_EDITED_FILE = 8 << 20
_FILE_SECONDS = 30

_SHELL = 'exec "$(command -v bash || echo sh)" -c "$1" 2>&1'
# Opening a pipe or a device could block, or never end.
_IS_A_FILE = '[ -f "$1" ] || { echo "$1 is missing, or not a regular file" >&2; exit 1; }; '
_COUNT_AND_PRINT = 'exec 3<"$1"; grep -ac "" <"$1"; tail -n "+$2" <&3 | head -n "$3" | head -c "$4"'
_PRINT = 'head -c "$2" <"$1"'
_SAVE = f'if [ -e "$1" ]; then {_IS_A_FILE} fi; mkdir -p -- "$(dirname -- "$1")" && cat >"$1"'
# Servers leave a namespace or the model's next special token on a tool's name.
_NAME_DECORATION = re.compile(r"^\s*(functions\.|default_api[.:])?|\s*(<\|.*)?$", re.DOTALL)


class BadCall(Exception):
    """A call that cannot be run as it was written."""


class _Failure(Exception):
    """A tool could not do what it was asked. The message is for the model."""


def _fits_a_command_line(text: str) -> str:
    if "\0" in text or size_of(text) > LARGEST_ARGUMENT:
        raise ValueError(f"must hold no NUL, and at most {LARGEST_ARGUMENT:,} bytes")
    return text


_Argument = Annotated[str, Field(min_length=1), AfterValidator(_fits_a_command_line)]


@dataclass(frozen=True)
class ToolRunner:
    """Runs tool calls in one sandbox."""

    box: Sandbox
    variables: Mapping[str, str]
    output_size: int  # bytes, of one result

    async def use(self, tool: "ToolCall") -> str:
        try:
            result = await tool.use(self)
        except _Failure as failure:
            result = f"Error: {failure}"
        return clip(result, self.output_size)

    async def script(self, script: str, *arguments: object, stdin: bytes = b"") -> bytes:
        """Run a shell script in the sandbox, and return its output."""
        argv = ["sh", "-c", script, "sh", *map(str, arguments)]
        result = await self.box.run(argv, stdin=stdin, timeout=_FILE_SECONDS)
        if result.limit:
            raise _Failure(f"it passed the limit on {result.limit}")
        if result.returncode:
            raise _Failure(result.stderr.decode(errors="replace").strip())
        return result.stdout

    async def save(self, path: str, content: bytes) -> None:
        with anyio.CancelScope(shield=True):  # half a file would be scored
            await self.script(_SAVE, path, stdin=content)


class ToolCall(BaseModel):
    """One call of a tool. A subclass's docstring and fields are what the model is told."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @abstractmethod
    async def use(self, tools: ToolRunner) -> str: ...


class Shell(ToolCall):
    """Run a command in a new shell, in the candidate's folder, with no input. Gives its output and
    exit status. The middle of a long output is cut, so filter it or send it to a file."""

    command: _Argument
    timeout: float = Field(default=120, gt=0, description="Seconds until it is killed.")

    async def use(self, tools: ToolRunner) -> str:
        argv = ["sh", "-c", _SHELL, "sh", self.command]
        result = await tools.box.run(argv, env=tools.variables, timeout=self.timeout)
        ending = f"exit status {result.returncode}"
        if result.limit == "time":
            ending = f"killed at its timeout of {self.timeout:g} s"
        elif result.limit:
            ending = f"killed: it passed the limit on {result.limit}"
        output = (result.stdout + result.stderr).decode(errors="replace").rstrip()
        return f"{output}\n[{ending}]".lstrip("\n")


class Read(ToolCall):
    """Show lines of a text file, without line numbers."""

    path: _Argument
    start: int = Field(default=1, ge=1, le=10**9, description="The first line, counted from 1.")
    lines: int = Field(default=1000, ge=1, le=10**9, description="The most lines to show.")

    async def use(self, tools: ToolRunner) -> str:
        room = tools.output_size - 100  # the rest is for the last line
        printed = await tools.script(
            _IS_A_FILE + _COUNT_AND_PRINT, self.path, self.start, self.lines, room + 1
        )
        count, _, content = printed.partition(b"\n")
        total = count.decode(errors="replace")
        if b"\0" in content:
            raise _Failure(f"{self.path} is not text")
        if not content:
            return f"[the file has {total} lines]"
        if len(content) > room:
            content = content[: content.rfind(b"\n", 0, room) + 1] or content[:room]
            if not content.endswith(b"\n"):
                return f"{content.decode(errors='replace')}\n[line {self.start} of {total}, cut]"
        text = content.decode(errors="replace").removesuffix("\n")
        last = self.start + text.count("\n")
        return f"{text}\n[lines {self.start}-{last} of {total}]"


class Edit(ToolCall):
    """Replace one piece of a file. `old` must occur exactly once, white space included."""

    path: _Argument
    old: str = Field(min_length=1)
    new: str

    async def use(self, tools: ToolRunner) -> str:
        content = await tools.script(_IS_A_FILE + _PRINT, self.path, _LARGEST_EDITED_FILE + 1)
        if len(content) > _LARGEST_EDITED_FILE:
            raise _Failure(f"{self.path} is over {_LARGEST_EDITED_FILE >> 20} MiB; use the shell")
        old, new = self.old.encode(), self.new.encode()
        if content.count(b"\r\n") == content.count(b"\n") > 0:
            old, new = (t.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for t in (old, new))
        first = content.find(old)
        if first < 0:
            raise _Failure(f"`old` does not occur in {self.path}; read the file again")
        if content.rfind(old) != first:
            raise _Failure(f"`old` occurs more than once in {self.path}; include more around it")
        await tools.save(self.path, content.replace(old, new))
        return f"Edited {self.path}."


class Write(ToolCall):
    """Create or replace a whole file, and the folders above it."""

    path: _Argument
    content: str

    async def use(self, tools: ToolRunner) -> str:
        await tools.save(self.path, self.content.encode())
        return f"Wrote {self.path}."


TOOLS: dict[str, type[ToolCall]] = {"shell": Shell, "read": Read, "edit": Edit, "write": Write}


def parse_call(name: str, arguments: str) -> ToolCall:
    """Parse a tool call, or raise BadCall.

    Broken JSON is never completed: the missing end of a command could change its meaning.
    """
    name = _NAME_DECORATION.sub("", name).lower()
    if name not in TOOLS:
        raise BadCall(f"there is no tool {name[:60]!r}, only {', '.join(TOOLS)}")
    try:
        return TOOLS[name].model_validate_json(_plain(arguments).encode(errors="surrogatepass"))
    except ValidationError as error:
        problems = (": ".join([*map(str, e["loc"]), e["msg"]]) for e in error.errors())
        raise BadCall(clip(f"bad arguments for {name} ({'; '.join(problems)})", 400)) from None


def _plain(arguments: str) -> str:
    """Undo a second encoding and raw line breaks in strings, and leave out nulls as not given."""
    try:
        value = json.loads(arguments, strict=False)
        value = json.loads(value, strict=False) if isinstance(value, str) else value
        return json.dumps({name: given for name, given in value.items() if given is not None})
    except (ValueError, RecursionError, AttributeError):
        return arguments
