"""This module is the evaluator's end of the connection to a sandboxed program."""

import json
from typing import Any

from evaluators.programs.sla_wire import MAX_BODY, MAX_HEADER, json_line
from sandbox.base import Process

NO_BODY = b"null\n"
LINES_OF_MESSAGE = 2


class ChannelClosed(Exception):
    """The program has exited."""


class BadMessage(Exception):
    """The program broke the protocol."""


class ProgramChannel:
    """A connection to a sandboxed program, on which a message is a header and a body.

    Headers are parsed here. Bodies stay bytes, so a candidate's values are only passed on.
    """

    def __init__(self, process: Process) -> None:
        self.process = process
        self._buffer = bytearray()

    async def send(self, header: dict[str, Any], body: bytes = NO_BODY) -> None:
        await self.process.send(json_line(header) + body)

    async def receive(self) -> tuple[dict[str, Any], bytes]:
        header = parse_json(await self._line(MAX_HEADER))
        if not isinstance(header, dict):
            raise BadMessage("a header must be a JSON object")
        return header, await self._line(MAX_BODY)

    async def _line(self, limit: int) -> bytes:
        searched = 0
        while (end := self._buffer.find(b"\n", searched, limit)) < 0:
            searched = len(self._buffer)
            if searched >= limit:
                raise BadMessage(f"a line is longer than {limit >> 20} MiB")
            if not (chunk := await self.process.receive()):
                raise ChannelClosed
            self._buffer += chunk
        line = bytes(self._buffer[: end + 1])
        del self._buffer[: end + 1]
        return line


def parse_json(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        raise BadMessage(f"a line is not JSON: {error}") from None
