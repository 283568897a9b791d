"""The process of one run of an experiment. It logs to stderr, and names a failure on stdout."""

import os
import signal
import sys
import threading

_LONGEST_CAUSE = 2000  # stdout is read only after the exit, so it must fit in a pipe


def _end_with_the_experiment() -> None:
    """Our stdin closes when its process ends, however that comes about."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


def main(run: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback, until the engine listens for it
    threading.Thread(target=_end_with_the_experiment, daemon=True).start()

    import structlog

    from evaluators.settings import InputError
    from orchestrator.api.run import resume
    from orchestrator.cli.live_progress import log_plainly
    from orchestrator.errors import RunBusy, StorageError
    from sandbox import SandboxError

    log_plainly()
    processors = structlog.get_config()["processors"]
    structlog.configure(processors=[lambda _, __, event: {"run": run, **event}, *processors])
    try:
        resume(run)
    except (InputError, RunBusy, StorageError, SandboxError, OSError) as error:
        print(str(error)[-_LONGEST_CAUSE:])
        sys.exit(1)


if __name__ == "__main__":
    main(sys.argv[1])
