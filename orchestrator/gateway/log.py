"""This module logs the gateway's warnings."""

import structlog


def warn(event: str, **fields: object) -> None:
    # Unconfigured, structlog prints to stdout, which belongs to the program that embeds us.
    if structlog.is_configured():
        structlog.get_logger().warning(event, **fields)
