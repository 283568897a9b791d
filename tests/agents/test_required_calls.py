"""What a local model is told while it has changed nothing."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from evaluators.formats.load import load_task
from orchestrator.agents.builtin.required_calls import reminder
from orchestrator.config.load import bundled_tasks
from orchestrator.config.model import ModelConfig


@pytest.mark.anyio
async def test_the_reminder_has_a_description_that_came_from_a_file(tmp_path):
    async def has_changes():
        return False

    task = load_task(str(bundled_tasks()["count-primes"]), tmp_path)
    spec = task.spec.model_copy(update={"description": None, "description_file": "goal.md"})
    upstream = SimpleNamespace(config=ModelConfig(api="local", name="m"))
    session = SimpleNamespace(
        task=replace(task, spec=spec, description="Count faster."),
        model=SimpleNamespace(upstream=upstream),
        has_changes=has_changes,
    )
    assert "Count faster." in await reminder(session, 0)
