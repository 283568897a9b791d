"""This module chooses the tool call that a local model must make next.

A small model would otherwise describe its change, repeat an idle command, or invent a path.
"""

import json

from orchestrator.agents.session import AgentSession
from orchestrator.gateway.json_body import Json
from orchestrator.search.contexts.builder import only_editable_file
from orchestrator.text import clip

MOST_REQUIRED_CALLS = 4
_TASK_SIZE = 400


async def required_call(session: AgentSession, replies: int) -> Json | None:
    """Return the `tool_choice` for the reply after so many with calls, or None to leave it free.

    Its `arguments` are how those begin, which only `LocalDialect` understands.
    """
    if not await _must_call(session, replies):
        return None
    files = session.request.initial_files
    function = {"name": "write" if replies or not files else "read"}
    if path := only_editable_file(session.task, files):
        ending = "}" if function["name"] == "read" else ","
        function["arguments"] = f'{{"path": {json.dumps(path)}{ending}'
    return {"type": "function", "function": function}


async def reminder(session: AgentSession, replies: int) -> str:
    """Return the text to add to a result if a call must follow it, and else "".

    A small model obeys what it read last, so after a file alone it writes that file back.
    """
    if not await _must_call(session, replies):
        return ""
    task = clip(session.task.description.strip(), _TASK_SIZE)
    return f"\n\nNothing has changed yet. {task} Write a better version, and not a copy."


async def _must_call(session: AgentSession, replies: int) -> bool:
    is_local = session.model.upstream.config.api == "local"
    return is_local and replies < MOST_REQUIRED_CALLS and not await session.has_changes()
