"""Works out when a Worker is to be warned that its trial's time or tokens are running out."""

from dataclasses import dataclass
from typing import NamedTuple

_LAST_SHARE = 0.2  # of the time or the tokens, in which a Worker is warned
_CALLS_AT_WARNING = 5
_REPORT_TOKENS = 3000  # for the report itself, and what the gateway adds to a reservation
_BESIDE_THE_FLOOR = 2000  # for what the gateway adds, where it asks for more room than that
_MOST_REPORT_SECONDS = 60.0
_SHORTEST_WITH_RESERVE = 120.0  # a shorter trial cannot spare the time that a model call takes


class TokenUse(NamedTuple):
    """How far an invocation is through its cap on tokens."""

    cap: int
    spent: int
    last_call: int


@dataclass(frozen=True)
class Allowance:
    """What is left to a Worker, as it is about to call its model."""

    timeout: float
    seconds_left: float
    tokens: TokenUse | None = None
    unsent_tokens: int = 0  # the most that its next call adds to the last one
    output_floor: int = 0  # the gateway refuses a call with less room for its reply

    @property
    def seconds_for_work(self) -> float | None:
        """The time that is left apart from that kept for the report, if any is kept."""
        if self.timeout < _SHORTEST_WITH_RESERVE:
            return None
        return self.seconds_left - min(self.timeout / 10, _MOST_REPORT_SECONDS)

    def affords(self, calls: int) -> bool:
        """Return whether the tokens last for that many more calls, the last being the report."""
        if self.tokens is None:
            return True
        cap, spent, last_call = self.tokens
        report = max(_REPORT_TOKENS, self.output_floor + _BESIDE_THE_FLOOR)
        return spent + calls * (last_call + self.unsent_tokens) + report <= cap

    @property
    def is_report_due(self) -> bool:
        seconds = self.seconds_for_work
        return not self.affords(2) or (seconds is not None and seconds <= 0)

    @property
    def warning(self) -> str:
        """What to tell the Worker now. It is empty until the end is near."""
        if self.is_report_due:
            return "[sla: this trial is at its limit. Run nothing more, and give your report now.]"
        short = []
        if self.seconds_left < _LAST_SHARE * self.timeout:
            short.append(f"{max(self.seconds_left, 0):.0f} s")
        if self.tokens:
            left = self.tokens.cap - self.tokens.spent
            if left < _LAST_SHARE * self.tokens.cap or not self.affords(_CALLS_AT_WARNING):
                short.append(f"{left:,} tokens, at about {self.tokens.last_call:,} a call,")
        if not short:
            return ""
        return (
            f"[sla: this trial has {' and '.join(short)} left. Start nothing new: leave the files "
            "working, and give your report.]"
        )
