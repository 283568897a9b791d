"""A context size that a model turned out to hold is stored for that model."""

from types import SimpleNamespace

import anyio

from orchestrator import fork, resume
from orchestrator.config.run import RunConfig
from orchestrator.engine.overflow import shrink_contexts
from orchestrator.engine.run import AgentSlot
from orchestrator.search.contexts.builder import Context, ContextLimits
from tests.support.projects import fenced
from tests.support.provider import Reply, ScriptedProvider

LIMIT = 18_000


def test_a_shrunk_context_serves_other_workers_and_resumes_until_the_model_changes(project):
    project.write("task/seed/notes.txt", "a line of notes\n" * 1500)
    overflows = []

    def script(request):
        if len(request.text) <= LIMIT:
            return fenced(1)
        overflows.append(request.body["model"])
        return Reply("maximum context length exceeded", status=400)

    with ScriptedProvider(script) as provider:
        workers = {"agent": "rewrite", "count": 1, "trials": 1}
        project.run(workers=workers, provider=provider, budget={"trials": 1, "tokens": "1M"})
        assert overflows == ["m"]
        fork("r", name="f", db=project.db)
        changes = ["workers.count=2", "budget.trials=3", "model.temperature=0"]
        assert resume("f", db=project.db, overrides=changes).trials == 3
        assert overflows == ["m"]
        project.resume("budget.trials=2", "model.context_tokens=100k")
        assert overflows == ["m", "m"]


def test_only_the_slots_of_that_model_are_cut():
    one, two = {"name": "one"}, {"name": "two"}
    settings = {"task": "t", "model": one, "workers": {"models": [one, two]}}
    config = RunConfig.model_validate(settings | {"budget": {"tokens": 1}})
    roles = [config.advisor, *map(config.worker, (1, 2, 3))]
    slots = [AgentSlot(role, None, None, ContextLimits(150_000, False)) for role in roles]

    async def write(change):
        written.append(change)

    written, store = [], SimpleNamespace(write=write)
    workers = dict(enumerate(slots[1:], 1))
    run = SimpleNamespace(config=config, advisor=slots[0], workers=workers, store=store)
    for size in (9000, 30_000):  # the second was in flight, and must not undo the first
        anyio.run(shrink_contexts, run, slots[1], Context("", "x" * size))
    assert [slot.limits.size for slot in slots] == [6000, 6000, 150_000, 6000]
    assert len(written) == 1
