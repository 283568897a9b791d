"""This format reads SkyDiscover's tasks.

They have OpenEvolve's layout with other defaults, or an evaluator/evaluate.sh.
"""

import re
from pathlib import Path

from evaluators.formats.convert import ImportedTask
from evaluators.formats.source_folder import SourceFolder
from evaluators.formats.tools import openevolve

JUDGE_PATHS: tuple[str, ...] = ("evaluator.py", "evaluator")
_DEFAULTS = openevolve.Defaults(timeout=360, thresholds=(0.3, 0.6), stages=2)
_SIGNATURE = re.compile(
    rb"skydiscover|^(max_solution_length|search):", re.MULTILINE | re.IGNORECASE
)


def recognises(folder: Path) -> bool:
    if (folder / "evaluator" / "evaluate.sh").is_file():
        return True
    files = [folder / "evaluator.py", *folder.glob("config*.y*ml")]
    return files[0].is_file() and any(
        f.is_file() and _SIGNATURE.search(f.read_bytes()) for f in files
    )


def describe(source: SourceFolder) -> ImportedTask:
    if "evaluator.py" in source.files:
        return openevolve.describe_with_defaults(source, _DEFAULTS)
    config = source.settings(source.config(*openevolve.CONFIGS), openevolve.Config)
    program, seed = openevolve.seed_of(source, config, "", "evaluator/")
    statement = openevolve.statement_of(source, config)
    timeout = config.evaluator.timeout or _DEFAULTS.timeout
    return ImportedTask("skydiscover", {"program": program}, statement, seed, source.files, timeout)
