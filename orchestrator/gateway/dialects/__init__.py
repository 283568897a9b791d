"""Each module here speaks one model API. `base.py` has the interface, and says how to add one."""
