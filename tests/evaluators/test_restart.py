"""A judge can restart the candidate."""

import pytest

pytestmark = pytest.mark.anyio


async def test_a_restarted_candidate_remembers_nothing(evaluate, scratch):
    judge = """
        def evaluate(candidate):
            seen = [candidate.call("solution.py:visit"), candidate.call("solution.py:visit")]
            before = candidate.seconds
            candidate.restart()
            assert candidate.seconds == before > 0
            seen.append(candidate.call("solution.py:visit"))
            assert candidate.seconds > before
            return {"score": 1, "metrics": {"seen": seen}}
    """
    solution = """
        import os, tempfile
        visits = []
        def visit():
            print("visit", len(visits), flush=True)
            folders = [".", os.environ["HOME"], tempfile.gettempdir()]
            marks = [os.path.join(folder, "mark") for folder in folders]
            found = len(visits) + sum(map(os.path.exists, marks))
            visits.append([open(mark, "w").close() for mark in marks])
            return found
    """
    evaluation = await evaluate(judge, solution)
    assert evaluation.metrics == {"seen": [0, 4, 0]}
    assert "visit 1" in evaluation.log
    assert not list(scratch.glob("work-*"))


async def test_the_timeout_can_fall_within_a_restart(evaluate, scratch):
    judge = """
        def evaluate(candidate):
            while True:
                candidate.restart()
    """
    evaluation = await evaluate(judge, timeout="0.5s")
    assert "did not finish" in evaluation.log
    assert not list(scratch.glob("work-*"))
