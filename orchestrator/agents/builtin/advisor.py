"""The `builtin` Advisor: one model call, with no tools."""

from orchestrator.agents.session import AgentSession
from orchestrator.config.run import AdvisorConfig
from orchestrator.gateway import Prompt


class BuiltinAdvisor:
    has_tools = False
    read = ()

    def __init__(self, config: AdvisorConfig) -> None:
        pass

    async def run(self, session: AgentSession) -> None:
        question = Prompt(
            session.context.stable, session.context.rest, schema=session.request.reply_schema
        )
        answer = await session.ask(question)
        session.record("model", answer.text)
        session.reply = answer.text
        if answer.truncated:
            session.notes.append("the reply was cut off at the output limit")
