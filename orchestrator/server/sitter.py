"""The process in which the daemon conducts one run, so that its failure harms no other.

It reads an `ChildArgs` from stdin, and ends when the daemon's end of that pipe closes.
"""

import json
import os
import sys
import threading
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import structlog

from evaluators.machine.slots import Kind, Slots, shared_slots
from evaluators.settings import InputError
from orchestrator.errors import RunBusy, StorageError
from sandbox import SandboxUnavailable


class ChildExit(IntEnum):
    FINISHED = 0
    FAILED = 1  # it may do better another time
    REFUSED = 2
    PAUSED = 3  # by a person, or for a cause that one must see to
    BUSY = 4


@dataclass(frozen=True)
class ChildArgs:
    db: str
    run: str
    overrides: list[str]
    slots_folder: str
    slots: dict[Kind, int]
    last_words: str  # the file in which to say what went wrong


def run_child() -> ChildExit:
    order = ChildArgs(**json.loads(sys.stdin.readline()))
    threading.Thread(target=_die_with_the_daemon, daemon=True).start()
    processors = structlog.get_config()["processors"]
    structlog.configure([lambda _, __, event: {"run": order.run, **event}, *processors])
    folder = Path(order.slots_folder)
    shared_slots.set({kind: Slots(folder, kind, count) for kind, count in order.slots.items()})

    def saying(words: object, status: ChildExit) -> ChildExit:
        Path(order.last_words).write_text(str(words), "utf-8", "replace")
        return status

    from orchestrator.api.run import resume  # slow, and the daemon may die meanwhile

    try:
        run = resume(order.run, db=order.db, overrides=order.overrides)
    except RunBusy:
        return ChildExit.BUSY
    except (InputError, SandboxUnavailable) as error:
        return saying(error, ChildExit.REFUSED)
    except StorageError as error:
        return saying(error, ChildExit.FAILED)
    except Exception as error:
        saying(f"{type(error).__name__}: {error}", ChildExit.FAILED)
        raise
    if run.stop_reason in ("signal", "storage"):
        return saying(run.stop_detail, ChildExit.FAILED)
    return ChildExit.FINISHED if run.status == "finished" else ChildExit.PAUSED


def _die_with_the_daemon() -> None:
    """As abruptly as it did, so that the next daemon finds the run free at once."""
    while os.read(sys.stdin.fileno(), 1):
        pass
    os._exit(ChildExit.FAILED)
