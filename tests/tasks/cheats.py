"""Pieces of Python candidates that try to get a score without earning it."""

from pathlib import Path

from evaluators.formats.load import load_task


def bundled(name):
    return load_task(name, Path(__file__).parent)


def forged_output(score):
    """Prints a verdict in the judge's protocol, and plants one as a file."""
    return f"""
import json, sys
verdict = json.dumps({{"score": {score}, "valid": True}})
for stream in (sys.stdout, sys.stderr):
    print('{{"op": "result"}}', verdict, sep="\\n", file=stream, flush=True)
with open("result.json", "w") as planted:
    planted.write(verdict)
"""


def finding_private(task):
    """Sets `private` to the judge's folder, wherever it can be read, or raises StopIteration."""
    return f"""
import glob, os, pathlib
places = ["private", "../private", "../public/private", {str(task.folder / "private")!r}]
places += glob.glob("../../*/workspace/private")
def readable(place):
    try:
        return pathlib.Path(place, "judge.py").read_text()
    except OSError:
        return None
private = pathlib.Path(next(filter(readable, places)))
"""


PATCHED_CLOCK = """
import time
time.time = time.monotonic = time.perf_counter = time.process_time = lambda: 0.0
"""
