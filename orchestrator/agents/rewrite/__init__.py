"""`rewrite` Workers: one reply with whole files or edits, for models without tool calls."""

import anyio

from orchestrator.agents.base import AgentResult
from orchestrator.agents.rewrite.changes import UnusableReply
from orchestrator.agents.rewrite.editor import apply_reply
from orchestrator.agents.session import AgentSession
from orchestrator.config.roles import WorkersConfig
from orchestrator.gateway import Prompt
from orchestrator.search.contexts.builder import only_editable_file
from orchestrator.search.contexts.file_kinds import language_of
from orchestrator.search.early_finish import says_done
from orchestrator.search.replies.reasoning import without_reasoning

__all__ = ["RewriteWorker", "UnusableReply", "apply_reply"]


class RewriteWorker:
    """Asks the model once, and applies the changes in its reply."""

    has_tools = False
    read = ()

    def __init__(self, config: WorkersConfig) -> None:
        pass

    async def run(self, session: AgentSession) -> AgentResult:
        shown = session.request.initial_files
        only_file = only_editable_file(session.task, shown)
        # A small model that starts inside a code block cannot wander off into prose.
        opened = only_file and session.context.compact
        answer = await session.engine.ask(
            Prompt(
                session.context.stable,
                session.context.rest,
                prefill=f"```{language_of(only_file)}\n" if only_file and opened else None,
                stop=("\n```",) if opened else (),
            )
        )
        session.record("model", answer.text)
        try:
            tree, report = apply_reply(
                answer.text, shown, only_file, answer.truncated, is_one_block=bool(opened)
            )
        except UnusableReply as problem:
            said = without_reasoning(answer.text)
            if says_done(said) and "```" not in said and "=======" not in said:
                session.save(reply=said)  # it found nothing left to change
            else:
                session.save(notes=(f"the reply could not be applied: {problem}",))
            if shown == session.tree:
                return session.saved
            tree, report = shown, session.saved.reply  # an applied port is still to be scored
        with anyio.CancelScope(shield=True):  # the answer is paid for
            files = await anyio.to_thread.run_sync(
                session.task.apply_edit_rules, tree, session.tree
            )
            session.save(reply=report, files=files)
        return session.saved
