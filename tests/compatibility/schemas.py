"""Describes settings and HTTP routes, from their JSON Schemas."""

from pydantic.json_schema import GenerateJsonSchema, NoDefault

from tests.compatibility.comparison import BOUNDS, group, named


class _SettingsSchema(GenerateJsonSchema):
    """Adds the defaults that come from a factory, and the other spellings of a runbook's keys."""

    def get_default_value(self, schema):
        if "default_factory" in schema and not schema.get("default_factory_takes_data"):
            return schema["default_factory"]()
        return schema.get("default", NoDefault)

    def model_schema(self, schema):
        found = super().model_schema(schema)
        for spelling in getattr(schema["cls"], "spellings", {}):
            found["properties"].setdefault(spelling, {})
        return found


def describe_settings(model):
    schema = model.model_json_schema(schema_generator=_SettingsSchema)
    return _describe(schema, schema.get("$defs", {}))


def describe_openapi(document):
    schemas = document["components"]["schemas"]
    routes = {
        f"{method.upper()} {path}": _route(operation, schemas)
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
    }
    fields = {name: named(schema.get("properties", ())) for name, schema in schemas.items()}
    return group(routes | {"schemas": group(fields)})


def _route(operation, schemas):
    members = {
        f"{each['in']} {each['name']}": _required(each) | _describe(each["schema"], schemas)
        for each in operation.get("parameters", ())
    }
    if body := operation.get("requestBody"):
        schema = body["content"]["application/json"]["schema"]
        members["body"] = _required(body) | _describe(schema, schemas)
    for status, response in operation["responses"].items():
        for media, content in response.get("content", {}).items():
            schema = content.get("schema", {})
            name = schema.get("items", schema).get("$ref", "").rpartition("/")[2]
            members[f"{status} {media}"] = {"schema": name} if name else {}
    return group(members)


def _required(part):
    return {"required": True} if part.get("required") else {}


def _describe(schema, definitions):
    """Merge the alternatives of a union. Those that a `type` key selects stay apart."""
    variants, node, members = list(_variants(schema, definitions)), {}, {}
    given = [variant for variant in variants if variant.get("type") != "null"]
    if all("type" in variant for variant in variants):
        node["types"] = sorted({variant["type"] for variant in variants})
    if given and all("enum" in variant or "const" in variant for variant in given):
        node["choices"] = [c for each in given for c in each.get("enum") or [each["const"]]]
    for bound in BOUNDS:
        if values := [variant[bound] for variant in given if bound in variant]:
            node[bound] = max(values) if "max" in bound.lower() else min(values)
    for variant in given:
        members |= _members(variant, definitions)
    # A section's default is the sum of its keys' defaults, and grows with them.
    if "default" in schema and not (members and isinstance(schema["default"], dict)):
        node["default"] = schema["default"]
    return node | group(members)


def _variants(schema, definitions):
    if "$ref" in schema:
        yield from _variants(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    elif alternatives := schema.get("anyOf") or schema.get("oneOf"):
        for alternative in alternatives:
            yield from _variants(alternative, definitions)
    else:
        yield schema


def _members(schema, definitions):
    properties = schema.get("properties", {})
    members = {
        key: _required({"required": key in schema.get("required", ())})
        | _describe(value, definitions)
        for key, value in properties.items()
    }
    if "const" in properties.get("type", {}):
        return {f"type: {properties['type']['const']}": group(members)}
    for key, label in (("items", "each item"), ("additionalProperties", "each value")):
        if isinstance(schema.get(key), dict):
            members[label] = _describe(schema[key], definitions)
    return members
