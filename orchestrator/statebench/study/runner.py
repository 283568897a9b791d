"""This module trains a study's models in parallel, and stores each result as it arrives."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from importlib.util import find_spec
from multiprocessing import active_children, get_context, parent_process
from pathlib import Path

from orchestrator.errors import InputError, StorageError, install_command
from orchestrator.statebench.study.config import StudyConfig, TrainingRun
from orchestrator.statebench.study.plot import write_plot
from orchestrator.statebench.study.results import (
    ModelResult,
    StudyResults,
    read_results,
    write_results,
)

RESULTS, PLOT = "results.json", "plot.html"
_PROCESSES_ON_A_GPU = 8


def run_study(
    config: StudyConfig,
    folder: Path,
    device: str | None = None,
    processes: int | None = None,
    on_result: Callable[[ModelResult, int], None] = lambda result, left: None,
) -> StudyResults:
    """Train the models that `folder` has no result for, and write the plot."""
    try:
        done = {model.run: model for model in read_results(folder / RESULTS, config)}
        missing = [run for run in config.runs() if run not in done]
        trained = _train(config, missing, _usable_device(device), processes) if missing else ()
        folder.mkdir(parents=True, exist_ok=True)
        for count, result in enumerate(trained, 1):
            done[result.run] = result
            write_results(folder / RESULTS, StudyResults(config, list(done.values())))
            on_result(result, len(missing) - count)
        results = StudyResults(config, [done[run] for run in config.runs()])
        write_plot(folder / PLOT, results)
    except OSError as error:
        raise StorageError(f"cannot write the study to {folder}: {error.strerror}") from None
    return results


def _usable_device(name: str | None) -> str:
    if not find_spec("torch"):
        raise InputError(f"a study needs the `study` extra: {install_command('study')}")
    from orchestrator.statebench.study.training import usable_device

    return usable_device(name)


def _train(
    config: StudyConfig, runs: Sequence[TrainingRun], device: str, processes: int | None
) -> Iterator[ModelResult]:
    from orchestrator.statebench.study.training import train_and_score

    if processes is None:
        cores = len(os.sched_getaffinity(0))
        processes = cores if device == "cpu" else min(cores, _PROCESSES_ON_A_GPU)
    others = set(active_children())
    pool = ProcessPoolExecutor(processes, get_context("spawn"), _follow_parent)
    try:
        for future in as_completed([pool.submit(train_and_score, config, r, device) for r in runs]):
            yield future.result()
    except BrokenExecutor:
        raise InputError(
            "a training process was killed, probably for lack of memory; "
            "run the study again with fewer --processes"
        ) from None
    finally:
        for process in set(active_children()) - others:
            process.terminate()
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent process, and end when the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_after_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_after_parent, daemon=True).start()
