"""This judge runs in a sandbox, as private/judge.py."""
