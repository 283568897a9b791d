"""Measure what sla costs beside OpenEvolve, with a trivial task and a scripted provider.

Run it on an idle machine, from the project's folder: python -m benchmarks.overhead
"""

import argparse
import json
import statistics
from dataclasses import dataclass
from itertools import count

from benchmarks.measuring import SLA, Cost, Script, cost_of, new_project, random_scores
from benchmarks.rival import VERSION, openevolve, openevolve_command
from tests.support.projects import Project, solution
from tests.support.provider import ScriptedProvider

EVALUATOR = """\
import runpy
def evaluate(path):
    return {"combined_score": float(runpy.run_path(path)["value"]())}
"""


@dataclass(frozen=True)
class Result:
    """The measurements of one search by one tool."""

    cost: Cost
    candidates: int
    rate: float  # candidates a second, without the first and last rounds
    disk: int
    kept: int  # candidates that its files still hold


def sla_argv(project: Project, provider, workers: int, candidates: int, schedule: str) -> list:
    config = project.configure(
        advisor={"agent": "builtin"},
        workers={"agent": "rewrite", "count": workers},
        provider=provider,
        search={"schedule": schedule},
        budget={"trials": candidates, "tokens": "10B"},
    )
    return [*SLA, "run", config, "--name", "r", "--db", project.db]


def openevolve_argv(
    project: Project, provider, workers: int, candidates: int, schedule: str
) -> list:
    task = {"seed": solution(0), "evaluator": EVALUATOR, "llm": {"api_base": provider.base_url}}
    return openevolve_command(project.folder, **task, workers=workers, candidates=candidates)


def search(tool, script: Script, candidates: int, schedule: str = "barrier") -> Result:
    """Measure one search. `tool` is a function that returns the command to run."""
    workers = script.workers
    with new_project() as project, ScriptedProvider(script) as provider:
        cost = cost_of(tool(project, provider, workers, candidates, schedule))
        if tool is sla_argv:
            [kept] = project.column("SELECT count(score) FROM v_trials")
            assert kept == candidates
        else:
            programs = project.folder.glob("out/checkpoints/*/programs/*.json")
            kept = len({json.loads(file.read_text())["code"] for file in programs})
            assert kept, "OpenEvolve wrote no checkpoint"
        disk = sum(file.stat().st_size for file in (project.folder / "out").rglob("*"))
    steady = script.trials[workers:-workers]
    rate = (len(steady) - 1) / (steady[-1] - steady[0])
    return Result(cost, len(script.trials), rate, disk, kept)


def start_up(argv: list) -> float:
    """Return the median seconds that a command takes."""
    return statistics.median(cost_of(argv).seconds for _ in range(7))


def row(measure: str, unit: str, sla: float, rival: float, target: str) -> None:
    figures = f"{sla:.4g} {unit} | {rival:.4g} {unit} | {sla / rival:.2f}"
    print(f"| {measure} | {figures} | {target} |", flush=True)


def costs(kind: str, scores, size: int) -> None:
    """Print the rows for both tools' CPU and disk use."""
    both = [search(tool, Script(3, scores()), size) for tool in (sla_argv, openevolve_argv)]
    tree = [1000 * each.cost.tree_cpu / each.candidates for each in both]
    row(f"CPU for each candidate, whole process tree ({kind})", "ms", *tree, "at most 4")
    machine = [1000 * each.cost.machine_cpu / each.candidates for each in both]
    row("The same, counting all of the machine", "ms", *machine, "")
    row(f"Disk for {size:,} candidates", "MiB", *(each.disk / 2**20 for each in both), "at most 1")
    row("Of those, still on disk", "", *(each.kept for each in both), "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--candidates", type=int, default=1000)
    size = parser.parse_args().candidates
    print(f"| Measure | sla | OpenEvolve {VERSION} | Ratio | Target |\n|---|--:|--:|--:|---|")

    costs("random scores", random_scores, size)
    costs("each better than the last", lambda: count(1), size)

    scripts = {tool: Script(16, random_scores(), delay=1) for tool in (sla_argv, openevolve_argv)}
    rates = [search(tool, script, 480, "rolling").rate for tool, script in scripts.items()]
    row("Candidates with 16 Workers and a 1 s delay", "/s", *rates, "at least 0.9")

    their_help = start_up([openevolve(), "--help"])
    row("`--help`", "s", start_up([*SLA, "--help"]), their_help, "at most 0.25")
    with new_project() as project, ScriptedProvider(Script(3, random_scores())) as provider:
        cost_of(sla_argv(project, provider, 3, 30, "barrier"))
        status = start_up([*SLA, "status", "r", "--db", project.db])
    row("`sla status`, against its `--help`", "s", status, their_help, "at most 1")


if __name__ == "__main__":
    main()
