"""Provides what the commands do, as functions. `orchestrator` exports the public ones."""
