"""Queries for people: status, the dashboard and reports."""
