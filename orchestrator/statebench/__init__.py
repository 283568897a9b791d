"""This package runs StateBench on a model. The cases are in `evaluators.statebench`."""
