"""This module makes JSON Schemas of the settings files, which editors complete and check them by.

Pydantic's own schema describes values once they are read. These describe them as they are written,
such as `50M` for a count. They never refuse a usual spelling, but check less than the models do.
"""

import json
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, NoDefault
from pydantic_core import core_schema

from evaluators.evaluator_spec import Margin
from evaluators.settings import units
from evaluators.task_fields import as_list, read_direction
from evaluators.task_spec import TaskSpec
from orchestrator.config.model import ModelConfig
from orchestrator.config.practices import one_or_more
from orchestrator.config.run import RunConfig, without_dollar_sign
from orchestrator.config.search import read_auto_or_count

_NUMBER_WITH_UNIT = r"\+?\.?[0-9][0-9A-Za-z_.,+ -]*"
# The units in which an amount is shown, largest first.
_UNITS = {
    "count": {"M": 10**6, "k": 1000},
    "duration": {"h": 3600, "m": 60, "s": 1},
    "size": {"GiB": 1 << 30, "MiB": 1 << 20, "KB": 1000},
}


def _amount(title: str, *examples: str, pattern: str = _NUMBER_WITH_UNIT) -> JsonSchemaValue:
    amount = {"title": title, "type": ["number", "string"], "pattern": f"^({pattern})$"}
    return amount | {"examples": examples} if examples else amount


# What each validator lets a user write, beyond the type that it returns.
_SPELLINGS: dict[Callable[..., Any], JsonSchemaValue] = {
    units.read_count: _amount("count"),
    units.read_count_or_zero: _amount("count"),
    units.read_duration: _amount("duration", "90s", "30m", "2h"),
    units.read_size: _amount("size", "512MiB", "4GiB"),
    read_auto_or_count: _amount("`auto` or a count", "auto", pattern=f"auto|{_NUMBER_WITH_UNIT}"),
    without_dollar_sign: _amount("dollars", pattern=rf"\$?{_NUMBER_WITH_UNIT}"),
}


def schema_text(file: str) -> str:
    """Return the schema of task.yaml for `task`, or of run.yaml for `run`, as JSON."""
    files: dict[str, tuple[type[BaseModel], type[GenerateJsonSchema]]]
    files = {"task": (TaskSpec, _AsWritten), "run": (RunConfig, _Partial)}
    model, generator = files[file]
    schema = {"$schema": generator.schema_dialect, "title": f"{file}.yaml"}
    return json.dumps(schema | model.model_json_schema(schema_generator=generator), indent=2) + "\n"


def written_schema(model: type[BaseModel]) -> JsonSchemaValue:
    """Return the schema of a complete file of any settings."""
    return model.model_json_schema(schema_generator=_AsWritten)


def with_unit(value: Any, schema: JsonSchemaValue) -> Any:
    """Return a count, a duration or a size as a user would write it, such as `30m` for 1800."""
    for unit, size in _UNITS.get(schema.get("title", ""), {}).items():
        if value and value % size == 0:
            return f"{value // size:.0f}{unit}"
    return value


class _AsWritten(GenerateJsonSchema):
    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        # Pydantic leaves a bound that follows a validator under its own name, such as `le`.
        names = self.ValidationsMapping.numeric
        return {names.get(key, key): value for key, value in super().generate_inner(schema).items()}

    def function_before_schema(
        self, schema: core_schema.BeforeValidatorFunctionSchema
    ) -> JsonSchemaValue:
        read = super().function_before_schema(schema)
        validator = schema["function"]["function"]
        if validator in (as_list, one_or_more):
            return {"anyOf": [read["items"], read]}
        if validator is read_direction:
            return {"anyOf": [read, {"type": "string", "pattern": "^[Mm][Aa][Xx]|^[Mm][Ii][Nn]"}]}
        if validator in _SPELLINGS:
            return {k: v for k, v in read.items() if k != "anyOf"} | _SPELLINGS[validator]
        return read

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        if schema["cls"] is Margin:
            return _amount("number or percentage", "2%", pattern=f"{_NUMBER_WITH_UNIT}%?")
        section = super().model_schema(schema)
        del section["title"], section["description"]  # the class's, which are for developers
        if schema["cls"] is ModelConfig:
            return section | {"title": "model", "type": ["object", "string"], "pattern": ".+/.+"}
        return section | {"type": ["object", "null"]}  # a heading with nothing under it

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | {"type": ["string", "number"]}  # as in `name: 3.10`

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        words = "[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF"
        return {"type": ["boolean", "string"], "pattern": f"^({words})$"}

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        field = super().default_schema(schema)
        if "default" in field:
            field["default"] = with_unit(field["default"], field)
        return field

    def get_default_value(self, schema: core_schema.WithDefaultSchema) -> Any:
        default = super().get_default_value(schema)
        return NoDefault if default is None or isinstance(default, BaseModel) else default

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value


class _Partial(_AsWritten):
    """Requires no key, since `--task` and `--set` can complete a run's file."""

    def field_is_required(self, field: object, total: bool) -> bool:
        return False
