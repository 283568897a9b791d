"""A runbook is a set of phases that an agent may leave only when their checks pass.

Start reading at `runner.py`. What it needs from its surroundings is in `executor.py`.
"""
