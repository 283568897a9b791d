"""This package runs sandboxes directly on this machine's kernel."""
