"""A Worker's `~/submit` command, which has the judge score the workspace as it stands."""

from collections.abc import Sequence

import anyio

from orchestrator.agents.sandbox_commands import CommandContext
from orchestrator.gateway.callbacks import CommandReply


class SubmitCommand:
    name = "submit"

    async def answer(self, ringer: CommandContext, arguments: Sequence[str]) -> CommandReply:
        # Nothing may change, or become a link, while it is read; and since the wait is off the
        # Worker's clock, nothing may work during it.
        await ringer.box.freeze()
        try:
            submission = await anyio.to_thread.run_sync(ringer.snapshot)
            async with ringer.lending_gpus():
                return CommandReply(await ringer.session.harness.call("judge", submission))
        finally:
            await ringer.box.thaw()
