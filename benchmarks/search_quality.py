"""Compare sla, its best-of-N control and OpenEvolve, with one real local model, at equal tokens.

Needs the `local` extra, and about an hour of two idle cores. From the project's folder:
python -m benchmarks.search_quality
"""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2
import psutil
import structlog
from anyio.from_thread import start_blocking_portal

from benchmarks.rival import openevolve_command
from evaluators.environment.environment import prepare_environment
from evaluators.files.tree import File, Tree
from evaluators.formats.load import load_task
from evaluators.judge.evaluator import Evaluator
from orchestrator.config.model import ModelConfig
from orchestrator.local_model import serve_local
from sandbox import select_backend
from tests.support.projects import Project

HERE = Path(__file__).parent
WORKERS, TEMPERATURE, CONTEXT_TOKENS = 3, 0.7, 4096
# OpenEvolve's candidates go to the same sandboxed judge. It maximises, and knows no outcomes.
EVALUATOR = """\
import json, urllib.request
def evaluate(path):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({{}}))
    return json.load(direct.open("{url}/judge", open(path, "rb").read()))
"""


@dataclass(frozen=True)
class Problem:
    """A task, and the tokens that each tool gets for it."""

    source: str  # a bundled task's name, or a folder
    tokens: int = 6000
    output_tokens: int = 256  # enough for the whole program
    marked_seed: Path | None = None  # replaces the task's seed, and has constants for the tuner

    def load(self, folder: Path):
        task = load_task(self.source, Path.cwd())
        if not self.marked_seed:
            return task
        shutil.copytree(task.folder, folder / "task")
        shutil.copytree(self.marked_seed, folder / "task/seed", dirs_exist_ok=True)
        settings = folder / "task/task.yaml"
        settings.write_text(re.sub(r"seed_score: .*\n", "", settings.read_text()))
        return load_task("task", folder)


PROBLEMS = {
    "count-primes": Problem("count-primes"),
    "shorten": Problem(str(HERE / "shorten")),
    "circle-packing": Problem("circle-packing", 12_000, 640, HERE / "marked/circle-packing"),
}


def merit(task, score: float | None) -> float:
    """Return a positive score as a number to maximise, and 0 for no score."""
    if not score:
        return 0.0
    return score if task.spec.direction == "maximize" else 1 / score


class BudgetProxy(ThreadingHTTPServer):
    """A proxy that passes OpenEvolve's calls to the model, one at a time, up to a token budget.

    The call that exceeds the budget is withheld, so no tool has more than the others.
    """

    def __init__(self, upstream, judge, merit, tokens: int) -> None:
        super().__init__(("127.0.0.1", 0), BudgetProxyHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream, self.judge, self.merit, self.left = upstream, judge, merit, tokens
        self.lock, self.over, self.judged, self.calls = threading.Lock(), threading.Event(), [], 0

    def complete(self, body: dict) -> dict | None:
        with self.lock:
            if not self.over.is_set():
                route = f"{self.upstream.base_url}/chat/completions"
                headers = self.upstream.headers()
                reply = httpx2.post(route, json=body, headers=headers, timeout=600, trust_env=False)
                self.left -= reply.raise_for_status().json()["usage"]["total_tokens"]
                if self.left >= 0:
                    self.calls += 1
                    return reply.json()
                self.over.set()
        return None


class BudgetProxyHandler(BaseHTTPRequestHandler):
    """The handler of OpenEvolve's requests, to the judge or to the model."""

    def do_POST(self) -> None:
        content = self.rfile.read(int(self.headers["content-length"]))
        if self.path == "/judge":
            score = self.server.judge(content)
            self.server.judged.append((score, content))
            answer = {"combined_score": self.server.merit(score)}
        else:
            answer = self.server.complete(json.loads(content))
        with suppress(ConnectionError):
            self.send_response(200 if answer else 401)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(
                json.dumps(answer or {"error": {"message": "no tokens left"}}).encode()
            )

    def log_message(self, *arguments) -> None:
        pass


@dataclass(frozen=True)
class SearchResult:
    """What one tool's search found."""

    best: bytes  # by the tool's own account
    scores: list  # of all the model's candidates; None for one that is not valid
    settings: int = 0  # that the tuner tried


def with_sla(folder: Path, task, problem, model_name, seed, advisor="builtin", **search):
    """Run a search with sla, and return what it found within the token budget.

    Reservations would end it short of the budget, so it gets more, and the excess is ignored.
    """
    project = Project(folder, str(folder / "sla.db"), None)
    model = {"api": "local", "name": model_name, "context_tokens": CONTEXT_TOKENS}
    project.run(
        task=str(task.folder),
        model=model | {"temperature": TEMPERATURE, "max_output_tokens": problem.output_tokens},
        advisor={"agent": advisor},
        workers={"agent": "rewrite", "count": WORKERS, "trials": 2},
        budget={"tokens": problem.tokens + CONTEXT_TOKENS},
        search={"stall_epochs": 1000, **search},
        verify={"auto": False},
    )
    paid_for = f"""SELECT score, candidate, epoch FROM v_trials WHERE trial IN (
        SELECT trial FROM (
            SELECT i.trial, sum(c.tokens) OVER (ORDER BY c.settled_seq) AS spent
            FROM calls c JOIN invocations i ON i.seq = c.invocation
        ) WHERE spent <= {problem.tokens})"""
    trials = project.rows(paid_for)
    last_epoch = max(epoch for *_, epoch in trials)
    within = {0, *(candidate for _, candidate, _ in trials)}
    free = f"SELECT candidate FROM v_candidates WHERE origin <> 'worker' AND epoch <= {last_epoch}"
    for candidate in sorted(project.column(free)):  # merges and tuned constants cost no tokens
        parents = project.column(f"SELECT parent FROM v_parents WHERE candidate = {candidate}")
        within |= {candidate} if within.issuperset(parents) else set()
    bests = project.rows("SELECT candidate, best_score FROM v_progress")
    best, _ = max((row for row in bests if row[0] in within), key=lambda row: merit(task, row[1]))
    with project.records() as records:
        files = records.files("r", best)
    [settings] = project.column(f"SELECT count(*) FROM v_tuning WHERE epoch <= {last_epoch}")
    return SearchResult(files["solution.py"], [score for score, *_ in trials], settings)


def with_openevolve(folder: Path, task, problem, model_name, seed, upstream, judge):
    with BudgetProxy(upstream, judge, partial(merit, task), problem.tokens) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        llm = {"api_base": f"{proxy.url}/v1", "temperature": TEMPERATURE, "timeout": 600}
        argv = openevolve_command(
            folder,
            seed=task.seed["solution.py"].text,
            evaluator=EVALUATOR.format(url=proxy.url),
            llm=llm | {"max_tokens": problem.output_tokens},
            workers=WORKERS,
            candidates=1000,
            prompt={"system_message": task.description},
            random_seed=seed,
        )
        process = psutil.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while not proxy.over.wait(1):
            assert process.poll() is None, "OpenEvolve ended early"
        deadline = time.monotonic() + 15  # for the replies that it has to reach the judge
        while len(proxy.judged) <= proxy.calls and time.monotonic() < deadline:
            time.sleep(0.1)
        for each in [*process.children(recursive=True), process]:
            each.kill()
        process.wait()
        proxy.shutdown()
    _, best = max(proxy.judged, key=lambda each: merit(task, each[0]))
    return SearchResult(best, [score for score, _ in proxy.judged[1:]])


@contextmanager
def judging(portal, task):
    """Yield a function that scores a solution's source with the task's sandboxed judge."""
    with tempfile.TemporaryDirectory() as name:
        (scratch := Path(name)).chmod(0o711)
        backend = portal.call(lambda: select_backend("auto", scratch=scratch))
        evaluator = Evaluator(task, portal.call(prepare_environment, task, backend, scratch))

        def judge(code: bytes) -> float | None:
            tree = Tree({"solution.py": File(code)})
            return portal.call(lambda: evaluator.evaluate(tree, seed=1)).score

        yield judge


def compare(task, problem: Problem, upstream, judge, options) -> None:
    def remeasure(code: bytes) -> float:
        return statistics.median(merit(task, judge(code)) for _ in range(5))

    tools = {"sla": with_sla}
    if problem.marked_seed:
        tools["sla without the tuner"] = partial(with_sla, tune=0)
    tools["best-of-N"] = partial(with_sla, advisor="none", best_of_n=True)
    tools["OpenEvolve"] = partial(with_openevolve, upstream=upstream, judge=judge)
    start = remeasure(task.seed["solution.py"].content)
    for name, tool in tools.items():
        runs = []
        for seed in range(options.runs):
            with tempfile.TemporaryDirectory() as folder:
                runs.append(tool(Path(folder), task, problem, options.model, seed))
        gains = sorted(remeasure(run.best) / start for run in runs)
        scores = [score for run in runs for score in run.scores]
        figures = [f"{statistics.median(gains):.3g}", ", ".join(f"{gain:.3g}" for gain in gains)]
        figures.append(f"{len(scores) - scores.count(None)} of {len(scores)}")
        figures.append(str(sum(run.settings for run in runs)))
        print(f"| `{task.spec.name}` | {name} | {' | '.join(figures)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tasks", nargs="+", choices=PROBLEMS, default=PROBLEMS)
    parser.add_argument("--tokens", type=int, help="for a run, in place of each task's own")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("error"))
    model = ModelConfig(api="local", name=options.model, context_tokens=CONTEXT_TOKENS)
    print("| Task | Tool | Median gain | Each run | Valid candidates | Tuned settings |")
    print("|---|---|--:|---|--:|--:|")
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(serve_local(model, parallel=1)) as upstream,
    ):
        for problem in map(PROBLEMS.get, options.tasks):
            problem = replace(problem, tokens=options.tokens or problem.tokens)
            with tempfile.TemporaryDirectory() as folder:
                task = problem.load(Path(folder))
                with judging(portal, task) as judge:
                    compare(task, problem, upstream, judge, options)


if __name__ == "__main__":
    main()
