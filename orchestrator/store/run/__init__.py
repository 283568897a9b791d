"""This package holds one run's rows: `History` reads them, and `Transaction` writes them."""
