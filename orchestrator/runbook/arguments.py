"""Parses an agent's command line inside the harness, which must neither print nor exit."""

from argparse import ArgumentParser
from typing import Any, NoReturn

from orchestrator.errors import InputError


class HelpWanted(Exception):
    """The arguments asked for help. The message is the help text."""


class BadUsage(InputError):
    """The arguments do not fit the command."""


class QuietParser(ArgumentParser):
    """An argument parser that raises what another would print."""

    def print_help(self, file: Any = None) -> NoReturn:
        raise HelpWanted(self.format_help())

    def error(self, message: str) -> NoReturn:
        raise BadUsage(f"{message}\n{self.format_usage().strip()}")
