"""The supervisor, which runs inside every sandbox, and the launcher that forks it.

This package is copied out of the installation, which sandboxes cannot see, and runs under
`python -I -S`, perhaps an older one than the daemon's. So it imports only its own modules and the
cheapest of the standard library's: without a launcher, every import is paid for at each launch.
"""
