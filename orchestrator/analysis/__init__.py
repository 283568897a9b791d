"""This package turns stored runs into curves, comparisons and reports."""
