"""This package runs sandboxes as Docker containers. The host's side of them needs no Linux."""
