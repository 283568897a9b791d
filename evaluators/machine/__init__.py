"""Identifies the machine and shares out its cores and GPUs."""
