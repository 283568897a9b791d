"""A Worker's `~/submit` and `~/compare`, which have the judge score the workspace as it stands."""

from collections.abc import Sequence

import anyio

from orchestrator.agents.base import CommandContext
from orchestrator.gateway.callbacks import CommandReply


class SubmitCommand:
    """Snapshots the workspace, and answers with the judge's result."""

    name = "submit"
    compares = False

    async def answer(self, context: CommandContext, arguments: Sequence[str]) -> CommandReply:
        # Nothing may change, or become a link, while it is read; and since the wait is off the
        # Worker's clock, nothing may work during it.
        await context.box.freeze()
        try:
            files = await anyio.to_thread.run_sync(context.snapshot)
            async with context.lending_gpus():
                return CommandReply(await context.engine.judge(files, self.compares))
        finally:
            await context.box.thaw()


class CompareCommand(SubmitCommand):
    """Submits the workspace, and also has it compared with the trial's starting files."""

    name = "compare"
    compares = True
