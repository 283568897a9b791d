"""Compare four nodes with one when trials mostly wait on the model, and measure CPU costs.

The nodes are Dask workers on this machine, with TLS. The provider is the tests' scripted one.
Run from the project's folder: python -m benchmarks.cluster
"""

import itertools
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL

import psutil

from tests.cluster.rig import running_cluster
from tests.support.projects import Project, solution, wait_until
from tests.support.provider import Reply, ScriptedProvider

SLOTS = 2
WORKERS = 4 * SLOTS  # the same run both times; one node has room for a quarter of them
MODEL_SECONDS = 20
MANY_CALLS = 21
AGENT = """\
import json, os, sys
from http.client import HTTPConnection
body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "word " * 20_000}]})
key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
for _ in range(int(sys.argv[1])):
    connection = HTTPConnection(os.environ["OPENAI_BASE_URL"].split("/")[2])
    connection.request("POST", "/v1/chat/completions", body, key)
    reply = json.load(connection.getresponse())["choices"][0]["message"]["content"]
open("solution.py", "w").write(reply)
"""


@dataclass
class Measured:
    """The throughput and CPU cost of one run."""

    trials_a_minute: float
    cpu_ms: dict[str, float]  # for each trial, by process


def cpu_ms(pids: list[int]) -> float:
    return 1000 * sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)


def measure(nodes: int, rounds: int, delay: float = 0, calls: int = 1) -> Measured:
    """Measure a run from when every slot is in use until each is used `rounds` times more."""
    values, began = itertools.count(1), []
    trials = nodes * SLOTS * rounds

    def script(request):
        began.append(time.monotonic())
        return Reply(solution(next(values)), delay=delay)

    with (
        tempfile.TemporaryDirectory() as folder,
        running_cluster(tls=True) as cluster,
        ScriptedProvider(script) as provider,
        closing(Project(Path(folder), f"{folder}/sla.db", Path(folder, "scratch"))) as project,
    ):
        Path(folder).chmod(0o711)
        workers = [cluster.add(f"n{n}", resources=f"slots={SLOTS}") for n in range(nodes)]
        command = ["python3", str(project.write("agent.py", AGENT)), str(calls)]
        config = project.configure(
            workers={"agent": "command", "command": command, "count": WORKERS, "trials": 1000},
            provider=provider,
            budget={"tokens": "1000M"},
            cluster=cluster.settings(),
        )
        process = project.start("run", config, "--name", "r", stdout=DEVNULL, stderr=DEVNULL)
        pids = {"run process": [process.pid], "scheduler": [cluster.scheduler.pid]}
        pids["Dask workers"] = [worker.process.pid for worker in workers]

        joined = f"SELECT 1 FROM events WHERE kind = 'node-joined' LIMIT 1 OFFSET {nodes - 1}"
        wait_until(lambda: project.has_rows(joined), 600)
        first = len(began) + nodes * SLOTS * calls
        last = first + trials * calls
        wait_until(lambda: len(began) > first, 600)
        before = {name: cpu_ms(pids[name]) for name in pids}
        wait_until(lambda: len(began) > last, 600)
        spent = {name: (cpu_ms(pids[name]) - before[name]) / trials for name in pids}
        outcomes = project.column("SELECT outcome FROM v_trials WHERE outcome IS NOT NULL")
        assert set(outcomes) == {"kept"}, outcomes
    return Measured(60 * trials / (began[last] - began[first]), spent)


def listed(costs: dict[str, float]) -> str:
    return ", ".join(f"{name} {ms:.1f} ms" for name, ms in costs.items())


if __name__ == "__main__":
    light, heavy = measure(1, rounds=15).cpu_ms, measure(1, rounds=10, calls=MANY_CALLS).cpu_ms
    call = {name: (heavy[name] - light[name]) / (MANY_CALLS - 1) for name in light}
    print(f"processor time for a trial with one call and its evaluation: {listed(light)}")
    print(f"for each further call of 100 kB, not streamed: {listed(call)}", flush=True)

    one, four = (measure(nodes, 3, MODEL_SECONDS).trials_a_minute for nodes in (1, 4))
    print(f"with {SLOTS} slots a node, and {MODEL_SECONDS} s of waiting in each trial:")
    print(f"one node {one:.2f} trials a minute, four nodes {four:.2f}: {four / one:.2f} times")
