"""This module picks the files that no candidate can change, for the cached part of a context.

The choice depends only on the task and the context's size, so it is the same all through a run.
"""

from evaluators.files.tree import Tree
from evaluators.task import Task
from orchestrator.search.contexts.excerpt import SMALL_TREE, Clues, always_wanted, with_public
from orchestrator.search.contexts.file_kinds import PUBLIC, is_source
from orchestrator.search.contexts.places import Place
from orchestrator.search.contexts.selection import Selection


def fixed_files(task: Task, tree: Tree, clues: Clues, size: int) -> tuple[str, list[str]]:
    """Return the text and the paths of the protected files that a context of `size` shows whole."""
    # After a rescore, a candidate may hold other protected files than the task now has.
    unchanged = (p for p, file in task.seed.items() if task.is_editable(p) or tree.get(p) == file)
    seed = Tree({path: task.seed[path] for path in unchanged if path not in task.spec.carry})
    files = with_public(seed, clues.public)
    focus, named = always_wanted(files, clues)
    total = sum(len(file.content) for file in seed.values())
    if total <= (SMALL_TREE if clues.is_selective else size // 2):
        others = list(seed)
    elif clues.is_selective and (task.spec.focus or task.spec.profile):
        others = []
    else:
        others = list(filter(is_source, seed))
    wanted = list(dict.fromkeys([*focus, *named, *others]))
    protected = [path for path in wanted if path.startswith(PUBLIC) or not task.is_editable(path)]
    editable = sum(len(files[path].content) for path in set(wanted).difference(protected))
    shown = Selection(files, lambda _: False, max(size // 4, size * 3 // 5 - editable))
    paths = [p for p in protected if shown.add(Place(p), size // 4 if p not in focus else size)]
    paths += [p for p in files if p not in paths and _is_protected_twin(task, shown, p)]
    return shown.text, paths


def _is_protected_twin(task: Task, shown: Selection, path: str) -> bool:
    is_protected = path.startswith(PUBLIC) or not task.is_editable(path)
    return bool(is_protected and shown.twin_of(path) and shown.add(Place(path)))
