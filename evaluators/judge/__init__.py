"""This package runs a task's judge on a candidate. Start with `evaluator`."""
