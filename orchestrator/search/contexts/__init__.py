"""Builds the text that one invocation sees."""
