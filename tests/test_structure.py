"""The source has no import circle, and few classes that share a name."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[1]
PACKAGES = ("orchestrator", "evaluators", "sandbox")


def test_there_is_no_import_circle():
    """Imports inside functions, and those for the type checker, count too."""
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules) > 100


def test_a_public_class_has_a_name_of_its_own():
    files = defaultdict(list)
    for file in (file for package in PACKAGES for file in (ROOT / package).rglob("*.py")):
        if not {"tasks", "templates"} & set(file.relative_to(ROOT).parts):  # separate programs
            for node in ast.parse(file.read_bytes()).body:
                if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                    files[node.name].append(file)
    # Judges know `sla_judge.Candidate` by that name.
    assert [name for name, found in files.items() if len(found) > 1] == ["Candidate"]
