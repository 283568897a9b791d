"""This package builds the text that one invocation sees."""
