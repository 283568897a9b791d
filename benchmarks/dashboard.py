"""Time the dashboard on a run of 100,000 trials, and measure what an open one costs the run.

Needs Chromium, and the Postgres server's programs unless `sqlite` is named. From the project's
folder: python -m benchmarks.dashboard [sqlite] [postgres] [--rounds N]
Details go to stderr, and a table of the results to stdout.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

import psutil
from sqlalchemy import update

from orchestrator.store.database import Database
from orchestrator.store.lease import database_clock
from orchestrator.store.schema.search import runs
from tests.server.dashboard.browser import chromium, settle, visit
from tests.store.histories import Recorder
from tests.support.databases import running_postgres

TRIALS = 100_000
KINDS = {"sqlite": "SQLite", "postgres": "Postgres"}
REPEATS = 3
PERIOD_SECONDS = 3  # longer than a page waits between two polls
SLA = [sys.executable, "-m", "orchestrator"]
PAGES = """overview?run=r lanes?run=r lineage?run=r lineage?run=r&until=200 trials?run=r
    trials?run=r&outcome=failed spend?run=r events?run=r runbooks?run=r candidate?run=r&id=best
    trial?run=r&id=50000 epoch?run=r&id=5000 compare?runs=r"""
# A hidden page asks for nothing. Its clock stops too, or redraws that fell due while it was hidden
# would crowd into the periods when it is shown. It starts ahead, so the first period redraws.
HIDING = """
    const now = performance.now.bind(performance);
    let [hiddenAt, lost] = [now(), -1e7];
    Object.defineProperty(document, "hidden", {get: () => hiddenAt != null});
    performance.now = () => (hiddenAt ?? now()) - lost;
    globalThis.show = (isShown) => {
        lost += now() - (hiddenAt ?? now());
        hiddenAt = isShown ? null : now();
        document.dispatchEvent(new Event("visibilitychange"));
    };
"""


def log(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def cpu_seconds() -> Counter[int]:
    """Return the CPU time of the daemon and the browser, by process.

    Subtracting two readings leaves out any process that has ended.
    """
    used: Counter[int] = Counter()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            used[process.pid] = sum(process.cpu_times()[:2])
    return used


@contextmanager
def serving(db: str):
    """Run `sla serve`, and yield its process id and the dashboard's link."""
    command = [*SLA, "serve", "--port", "0", "--db", db]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
        try:
            yield daemon.pid, daemon.stdout.readline().strip()
        finally:
            daemon.terminate()


def time_pages(page, daemon: int) -> dict[str, str]:
    """Time each page from a change of address until it is drawn, charts included."""
    medians = {}
    for address in ["", *PAGES.split()]:
        waits, before = [], cpu_seconds()
        for _ in range(REPEATS):
            started = time.perf_counter()
            visit(page, address)
            waits.append(time.perf_counter() - started)
            assert not page.get_by_role("alert").count(), page.inner_text("#content")
        used = cpu_seconds() - before
        own, total = used[daemon] / REPEATS, used.total() / REPEATS
        cpu = f"CPU: {own:.2f} the daemon's, {total:.2f} with the browser's"
        medians[address] = statistics.median(waits)
        log(f"  /{address:30}{medians[address]:6.2f} s; {cpu}")
    return {
        "Overview": f"{medians.pop('overview?run=r'):.2f} s",
        "Comparison, of that one run": f"{medians.pop('compare?runs=r'):.2f} s",
        "The slowest other page": f"{max(medians.values()):.2f} s",
    }


def time_first_visit(page, link: str) -> str:
    started = time.perf_counter()
    page.goto(f"{link}#/overview?run=r")
    settle(page)
    return f"{time.perf_counter() - started:.2f} s"


def time_status(db: str) -> str:
    waits = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        subprocess.run([*SLA, "status", "r", "--db", db], check=True, capture_output=True)
        waits.append(time.perf_counter() - started)
    return f"{statistics.median(waits):.2f} s"


def trials_a_second(recorder: Recorder, seconds: float) -> float:
    """Store trials for `seconds`, and return their rate.

    Only the store's part of each trial is done, with no agent or judge to wait for, which is the
    worst case.
    """
    started, done = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < seconds:
        recorder.trial(1, 1e6 + recorder.seq)
        with recorder.database.writing() as connection:  # as RunStore does
            alive = {"status": "running", "heartbeat": database_clock(connection)}
            connection.execute(update(runs).values(seq=recorder.seq, **alive))
        done += 1
    return done / elapsed


def time_run(page, recorder: Recorder, rounds: int) -> dict[str, str]:
    """Measure how much an open overview slows the storing of trials, and the CPU that it adds."""
    recorder.plan("a", "b")
    trials_a_second(recorder, 1)
    visit(page, "overview?run=r")
    page.evaluate(f"() => {{{HIDING}}}")
    slowdowns, cpu, redraws = [], Counter(), []
    page.on("request", lambda request: "/progress" in request.url and redraws.append(request))
    for _ in range(rounds):
        rates = Counter()
        for is_shown in (False, True, True, False):  # so that a steady drift cancels
            before = cpu_seconds()
            page.evaluate("isShown => show(isShown)", is_shown)
            rates[is_shown] += trials_a_second(recorder, PERIOD_SECONDS) / 2
            cpu[is_shown] += (cpu_seconds() - before).total() / (2 * rounds * PERIOD_SECONDS)
        slowdowns.append(1 - rates[True] / rates[False])
        log(f"  trials a second: {rates[False]:.1f} hidden, {rates[True]:.1f} shown")
    log(f"  the chart was redrawn {len(redraws)} times")
    error = statistics.stdev(slowdowns) / rounds**0.5
    return {
        "Slowdown under an open overview": f"{statistics.mean(slowdowns):.1%} ± {error:.1%}",
        "CPU that the open overview adds, of one core": f"{cpu[True] - cpu[False]:.1%}",
    }


def measure(db: str, browser, rounds: int) -> dict[str, str]:
    with closing(Database(db, create=True)) as database, serving(db) as (daemon, link):
        started = time.perf_counter()
        recorder = Recorder(database)
        recorder.fill(TRIALS)
        log(f"{database}: {TRIALS:,} trials, made in {time.perf_counter() - started:.0f} s")
        with closing(browser.new_page()) as page:
            first = time_first_visit(page, link)
            figures = time_pages(page, daemon)
            figures["A browser's first visit, which loads plotly"] = first
            figures["`sla status`"] = time_status(db)
            return figures | (time_run(page, recorder, rounds) if rounds > 1 else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS))
    parser.add_argument("--rounds", type=int, default=5, help="of 12 s; 0 times only the pages")
    options = parser.parse_args()
    if not set(options.kinds) <= set(KINDS):
        parser.error(f"the kinds are {' and '.join(KINDS)}")
    columns = {}
    for kind in options.kinds:
        server = running_postgres() if kind == "postgres" else nullcontext()
        with tempfile.TemporaryDirectory() as folder, server as postgres, chromium() as browser:
            db = postgres.new_database() if postgres else str(Path(folder, "sla.db"))
            columns[KINDS[kind]] = figures = measure(db, browser, options.rounds)
    print(f"| At {TRIALS:,} trials | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for name in figures:
        print(f"| {name} | {' | '.join(column[name] for column in columns.values())} |")


if __name__ == "__main__":
    main()
