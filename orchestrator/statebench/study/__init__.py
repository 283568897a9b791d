"""This package trains small models on short traces, and scores them on long ones.

`data`, `models` and `training` import PyTorch, which the `study` extra installs.
"""
