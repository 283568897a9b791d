"""Lets `python -m orchestrator` act as `sla`."""

from orchestrator.cli import main

main()
