"""The method's rules and contexts are defined here, as pure functions of a run's state."""
