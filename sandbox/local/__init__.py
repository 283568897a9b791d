"""Sandboxes on the host's own kernel."""
