"""This module renders the prompt templates: the bundled ones, or a user's of the same names."""

from functools import cache
from typing import Any

from jinja2 import (
    ChoiceLoader,
    DictLoader,
    Environment,
    FileSystemLoader,
    StrictUndefined,
    TemplateError,
)
from jinja2.exceptions import TemplateSyntaxError
from jinja2.sandbox import SandboxedEnvironment

from evaluators.files.tree import Tree
from orchestrator import text
from orchestrator.errors import InputError
from orchestrator.package_data import PROMPTS

_CACHE_BREAK = "\0"  # no text that reaches a template holds one
# A user's template is a program: its expressions raise what Python's do.
_TEMPLATE_MISTAKES = (
    TemplateError,
    TypeError,
    ValueError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)


class Templates:
    """The prompt templates of one run, in which the user's `files` override the bundled ones."""

    def __init__(self, files: Tree) -> None:
        overrides = {
            name: file.content.decode() for name, file in files.items() if name.endswith(".j2")
        }
        self._jinja = _environment(SandboxedEnvironment, overrides) if overrides else _bundled()
        for name in overrides:
            try:
                self._jinja.get_template(name)
            except TemplateSyntaxError as error:
                raise InputError(
                    f"context.prompts: {name}, line {error.lineno}: {error.message}"
                ) from None

    def render(self, name: str, **values: Any) -> tuple[str, str]:
        """Render a template, and return the parts before and after `{{ cache_break }}`."""
        try:
            rendered = self._jinja.get_template(f"{name}.j2").render(values)
        except _TEMPLATE_MISTAKES as error:
            raise InputError(f"context.prompts: {name}.j2: {error}") from None
        stable, _, rest = rendered.rpartition(_CACHE_BREAK)
        return text.clean(stable), text.clean(rest).strip() + "\n"


@cache
def _bundled() -> Environment:
    """Return the Jinja environment for the bundled templates.

    They need no sandbox, which would take most of the time to render them.
    """
    return _environment(Environment, {})


def _environment(kind: type[Environment], overrides: dict[str, str]) -> Environment:
    jinja = kind(
        loader=ChoiceLoader([DictLoader(overrides), FileSystemLoader(PROMPTS)]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    jinja.filters.update(quote=text.quote, clip=text.clip, number=text.number)
    jinja.globals["cache_break"] = _CACHE_BREAK
    return jinja
