"""A run whose model reasons until the cap, every time."""

import json

from tests.gateway.test_output_cap import ONLY_REASONING
from tests.support.provider import Reply, ScriptedProvider


def test_no_request_is_paid_for_twice_and_the_run_pauses_with_the_cure(project):
    with ScriptedProvider(lambda request: Reply(body=ONLY_REASONING["openai-chat"])) as provider:
        workers = {"agent": "rewrite", "count": 1}
        project.run(
            provider=provider,
            advisor={"agent": "builtin"},
            workers=workers,
            budget={"tokens": "5M"},
        )
    bodies = [json.dumps(request.body) for request in provider.requests]
    assert len(set(bodies)) == len(bodies) == 4
    [(status, detail)] = project.rows("select status, stop_detail from v_runs")
    assert status == "paused"
    assert "lower model.reasoning_effort" in detail
