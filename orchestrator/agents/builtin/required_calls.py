"""This module chooses the tool call that a local model must make next.

A small model would otherwise describe its change, repeat an idle command, or invent a path.
"""

import json

from orchestrator.agents.session import AgentSession
from orchestrator.gateway.json_body import Json
from orchestrator.search.contexts.builder import only_editable_file

MOST_REQUIRED_CALLS = 4


async def required_call(session: AgentSession, replies: int) -> Json | None:
    """Return the `tool_choice` for the reply after so many with calls, or None to leave it free.

    Its `arguments` are how those begin, which only `LocalDialect` understands.
    """
    is_local = session.model.upstream.config.api == "local"
    if not is_local or replies >= MOST_REQUIRED_CALLS or await session.has_changes():
        return None
    files = session.request.initial_files
    function = {"name": "write" if replies or not files else "read"}
    if path := only_editable_file(session.task, files):
        ending = "}" if function["name"] == "read" else ","
        function["arguments"] = f'{{"path": {json.dumps(path)}{ending}'
    return {"type": "function", "function": function}
