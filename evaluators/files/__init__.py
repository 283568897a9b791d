"""Trees of files, and how they are written to folders and read back."""
