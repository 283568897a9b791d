"""This package identifies the machine, and shares it between agents and evaluations."""
