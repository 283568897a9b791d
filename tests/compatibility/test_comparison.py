"""Each kind of break is reported by name, and each kind of addition passes."""

from dataclasses import make_dataclass
from inspect import Parameter, Signature
from typing import Annotated, Literal

import pytest
import typer
from fastapi import FastAPI
from pydantic import Field, create_model
from typer.main import get_command

from tests.compatibility.comparison import breaks
from tests.compatibility.json_output import describe_value
from tests.compatibility.schemas import describe_openapi, describe_settings
from tests.compatibility.signatures import describe_exports, describe_function
from tests.compatibility.surface import describe_command, describe_views


def command(**parameters):
    """Describe a command whose parameters are given as (annotation, default)."""

    def function(): ...

    function.__annotations__ = {name: given[0] for name, given in parameters.items()}
    function.__signature__ = Signature(
        Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
        for name, (annotation, default) in parameters.items()
    )
    app = typer.Typer(add_completion=False)
    app.command()(function)
    return describe_command(get_command(app))


def settings(**fields):
    section = create_model("Section", **fields)
    return describe_settings(create_model("File", section=(section | None, None)))


def returning(*fields, name="Hidden"):
    def function() -> list[make_dataclass(name, [(field, int) for field in fields])]: ...

    return describe_exports({"function": function})


def exported(base=object, **attributes):
    return describe_exports({"Public": type("Public", (base,), attributes)})


def route(endpoint=lambda run: None, method="get", path="/status"):
    app = FastAPI()
    getattr(app, method)(path)(endpoint)
    return describe_openapi(app.openapi())


def posting(name="Order", **fields):
    def endpoint(body: create_model(name, **fields)): ...

    return route(endpoint, "post")


def view(*columns):
    return describe_views({"v": {"columns": columns}})


function = describe_function
NEEDED, TEXT, NUMBER = (str, Parameter.empty), (str, "x"), (int, 1)
AB, A = (Literal["a", "b"], "a"), (Literal["a"], "a")
REMOVED = "was removed or renamed"

# The earlier description, the later one, and what the report says.
BREAKS = [
    (command(a=TEXT), command(b=TEXT), f"--a: {REMOVED}"),
    (command(a=NEEDED, b=NEEDED), command(b=NEEDED, a=NEEDED), "A: position changed from 0 to 1"),
    (command(), command(a=NEEDED), "A: is new and required"),
    (command(a=TEXT), command(a=(Annotated[str, typer.Option()], NEEDED[1])), "--a: is now req"),
    (command(a=TEXT), command(a=(str, "y")), "--a: default changed from 'x' to 'y'"),
    (command(a=AB), command(a=A), "--a: choices changed"),
    (command(a=(str, "a")), command(a=AB), "--a: choices changed from none"),
    (command(a=(Annotated[str, typer.Option("--a", "-a")], "x")), command(a=TEXT), "--a: flags"),
    (command(a=(bool, False)), command(a=(int, 0)), "--a: takes_value changed"),
    (command(a=(list[str], None)), command(a=(str, None)), "--a: repeats changed"),
    (command(a=NUMBER), command(a=(Annotated[int, typer.Option(min=1)], 1)), "--a: minimum"),
    (settings(a=TEXT), settings(b=TEXT), f"section > a: {REMOVED}"),
    (settings(a=TEXT), settings(a=str), "section > a: is now required"),
    (settings(), settings(a=str), "section > a: is new and required"),
    (settings(a=NUMBER), settings(a=(int, 2)), "section > a: default changed from 1 to 2"),
    (settings(a=(list, Field(default_factory=list))), settings(a=(list, [1])), "a: default"),
    (settings(a=AB), settings(a=A), "section > a: choices changed"),
    (settings(a=list[AB[0]]), settings(a=list[A[0]]), "a > each item: choices changed"),
    (settings(a=(float, 1)), settings(a=NUMBER), "section > a: types changed"),
    (settings(a=(int, Field(le=9))), settings(a=(int, Field(le=8))), "a: maximum changed"),
    (function(lambda a: 0), function(lambda b: 0), f"a: {REMOVED}"),
    (function(lambda a, b: 0), function(lambda b, a: 0), "a: position changed"),
    (function(lambda a: 0), function(lambda *, a: 0), "a: position changed from 0 to none"),
    (function(lambda a: 0), function(lambda a, /: 0), "a: by_keyword changed"),
    (function(lambda a=1: 0), function(lambda a=2: 0), "a: default changed"),
    (function(lambda: 0), function(lambda *, a: 0), "a: is new and required"),
    (returning("a", "b"), returning("a"), f"function > return value > b: {REMOVED}"),
    (exported(a=property(lambda self: 0)), exported(), f"Public > a: {REMOVED}"),
    (exported(a=lambda self, b: 0), exported(a=lambda self: 0), f"Public > a > b: {REMOVED}"),
    (exported(OSError), exported(Exception), "Public: bases changed"),
    (route(), route(path="/state"), f"GET /status: {REMOVED}"),
    (route(), route(method="post"), f"GET /status: {REMOVED}"),
    (route(), route(lambda run, a: 0), "GET /status > query a: is new and required"),
    (posting(a=TEXT), posting(b=TEXT), f"POST /status > body > a: {REMOVED}"),
    (posting(a=TEXT), posting("Other", a=TEXT), f"schemas > Order: {REMOVED}"),
    (describe_value([{"a": 1}]), describe_value([{"b": 1}]), f"each item > a: {REMOVED}"),
    (view("a", "b"), view("a"), f"v > b: {REMOVED}"),
    (view("a", "b"), view("a", "c", "b"), "v > b: position changed from 1 to 2"),
]
ADDITIONS = [
    (command(a=TEXT), command(b=TEXT, a=TEXT)),
    (command(a=A), command(a=AB)),
    (command(a=AB), command(a=(str, "a"))),
    (command(a=TEXT), command(a=(Annotated[str, typer.Option("--a", "-a")], "x"))),
    (settings(a=str), settings(b=TEXT, a=TEXT)),
    (settings(), settings(a=(create_model("New", b=str) | None, None))),
    (settings(a=NUMBER), settings(a=(float | None, 1))),
    (settings(a=(int, Field(le=8))), settings(a=(int, Field(le=9)))),
    (function(lambda a: 0), function(lambda a=1, b=2, *, c=3: 0)),
    (function(lambda *, a=1, b=2: 0), function(lambda b=2, *, a=1: 0)),
    (returning("a"), returning("b", "a", name="Renamed")),
    (exported(Exception), exported(OSError, a=lambda self, b: 0)),
    (route(), route(lambda run, a=1: 0)),
    (posting(a=TEXT), posting(a=TEXT, b=TEXT)),
    (describe_value({"a": None}), describe_value({"b": 1, "a": {"c": 1}})),
    (view("a"), view("a", "b")),
]


@pytest.mark.parametrize(("old", "new", "report"), BREAKS, ids=[case[2] for case in BREAKS])
def test_a_break_is_reported_by_name(old, new, report):
    assert report in "\n".join(breaks(old, new))
    assert not list(breaks(old, old))


@pytest.mark.parametrize(("old", "new"), ADDITIONS)
def test_an_addition_passes(old, new):
    assert old != new
    assert not list(breaks(old, new))
