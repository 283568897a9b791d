"""These helpers install OpenEvolve from PyPI into a folder of its own, and write its tasks."""

import json
import subprocess
import sys
from pathlib import Path

VERSION = "0.4.1"
HOME = Path(__file__).parents[1] / ".cache" / f"openevolve-{VERSION}"


def openevolve() -> str:
    """Return the path of OpenEvolve's command, installing it first if need be."""
    program = HOME / "bin" / "openevolve-run"
    if not program.exists():
        subprocess.run([sys.executable, "-m", "venv", HOME], check=True)
        install = [HOME / "bin" / "pip", "install", "--quiet", f"openevolve=={VERSION}"]
        subprocess.run(install, check=True, capture_output=True)
    return str(program)


def openevolve_command(
    folder: Path, *, seed: str, evaluator: str, llm: dict, workers: int, candidates: int, **more
) -> list[str]:
    """Write a task into `folder`, and return the command that runs OpenEvolve on it.

    It uses OpenEvolve's defaults, but for whole-file replies. The output goes to `folder / "out"`.
    """
    config = {
        "max_iterations": candidates,
        "diff_based_evolution": False,
        "llm": {"api_key": "unused", "models": [{"name": "m"}], **llm},
        "evaluator": {"parallel_evaluations": workers, "cascade_evaluation": False},
        **more,
    }
    files = {"initial.py": seed, "evaluator.py": evaluator, "config.yaml": json.dumps(config)}
    for name, text in files.items():
        (folder / name).write_text(text)
    initial, scorer, settings = (str(folder / name) for name in files)
    return [openevolve(), initial, scorer, "--config", settings, "--output", str(folder / "out")]
