"""Runs the search. Start with `loop.py`, which is the method.

`runner.py` takes the run's lease, has `startup` make its parts, and calls the loop. In each epoch
`epoch.py` gets a plan from the Advisor, `trial.py` runs the Workers' trials, and `outcome.py`
decides what came of each.
"""
