"""Describes functions, classes and the objects that they return.

It imports only the standard library, since a judge runs it too.
"""

import dataclasses
import inspect
import typing
from functools import cached_property


def describe_function(function, is_method=False):
    members, parameters = {}, list(inspect.signature(function).parameters.values())
    for position, parameter in enumerate(parameters[is_method:]):
        stars = {parameter.VAR_POSITIONAL: "*args", parameter.VAR_KEYWORD: "**kwargs"}
        node = members[stars.get(parameter.kind, parameter.name)] = {}
        if parameter.kind <= parameter.VAR_POSITIONAL:
            node["position"] = position
        if parameter.kind in stars:
            continue
        if parameter.kind != parameter.POSITIONAL_ONLY:
            node["by_keyword"] = True
        if parameter.default is parameter.empty:
            node["required"] = True
        else:
            node["default"] = repr(parameter.default)
    return {"kind": "function", "members": members}


def describe_exports(exports):
    """Describe a mapping of public names. No other class is named, so any other may be renamed."""
    names = {value: name for name, value in exports.items()}

    def function(value, seen, is_method=False):
        node = describe_function(value, is_method)
        if result := contents(typing.get_type_hints(value).get("return"), seen):
            node["members"]["return value"] = result
        return node

    def contents(annotation, seen):
        members = {}
        for found in _record_classes(annotation):
            if found in names:
                members[names[found]] = {}
            elif found not in seen:
                members |= attributes(found, {*seen, found})
        return {"members": members} if members else {}

    def attributes(cls, seen):
        members = {
            name: contents(annotation, seen)
            for name, annotation in typing.get_type_hints(cls).items()
            if name in _field_names(cls) and not name.startswith("_")
        }
        for position, name in enumerate(getattr(cls, "_fields", ())):
            members[name]["position"] = position
        for name, value in _own_attributes(cls):
            if isinstance(value, property | cached_property):
                getter = value.fget if isinstance(value, property) else value.func
                members[name] = contents(typing.get_type_hints(getter).get("return"), seen)
            elif inspect.isfunction(value):
                members[name] = function(value, seen, is_method=True)
            elif isinstance(value, classmethod | staticmethod):
                members[name] = describe_function(getattr(cls, name))
        return members

    def exported_class(cls):
        public = [b for b in cls.__mro__[1:-1] if b in names or b.__module__ == "builtins"]
        members = attributes(cls, {cls})
        if not _field_names(cls) and inspect.isfunction(cls.__init__):
            members["__init__"] = describe_function(cls.__init__, is_method=True)
        bases = [names.get(base, base.__name__) for base in public]
        return {"kind": "class", "bases": bases, "members": members}

    return {
        "members": {
            name: exported_class(value) if inspect.isclass(value) else function(value, set())
            for name, value in exports.items()
        }
    }


def _field_names(cls):
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls)]
    return [*getattr(cls, "_fields", ()), *getattr(cls, "model_fields", ())]


def _record_classes(annotation):
    if inspect.isclass(annotation) and _field_names(annotation):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _record_classes(argument)


def _own_attributes(cls):
    for base in reversed(cls.__mro__):
        if base.__module__.partition(".")[0] not in ("builtins", "pydantic"):
            for name, value in vars(base).items():
                if not name.startswith("_") or name in ("__enter__", "__exit__"):
                    yield name, value
