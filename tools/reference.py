"""Writes the reference of commands and settings from Typer and pydantic, and the JSON Schemas.

In a page, it replaces only what is between `<!-- generated: NAME -->` and `<!-- end -->`.
"""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from textwrap import fill
from typing import Any

from pydantic import BaseModel
from typer.main import get_command

from evaluators.task_spec import TaskSpec
from orchestrator.cli import app
from orchestrator.config.experiment import ExperimentConfig
from orchestrator.config.json_schema import schema_text, with_unit, written_schema
from orchestrator.config.run import RunConfig

DOCS = Path(__file__).parents[1] / "docs"
_PAGES = ("cli.md", "config.md", "task-yaml.md")
_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_SHARED_OPTIONS = ("--db", "--json")  # the page's opening describes them
_TYPES = {"integer": "whole number", "boolean": "true or false"}
_BOUNDS = {
    "minimum": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
}
Schema = dict[str, Any]


def generated_files() -> dict[Path, str]:
    """Return the text that each file should have."""
    blocks = {
        "commands": _command_sections(),
        "run": _settings_sections(RunConfig, RunConfig.model_fields.keys() - {"task"}),
        "task": _settings_sections(TaskSpec, {"environment", "evaluator"}),
        "experiment": _settings_sections(ExperimentConfig, set()),
    }
    texts = {name: "\n\n".join(parts) for name, parts in blocks.items()}
    pages = {
        path: _BLOCK.sub(lambda old: f"{old[1]}\n{texts[old[2]]}\n\n{old[3]}", path.read_text())
        for path in (DOCS / "reference" / name for name in _PAGES)
    }
    return pages | {DOCS / f"schemas/{file}.json": schema_text(file) for file in ("task", "run")}


def commands(command: Any = None, path: str = "sla") -> Iterator[tuple[str, Any]]:
    """Yield each command that `--help` lists, with the words that call it."""
    command = command or get_command(app)
    yield path, command
    for name, child in getattr(command, "commands", {}).items():
        if not child.hidden:
            yield from commands(child, f"{path} {name}")


def _command_sections() -> Iterator[str]:
    for path, command in commands():
        yield f"{'###' if path.count(' ') > 1 else '##'} `{path}`"
        shown = [each for each in command.params if not each.hidden]
        shared = [each for each in shown if each.opts[0] in _SHARED_OPTIONS]
        rows = [_parameter_row(each) for each in shown if each not in shared]
        named = [each for each in shown if each.required or _is_argument(each)]
        usage = [path, *map(_usage, named), *["[OPTIONS]"] * (len(rows) > len(named))]
        usage += [*map(_usage, shared), *["COMMAND"] * hasattr(command, "commands")]
        yield f"```text\n{' '.join(usage)}\n```"
        yield _paragraph(command.help or "")
        if rows:
            yield _table(("Argument or option", "Default", "Description"), rows)


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _label(parameter: Any) -> str:
    """Return a parameter as it is typed, such as `RUN` or `--name NEW`."""
    value: str = parameter.metavar or parameter.name.upper()
    if _is_argument(parameter):
        return value
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {value}"


def _usage(parameter: Any) -> str:
    label = _label(parameter).rpartition(", ")[2]
    return label if parameter.required or label.startswith("[") else f"[{label}]"


def _parameter_row(parameter: Any) -> tuple[str, ...]:
    text = parameter.help or ""
    if parameter.envvar:
        text += f" The default is `${parameter.envvar}`."
    default = parameter.default
    is_unset = default is None or default is False or default == ""
    shown = "required" if parameter.required else "" if is_unset else f"`{default}`"
    return f"`{_label(parameter)}`", shown, _with_code_marked(text)


def _with_code_marked(text: str) -> str:
    """Mark as code the options and variables that a help text names without backticks."""
    code = r"(`[^`]*`)|(?<![\w-])(--[a-z][a-z-]*|\$[A-Z_]+)"
    return re.sub(code, lambda found: found[1] or f"`{found[2]}`", text)


def _paragraph(text: str) -> str:
    return fill(_with_code_marked(" ".join(text.split())), 120, break_on_hyphens=False)


class _Key:
    """One key of a settings file."""

    def __init__(self, name: str, schema: Schema, definitions: Schema, required: bool) -> None:
        self.name, self._definitions, self._required = name, definitions, required
        self._schema = schema
        self.description = schema.get("description", "")

    def row(self) -> tuple[str, ...]:
        value = self._schema.get("default", [])
        written = value if isinstance(value, str) else json.dumps(value)
        default = "required" if self._required else "" if value == [] else f"`{written}`"
        return f"`{self.name}`", self._kind(self._schema), default, self.description

    def below(self) -> Iterator["_Key"]:
        """Yield the keys under this one, at any depth. A model's are listed only under `model`."""
        form, name = self._forms(self._schema)[0], self.name
        if inner := form.get("items") or _values_of(form):
            form, name = self._forms(inner)[0], name + ("[]" if "items" in form else ".NAME")
        if form.get("title") != "model" or name == "model":
            for key in _keys(form, self._definitions, f"{name}."):
                yield from (key, *key.below())

    def _forms(self, schema: Schema) -> list[Schema]:
        """Return the ways to write a value, apart from null."""
        forms = [each for each in schema.get("anyOf", [schema]) if each.get("type") != "null"]
        return [self._definitions.get(f.get("$ref", "").rpartition("/")[2], f) for f in forms]

    def _kind(self, schema: Schema) -> str:
        """Say what a value is, with its limits."""
        form, *others = self._forms(schema)
        if "enum" in form:
            *first, last = (f"`{choice}`" for choice in form["enum"])
            return f"{', '.join(first)} or {last}"
        kind = form["type"] if isinstance(form["type"], str) else form["type"][0]
        if kind == "array":
            most = f"up to {form['maxItems']} " if "maxItems" in form else ""
            item = self._kind(form["items"]).partition(",")[0]
            return f"list of {most}{item}s"
        words = form.get("title") or _TYPES.get(kind, kind)
        if words == "object":
            words = "section" if "properties" in form else "mapping"
        if others:
            return f"{words}, or a {'list' if others[0]['type'] == 'array' else 'section'}"
        return ", ".join([words, *_limits(form)])


def _limits(form: Schema) -> Iterator[str]:
    def shown(bound: float) -> str:
        return f"{bound:,}" if form.get("title", "count") == "count" else with_unit(bound, form)

    bounds = {words: shown(form[key]) for key, words in _BOUNDS.items() if key in form}
    if bounds.keys() == {"at least", "at most"}:
        yield "{at least} to {at most}".format_map(bounds)
    else:
        yield from (f"{words} {bound}" for words, bound in bounds.items())
    for key, things in (("maxLength", "characters"), ("maxProperties", "entries")):
        if key in form:
            yield f"up to {form[key]:,} {things}"


def _values_of(form: Schema) -> Schema | None:
    return next(iter(form.get("patternProperties", {}).values()), None)


def _keys(section: Schema, definitions: Schema, prefix: str = "") -> list[_Key]:
    required = section.get("required", ())
    return [
        _Key(prefix + name, schema, definitions, name in required)
        for name, schema in section.get("properties", {}).items()
    ]


def _settings_sections(model: type[BaseModel], headings: set[str]) -> Iterator[str]:
    """Yield a table of a file's keys, and then a heading and a table for each of `headings`."""
    schema = written_schema(model)
    if model is ExperimentConfig:
        schema["required"].remove("name")  # `read_experiment` takes it from the file's name
    keys = _keys(schema, schema["$defs"])
    yield _rows(each for key in keys if key.name not in headings for each in (key, *key.below()))
    for key in keys:
        if key.name in headings:
            yield from (f"### `{key.name}`", _paragraph(key.description), _rows(key.below()))


def _rows(keys: Iterable[_Key]) -> str:
    return _table(("Key", "Type", "Default", "Description"), [key.row() for key in keys])


def _table(columns: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = [columns, ("---",) * len(columns), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    for file, text in generated_files().items():
        file.write_text(text)
