"""This package is the supervisor, which runs inside every sandbox, and the launcher that forks it.

It is copied out of the installation, which sandboxes cannot see, and runs under `python -I -S` on
Python 3.9 or later. So it imports only its own modules and the cheapest of the standard library's:
without a launcher, every import is paid for at each launch.

The kernel's constants have the names that they have in its headers and man pages. "The host" is the
process that opened the sandbox, usually the run process.
"""
