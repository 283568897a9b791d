"""This module says where to get a module that an imported task lacks.

A module's name is often not its package's, and a stranger may own that name, so none is guessed.
"""

import re
import shlex
import tomllib
from contextlib import suppress
from pathlib import Path

from evaluators.errors import InputError
from evaluators.formats.convert import plan_of
from evaluators.formats.source_folder import imported_names
from evaluators.judge.result import Evaluation
from evaluators.task import Task

_MISSING = re.compile(r"No module named \\?'(\w+)")
_NAME = re.compile(r"^[A-Za-z][\w.-]*", re.MULTILINE)
_SAME_NAME = """
    cvxpy datasets einops flax gymnasium h5py jax lightgbm loguru matplotlib mpmath networkx numba
    numpy openai optax optuna ortools pandas plotly polars psutil pulp pyarrow pydantic pytest
    requests rich scipy seaborn shapely statsmodels sympy tensorflow torch torchvision tqdm
    transformers triton xgboost
"""
_PACKAGES = {name: name for name in _SAME_NAME.split()} | {
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "dotenv": "python-dotenv",
    "hydra": "hydra-core",
    "mpl_toolkits": "matplotlib",
    "PIL": "pillow",
    "pysat": "python-sat",
    "pywt": "PyWavelets",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
    "z3": "z3-solver",
}
_TOOLS = {"openevolve", "skydiscover", "shinka", "coral"}  # which the runtime stands in for
_FOLDERS_ABOVE = 3


def refuse_missing_package(task: Task, seed: Evaluation) -> None:
    """Raise InputError if an imported task's seed has no score because a module is missing."""
    missing = _MISSING.search(f"{seed.feedback}\n{seed.log}")
    if missing and seed.score is None and plan_of(task):
        advice = _own_module_advice(task, missing[1]) or _package_advice(task, missing[1])
        raise InputError(f"{task.folder}: the task needs the module {missing[1]}. {advice}")


def _own_module_advice(task: Task, module: str) -> str | None:
    """Say where the module lies, if it is the project's own."""
    files = (f"{module}.py", f"{module}/__init__.py")
    for path in task.files.under("private/task"):
        if f"/{path}".endswith(tuple(f"/{file}" for file in files)):
            return f"It is the folder's own {path}; move it to the top of the folder, or into src/"
    for parent in list((task.folder or Path()).parents)[:_FOLDERS_ABOVE]:
        for place in (root / file for root in (parent, parent / "src") for file in files):
            with suppress(OSError):
                if place.is_file():
                    return f"It is {place}, and nothing outside the folder is read; copy it in"
    return None


def _package_advice(task: Task, module: str) -> str:
    """Name the package, with those others of the folder's list that its code imports."""
    declared = _declared_packages(task)
    known = {name.lower().replace("-", "_"): name for name in declared} | _PACKAGES
    listing = f". The folder lists: {', '.join(declared[:30])}" if declared else ""
    if module not in known:
        return f"Add the package that provides it: --set 'imported.requirements=[PACKAGE]'{listing}"
    sources = [f for p, f in task.files.items() if p.endswith(".py") and "private/lib/" not in p]
    used = {name for file in sources for name in imported_names(file.content)} - _TOOLS
    others = [known[name] for name in sorted(used & known.keys()) if known[name] in declared]
    wanted = dict.fromkeys([*task.spec.environment.requirements, known[module], *others])
    option = shlex.quote(f"imported.requirements=[{', '.join(wanted)}]")
    return f"Add its package: --set {option}{listing}"


def _declared_packages(task: Task) -> list[str]:
    lines = [f.text or "" for path, f in task.files.items() if path.endswith("/requirements.txt")]
    for path, file in task.files.items():
        if path.endswith("/pyproject.toml"):
            with suppress(tomllib.TOMLDecodeError, KeyError, TypeError):
                lines += map(str, tomllib.loads(file.text or "")["project"]["dependencies"])
    return list(dict.fromkeys(_NAME.findall("\n".join(lines))))
