"""These helpers build small tasks in memory."""

from textwrap import dedent

import yaml

from evaluators.files.tree import File, Tree
from evaluators.task import Task


def tree_of(texts):
    return Tree({path: File(dedent(text).lstrip("\n").encode()) for path, text in texts.items()})


def task_files(judge="def evaluate(candidate): return 1", files=None, **settings):
    spec = {"name": "test", "description": "Improve it.", "direction": "minimize", **settings}
    spec = {key: value for key, value in spec.items() if value is not None}
    return tree_of({"task.yaml": yaml.dump(spec), "private/judge.py": judge, **(files or {})})


def make_task(*args, **kwargs):
    return Task.from_files(task_files(*args, **kwargs))
