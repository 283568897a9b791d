"""This package finds the answer in a model's reply, whichever role the model has."""
