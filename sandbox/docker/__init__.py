"""Sandboxes as Docker containers. The daemon's side of them needs no Linux."""
