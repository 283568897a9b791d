"""Measure the share of a trial's time that checkpoints take, in a tree of 20,000 files.

A `builtin` Worker edits a file every five seconds, with the default `workers.checkpoint`. All the
time that checkpoints take is counted, although the Worker goes on during the periodic ones.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from orchestrator.agents.checkpoints import Checkpointer
from tests.support.projects import TASK, Project, solution
from tests.support.provider import Reply, ScriptedProvider

FILES, FILE_BYTES, STEP_SECONDS = 20_000, 2500, 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=5)
    steps = round(parser.parse_args().minutes * 60 / STEP_SECONDS)
    take, durations, calls = Checkpointer._take, [], []

    async def timed(checkpointer, **options):
        began = time.monotonic()
        await take(checkpointer, **options)
        if calls:  # not in the dry run
            durations.append(time.monotonic() - began)

    def script(request):
        calls.append(time.monotonic())
        if len(calls) > steps:
            return "Done."
        edit = ("write", {"path": "solution.py", "content": solution(len(calls))})
        return Reply(tool_calls=[edit], delay=STEP_SECONDS)

    with tempfile.TemporaryDirectory() as name, ScriptedProvider(script) as provider:
        folder, chance = Path(name), random.Random(0)
        project = Project(folder, str(folder / "sla.db"), folder)
        project.write("task/task.yaml", TASK.replace("[solution.py]", '["*"]'))
        for n in range(FILES):
            path = f"task/seed/src/{n % 20}/{n // 20 % 20}/module_{n}.py"
            project.write(path, chance.randbytes(FILE_BYTES // 2).hex())
        with patch.object(Checkpointer, "_take", timed):
            budget = {"tokens": "10M", "trials": 1}
            status = project.run(workers={"count": 1}, provider=provider, budget=budget)
    assert status.best_score == steps
    trial, spent = calls[-1] - calls[0], sum(durations)
    print(f"{len(durations)} checkpoints of {FILES:,} files, the longest {max(durations):.2f} s")
    print(f"{spent:.2f} s of a trial's {trial:.0f} s: {spent / (trial - spent):.2%} added")


if __name__ == "__main__":
    main()
