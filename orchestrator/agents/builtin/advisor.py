"""The `builtin` Advisor: one model call, with no tools."""

from orchestrator.agents.base import AgentResult
from orchestrator.agents.session import AgentSession
from orchestrator.config.roles import AdvisorConfig
from orchestrator.gateway import Prompt


class BuiltinAdvisor:
    """Asks the model for a plan."""

    has_tools = False
    read = ()

    def __init__(self, config: AdvisorConfig) -> None:
        pass

    async def run(self, session: AgentSession) -> AgentResult:
        context = session.context
        prompt = Prompt(context.stable, context.rest, schema=session.request.reply_schema)
        answer = await session.engine.ask(prompt)
        session.record("model", answer.text)
        notes = ("the reply was cut off at the output limit",) if answer.truncated else ()
        return AgentResult(answer.text, notes=notes)
