"""This package chooses, proposes and reviews practices."""
