"""An agent for Harbor, which works under a runbook in a task's container.

Start reading at `attempt.py`. Only `agent.py` imports Harbor, which is an extra.
"""
