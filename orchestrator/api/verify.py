"""Has a run's result measured afresh against its seed."""

import shlex
import time
from contextlib import closing
from pathlib import Path

import structlog

from evaluators.task import Task
from orchestrator.api.control import await_request
from orchestrator.config.verify import FEWEST_ROUNDS, MOST_ROUNDS
from orchestrator.engine.leaders import leaders_of
from orchestrator.engine.verification import require_verifiable
from orchestrator.engine.verify_requests import REQUEST
from orchestrator.errors import InputError, RunSuspended
from orchestrator.search.lanes import SEED
from orchestrator.search.verification import CannotVerify, Verification
from orchestrator.store.database import Database
from orchestrator.store.read.run import RunBrowser
from orchestrator.store.run.requests import add_request, withdraw_request
from orchestrator.store.run.verifications import verification_made_in

_POLL_SECONDS = 1.0
log = structlog.get_logger()


def verify(
    run: str,
    candidate: int | str | None = None,
    *,
    rounds: int | None = None,
    db: str | Path | None = None,
) -> Verification:
    """Measure a candidate and the seed in alternation, store the change, and return it.

    By default the candidate is the best, once the undecided leaders have had their duels with it.
    """
    if rounds is not None and not FEWEST_ROUNDS <= rounds <= MOST_ROUNDS:
        raise InputError(f"--rounds: give {FEWEST_ROUNDS} to {MOST_ROUNDS:,}")
    with closing(Database(db)) as database:
        with database.reading() as connection:
            browser = RunBrowser(connection, database.content, run)
            history = browser.history
            chosen = None if candidate is None else browser.report.summary(candidate).candidate
            try:
                require_verifiable(history, chosen)
            except CannotVerify as why:
                raise InputError(f"not verified: {why}") from None
            spec = Task.from_files(history.settings().task).spec
            best = history.best()
            if chosen is None and (leaders := leaders_of(spec, history)):
                log.info(_describe_duels(run, best.id, [each.id for each in leaders]))
            elif chosen is None and best.id == SEED:
                return Verification.of_unbeaten_seed(best.score)
        request = add_request(database, run, REQUEST, {"candidate": chosen, "rounds": rounds})
        seq = _await_verification(database, run, request)
        with database.reading() as connection:
            return verification_made_in(RunBrowser(connection, database.content, run).history, seq)


def _describe_duels(run: str, best: int, leaders: list[int]) -> str:
    """Say that the leaders' duels come before the verification, and how to do without them."""
    command = shlex.join(["sla", "verify", run, str(leaders[0] if best == SEED else best)])
    who = f"candidate{'s' * (len(leaders) > 1)} {', '.join(map(str, leaders))}"
    return (
        f"{who} may beat the best, so the undecided duels go on first. That can take minutes, "
        f"and --rounds does not limit it. `{command}` skips the duels"
    )


def _await_verification(database: Database, run: str, request: int) -> int:
    """Return the seq of the reply. An interruption withdraws the request."""
    try:
        if (seq := await_request(database, run, request, wait=0).seq) is None:
            log.info("the run is live; waiting while its own process takes the measurements")
        while seq is None:
            time.sleep(_POLL_SECONDS)
            seq = await_request(database, run, request, wait=0).seq
    except (KeyboardInterrupt, RunSuspended):
        withdraw_request(database, request)
        raise RunSuspended("interrupted; nothing was verified") from None
    return seq
