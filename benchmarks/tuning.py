"""Measure the tuner's gain against its evaluations, on bundled tasks.

A script stands in for the Worker: it puts a program from benchmarks/marked in place, and then
changes nothing. The run has no model. Run from the project's folder: python -m benchmarks.tuning
"""

import argparse
from pathlib import Path

import structlog

from benchmarks.measuring import new_project

MARKED = Path(__file__).with_name("marked")
PER_EPOCH = 10
BESTS = """SELECT c.epoch, c.origin, c.score, c.holdout_score FROM v_progress p
    JOIN v_candidates c ON c.candidate = p.candidate
    WHERE c.origin <> 'seed' ORDER BY c.candidate"""


def measure(task: str, epochs: int) -> None:
    files = {path.name: path.read_text() for path in (MARKED / task).glob("*.py")}
    script = f"for name, text in {files!r}.items() if epoch == 1 else ():\n"
    script += "    open(name, 'w').write(text)"
    with new_project() as project:
        project.run(
            task=task,
            workers=project.agent("worker", script, count=1, trials=1),
            search={"tune": PER_EPOCH, "stall_epochs": epochs + 1},
            budget={"epochs": epochs},
        )
        untuned, *tuned = project.rows(BESTS)
        failed = project.column("SELECT epoch FROM v_tuning WHERE status <> 'valid'")
        assert (untuned[1], project.column("SELECT tokens FROM v_runs")) == ("worker", [0])
    print(f"{task}\n{'evaluations':>12} {'failed':>7} {'score':>18} {'holdout':>18}")
    for epoch in range(epochs + 1):
        best = [untuned, *(row for row in tuned if row[0] <= epoch)][-1]
        scores = [
            f"{best[i]:.4f} ({best[i] / untuned[i] - 1:+.1%})" if best[i] else "" for i in (2, 3)
        ]
        failures = sum(each <= epoch for each in failed)
        print(f"{epoch * PER_EPOCH:>12} {failures:>7} {scores[0]:>18} {scores[1]:>18}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evaluations", type=int, default=80)
    parser.add_argument("tasks", nargs="*", default=sorted(path.name for path in MARKED.iterdir()))
    options = parser.parse_args()
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("error"))
    for task in options.tasks:
        measure(task, options.evaluations // PER_EPOCH)


if __name__ == "__main__":
    main()
