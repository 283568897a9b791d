"""Follows the gains that long Workers save, to find any that a kill loses."""

import re
import time


class GainLog:
    """Notes when each gain was saved, and for how long it stood in its workspace."""

    def __init__(self):
        self._open = {}  # by place: [gain, saved at, overwritten at]
        self._at_kills = []

    def watching(self, script):
        """Wrap a provider's script, to which Workers report what they save."""

        def answer(request):
            if said := re.match(r"place: (\d+) (\d+) (\d+)\n(saved (\S+)|editing)$", request.text):
                place, now = tuple(map(int, said.groups()[:3])), time.time()
                gains = self._open.setdefault(place, [])
                if gains and gains[-1][2] is None:
                    gains[-1][2] = int(said[5]) / 1000 if said[5] else now
                if said[5]:
                    gains.append([int(said[5]), now, None])
            return script(request)

        return answer

    def note_kill(self):
        self._at_kills.append((time.time(), self._open))
        self._open = {}

    def ages(self, state):
        """Return the seconds for which gains had stood: those that were kept, and those lost.

        A gain is kept if its trial was kept with that gain or a later one from before the kill.
        """
        kept, lost = [], []
        for killed_at, places in self._at_kills:
            for place, gains in places.items():
                scores = [
                    trial.score
                    for trial in state.trials
                    if (trial.epoch, trial.worker, trial.number) == place
                    and trial.outcome == "kept"
                ]
                for gain, saved_at, overwritten_at in gains:
                    is_kept = any(gain <= score <= 1000 * killed_at + 500 for score in scores)
                    (kept if is_kept else lost).append((overwritten_at or killed_at) - saved_at)
        return kept, lost
