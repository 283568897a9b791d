"""Chooses, proposes and reviews practices."""
