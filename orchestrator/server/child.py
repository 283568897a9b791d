"""The daemon's handle on the process of one run."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from orchestrator.server.capacity import Allocation
from orchestrator.server.sitter import ChildArgs
from orchestrator.store.queue import QueueEntry
from orchestrator.text import clip

_LAST_WORDS_SIZE = 4000


class RunProcess:
    def __init__(self, entry: QueueEntry, share: Allocation, order: ChildArgs) -> None:
        self.entry, self.share = entry, share
        self.signals: set[signal.Signals] = set()
        self._last_words = Path(order.last_words)
        self._last_words.unlink(missing_ok=True)
        gpus = {} if share.gpus is None else {"CUDA_VISIBLE_DEVICES": ",".join(share.gpus)}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "orchestrator", "sit"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=os.environ | gpus,
            start_new_session=True,  # Ctrl-C is for the daemon, which passes it on
        )
        assert self._process.stdin
        self._pipe = self._process.stdin
        with suppress(BrokenPipeError):  # its status will tell
            self._pipe.write(f"{json.dumps(asdict(order))}\n".encode())

    @property
    def status(self) -> int | None:
        return self._process.poll()

    @property
    def last_words(self) -> str:
        with suppress(OSError):
            if words := self._last_words.read_text("utf-8"):
                return clip(words, _LAST_WORDS_SIZE)
        status = self._process.returncode
        how = f"by signal {-status}" if status < 0 else f"with status {status}"
        return f"its process ended {how}"

    def send_once(self, sent: signal.Signals) -> None:
        """A second SIGINT would interrupt the trials that the first lets finish."""
        if sent not in self.signals:
            self.signals.add(sent)
            self._process.send_signal(sent)

    def close(self) -> None:
        self._pipe.close()
