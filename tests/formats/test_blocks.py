"""A file with EVOLVE-BLOCK markers may change only between them."""

import pytest

from evaluators.files.tree import File, Tree
from evaluators.settings import InputError
from evaluators.task import Task
from tests.support.projects import TASK

SEED = "top\n# EVOLVE-BLOCK-START\none\n# EVOLVE-BLOCK-END\nmiddle\n"
SEED += "// EVOLVE-BLOCK-START\ntwo\n// EVOLVE-BLOCK-END\nend\n"


def task_with(seed, setting="evolve_blocks: true"):
    files = {"task.yaml": TASK + setting, "private/judge.py": "", "seed/solution.py": seed}
    return Task.from_files(Tree({path: File(text.encode()) for path, text in files.items()}))


def violation(task, edited):
    tree = Tree({} if edited is None else {"solution.py": File(edited.encode())})
    return task.apply_edit_rules(tree, task.seed).violation


@pytest.mark.parametrize(
    "edited",
    [SEED.replace("one", "1\n2").replace("two\n", ""), SEED.replace("\n", " \r\n\r\n"), SEED[:-1]],
)
def test_allowed(edited):
    assert violation(task_with(SEED), edited) is None


@pytest.mark.parametrize(
    ("edited", "words"),
    [
        (SEED.replace("middle", "changed"), "outside"),
        (SEED.replace("middle", " middle"), "outside"),
        (SEED + "more\n", "outside"),
        (SEED.replace("# EVOLVE-BLOCK-END\nmiddle", "middle\n# EVOLVE-BLOCK-END"), "outside"),
        (SEED.replace("// EVOLVE-BLOCK-END\n", ""), "marker"),
        (SEED + "# EVOLVE-BLOCK-START\nmore\n# EVOLVE-BLOCK-END\n", "marker"),
        (None, "deleted"),
    ],
)
def test_refused(edited, words):
    assert words in violation(task_with(SEED), edited)
    assert violation(task_with(SEED, ""), edited) is None


def test_the_setting_needs_markers():
    with pytest.raises(InputError, match="no file in seed/ has"):
        task_with("print('EVOLVE-BLOCK-START')")
