"""This package defines trees of files, writes them to folders and reads them back."""
