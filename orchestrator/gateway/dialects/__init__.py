"""The model APIs that the gateway speaks."""
