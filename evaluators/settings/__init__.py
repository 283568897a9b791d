"""This package reads settings files, and says exactly what is wrong with them."""

from evaluators.errors import InputError
from evaluators.settings.base import SettingsModel, suggestion
from evaluators.settings.document import Document, decode_text, read_document
from evaluators.settings.units import Count, CountOrZero, Duration, Size

__all__ = [
    "Count",
    "CountOrZero",
    "Document",
    "Duration",
    "InputError",
    "SettingsModel",
    "Size",
    "decode_text",
    "read_document",
    "suggestion",
]
