"""Score generated evaluators and candidates both sealed and in one process.

python -m tests.formats.differential COUNT [FIRST_SEED]
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from textwrap import indent

from evaluators.formats.load import load_task
from tests.formats import shared_state
from tests.formats.folders import evaluations, openevolve, write
from tests.formats.shared_state import CARRIED, PENALISED, REFUSED

REFUSAL = "cannot be scored under the seal"
# The score is the number of checks that saw True, and a fraction that tells all else apart.
_EVALUATE = """
def evaluate(path):
    import zlib
    m = load(path)
    seen = {name: str(check(m)) for name, check in CHECKS}
    others = [text for text in seen.values() if text not in ("True", "False")]
    score = [*seen.values()].count("True") + zlib.crc32(repr(others).encode()) / 2**32
    return {"combined_score": score, **{name: zlib.crc32(t.encode()) for name, t in seen.items()}}
"""
_IN_ONE_PROCESS = """
import evaluator, json, os
print(json.dumps(evaluator.evaluate("candidate.py")), flush=True)
os._exit(0)
"""
_WAYS = ("{}(m)", "{}(m)", "by_thread(lambda: {}(m), 60)", "by_process(lambda: {}(m), 60)")


def assemble(pieces, numbers=None):
    """Return an evaluator and a candidate. With `numbers`, checks run in threads and forks too."""
    evaluator = [shared_state.SHARED_IMPORTS, shared_state.EVALUATOR_TOOLS, "CHECKS = []"]
    candidate = [shared_state.SHARED_IMPORTS]
    for index, (name, piece) in enumerate(pieces.items()):
        number = str(numbers.randint(2, 9) if numbers else 3)
        check, program = (
            re.sub(r"\bf(?=\b|_)", f"f{index}", re.sub(r"\bN\b", number, text))
            for text in piece[:2]
        )
        way = numbers.choice(_WAYS) if numbers and "by_signal" not in check else _WAYS[0]
        evaluator.append(f"def check{index}(m):\n{indent(check, '    ')}")
        evaluator.append(f"CHECKS.append(({name!r}, lambda m: {way.format(f'check{index}')}))")
        candidate.append(program)
    return "\n".join([*evaluator, _EVALUATE]), "\n".join(candidate) + "\n"


def generate(seed):
    numbers = random.Random(seed)
    chosen = numbers.sample(sorted({**CARRIED, **PENALISED}.items()), numbers.randint(2, 6))
    if numbers.random() < 0.25:
        chosen.insert(numbers.randrange(len(chosen)), numbers.choice(sorted(REFUSED.items())))
    return assemble(dict(chosen), numbers)


def sealed(evaluator, candidate, folder, scratch):
    """Score a candidate under the seal. The seed shows nothing of what it will rely on."""
    openevolve(folder, evaluator, "import helper")
    write(folder, {"helper.py": shared_state.HELPER, "unshown.py": ""})
    return evaluations(load_task(str(folder), folder), scratch, "initial_program.py", candidate)[0]


def in_one_process(candidate, folder):
    """Return the metrics that the evaluator gives by itself, with none of `sla`'s code."""
    write(folder, {"candidate.py": candidate})
    command = [sys.executable, "-B", "-c", _IN_ONE_PROCESS]
    return json.loads(subprocess.check_output(command, cwd=folder).splitlines()[-1])


def compare(seed, folder, scratch):
    """Return "same", "refused", or what differs."""
    evaluator, candidate = generate(seed)
    ours = sealed(evaluator, candidate, folder, scratch)
    if ours.status == "invalid" and REFUSAL in ours.feedback:
        return "refused"
    own = in_one_process(candidate, folder)
    if ours.score == own["combined_score"]:
        return "same"
    differing = [name for name, value in own.items() if ours.metrics.get(name) != value]
    return f"seed {seed} differs in {differing}: {ours.feedback} {ours.log}"


if __name__ == "__main__":
    count, first = (*map(int, sys.argv[1:]), 0)[:2]
    results = Counter()
    with tempfile.TemporaryDirectory() as top:
        Path(top).chmod(0o755)
        (scratch := Path(top, "scratch")).mkdir()
        for seed in range(first, first + count):
            with tempfile.TemporaryDirectory(dir=top) as folder:
                result = compare(seed, Path(folder), scratch)
            results[result if result in ("same", "refused") else "different"] += 1
            print(seed, result, flush=True)
    print(dict(results))
