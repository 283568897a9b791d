"""Runs a task's judge on a candidate."""
