"""This format reads Anthropic's VLIW kernel task from original_performance_takehome.

The user supplies the checkout.
"""

import json
from pathlib import Path

from evaluators.errors import InputError
from evaluators.files.tree import File, Tree, digest_of
from evaluators.formats.options import ImportOptions

JUDGE_PATHS: tuple[str, ...] = ()  # the judge is ours, and is not in the checkout
KERNEL = "perf_takehome.py"
SIMULATOR = "tests/frozen_problem.py"
PUBLISHED_SIMULATOR = "fadb0f0858e2259f5759077a5544b9906dad3ceee80d37b4f0aa77da730c93c9"
_STARTER = "af14cbb2e8666aaba375aa6875e731b176875cb89b6f870473ae05cda979c15d"
_STARTER_CYCLES = 147_734
_SEED = (KERNEL, "problem.py", SIMULATOR, "tests/submission_tests.py")
_FOLDER = Path(__file__).parent
_BUNDLED_FILES = {
    "description.md": "description.md",
    "private/judge.py": "programs/judge.py",
    **{f"public/{n}.py": f"programs/{n}.py" for n in ("emit", "instructions", "measure")},
}


def recognises(folder: Path) -> bool:
    is_native = (folder / "task.yaml").exists()
    return not is_native and (folder / KERNEL).is_file() and (folder / "problem.py").is_file()


def read(folder: Path, options: ImportOptions) -> Tree:
    try:
        seed = {path: File((folder / path).read_bytes()) for path in _SEED}
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from None
    if _published_digest(seed[SIMULATOR]) != PUBLISHED_SIMULATOR:
        raise InputError(
            f"{folder / SIMULATOR} is not the published simulator, so its cycles would compare "
            f"with nobody's; restore it with `git checkout 5452f74 -- {SIMULATOR}`"
        )
    settings = {
        "name": "vliw-kernel",
        "description_file": "description.md",
        "metric": "cycles",
        "direction": "minimize",
        "seed_score": _STARTER_CYCLES if _published_digest(seed[KERNEL]) == _STARTER else None,
        "editable": [f"/{KERNEL}"],
        # It needs no `profile`: the judge's feedback counts each engine's slots.
        "focus": [f"/{KERNEL}", "/problem.py", "/tests/submission_tests.py", "/public/*.py"],
        "ignore": ["trace.json"],
        # The builder never sees an input, and cycles do not depend on the machine's load.
        "evaluator": {"timeout": "10m", "show_output": True, "concurrency": 3, "submissions": 10},
    }
    return Tree(
        {
            "task.yaml": File(json.dumps(settings, indent=2).encode()),
            "public/frozen_problem.py": seed[SIMULATOR],  # each sandbox has its own copy
            **{f"seed/{path}": file for path, file in seed.items()},
            **{
                path: File((_FOLDER / source).read_bytes())
                for path, source in _BUNDLED_FILES.items()
            },
        }
    )


def _published_digest(file: File) -> str:
    """Return the file's digest with LF line ends, since a checkout may have rewritten them."""
    return digest_of(file.content.replace(b"\r\n", b"\n"))
