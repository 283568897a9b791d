"""The most that `sla doctor --live` spends on one model."""

LIVE_TOKENS = 40_000
LIVE_USD = 0.25
