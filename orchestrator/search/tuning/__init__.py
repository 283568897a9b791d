"""The rules of the tuner: which constants are marked, and which of their settings to try."""
