"""This package reads tasks and scores candidates. It knows nothing of agents or the database.

Start with `task`, which defines a task, and `formats.load`, which reads one from a folder.
`judge.evaluator` has a task's judge score a tree of files.
"""
