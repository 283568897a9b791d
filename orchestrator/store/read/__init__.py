"""This package holds the queries behind `sla status`, the dashboard and reports."""
