"""Prepares the interpreter, files and variables that a task gives its sandboxes."""
