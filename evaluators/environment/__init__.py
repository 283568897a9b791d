"""This package prepares the interpreter, files and variables of a task's sandboxes."""
