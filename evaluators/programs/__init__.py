"""These programs run inside sandboxes, on the task's interpreter.

They need only the standard library of Python 3.8, and import little, since every evaluation
launches them. The prefix keeps their names clear of a task's own modules.
"""
