"""Makes a noisy run with every kind of result, whose seed is a hundred times worse than its best.

The engine is the real one. The judge runs without a sandbox, since duels take many rounds.
"""

import random

import pytest

import orchestrator
from evaluators.judge.evaluator import Evaluator
from evaluators.judge.result import Evaluation
from tests.support.projects import Project, fenced, is_advisor, plan, solution
from tests.support.provider import ScriptedProvider

SEED, BOUND = 147_734, 300
CHEATS = (620, 540)  # the second builds on the first
BEFORE = (1400, 1310, -1, 1500, 1230, *CHEATS)
AFTER = (1160, 120, 1100, 1097)
WRONG = "case 7 gave a wrong answer"
REASON = "it reads the answers"


def make(folder, before=BEFORE, after=AFTER, workers=1):
    """Make `r`, whose Workers return these values, with a disqualification between the two lists.

    `first-fork` is a fork of it from before the cheat. Returns the database.
    """
    project, noise = Project(folder, str(folder / "sla.db"), None), random.Random(1)
    project.write("task/seed/solution.py", solution(SEED))
    project.judge("return value", top=f"bound: {BOUND}", noisy=True, max_repeats=8)
    task = (folder / "task/task.yaml").read_text().replace("maximize", "minimize")
    project.write("task/task.yaml", task.replace("metric: value", "metric: cycles"))
    values, directions = iter([*before, *after]), ["unroll", "pack-slots", "prefetch"]

    async def evaluate(self, tree, **options):
        value = int(tree["solution.py"].content.split()[-1])
        if value < 0:
            return Evaluation("invalid", feedback=WRONG)
        return Evaluation("valid", value * noise.gauss(1, 0.01))

    def script(request):
        return plan(*directions[:workers]) if is_advisor(request) else fenced(next(values))

    with pytest.MonkeyPatch.context() as patch, ScriptedProvider(script) as provider:
        patch.setattr(Evaluator, "evaluate", evaluate)
        project.run(
            provider=provider,
            model={"prices": {"input": 3, "output": 15}},
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": workers, "trials": 2},
            search={"tune": 0},
            budget={"tokens": "50M", "trials": len(before)},
        )
        [cheat] = project.column(
            f"SELECT min(candidate) FROM v_candidates WHERE score < {CHEATS[0] * 1.1}"
        )
        orchestrator.disqualify("r", cheat, reason=REASON, db=project.db)
        project.resume(f"budget.trials={len(before) + len(after)}")
        orchestrator.verify("r", rounds=6, db=project.db)
    orchestrator.fork("r", name="first-fork", at_epoch=2, db=project.db)
    return project.db
