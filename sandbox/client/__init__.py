"""This package is the host's end of the connection to a sandbox's supervisor."""
