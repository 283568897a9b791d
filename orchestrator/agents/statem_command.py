"""A Worker's `statem` command, for runbooks whose prompts were written for StateM."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from orchestrator.agents.base import CommandContext
from orchestrator.agents.runbook_command import trial_runner
from orchestrator.gateway.callbacks import CommandReply
from orchestrator.runbook.statem import StatemRun, respond


@dataclass(frozen=True)
class StatemCommand:
    """Carries out `statem ...` on the trial's runbook."""

    advice: Mapping[str, str]  # to show with a phase, by its name
    name = "statem"

    async def answer(self, context: CommandContext, arguments: Sequence[str]) -> CommandReply:
        runner = trial_runner(context, self.advice)
        run = StatemRun(runner, "trial", "~/.statem", context.engine.runbook.runbook_history)
        return CommandReply(*await respond(arguments, run.answer))
