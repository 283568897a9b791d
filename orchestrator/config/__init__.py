"""This package defines a run's settings (`run.py`) and loads them (`load.py`)."""
