"""One run's rows: `History` reads them, and a `Transaction` writes them."""
