"""Implements the daemon, `sla serve`: its queue, HTTP API and dashboard."""
