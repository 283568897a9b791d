"""Defines the dependencies and types that routes ask for in their signatures."""

import re
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from pydantic import AfterValidator, BaseModel, ConfigDict, field_validator

from orchestrator.api.records import Records
from orchestrator.store.database import Database


class Body(BaseModel):
    """The base of request bodies.

    Its subclasses have no docstrings, since those would become part of the OpenAPI document.
    """

    model_config = ConfigDict(extra="forbid")

    @field_validator("*", mode="before")
    @classmethod
    def _reject_unstorable_text(cls, value: object) -> object:
        """Reject text that JSON can hold, but no command line, path or database can."""
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, str) and re.search("[\0\ud800-\udfff]", item):
                raise ValueError("it holds a NUL or half of a surrogate pair")
        return value


def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


def _records(request: Request) -> Records:
    records: Records = request.app.state.records
    return records


def _location(request: Request) -> str:
    return _database(request).url.render_as_string(hide_password=False)


def require_token(request: Request) -> None:
    """Refuse a request that has only the cookie. Routes that can execute code use this.

    A server on another port of the same host may have picked up the cookie.
    """
    if not request.state.has_token:
        raise HTTPException(403, "a browser's cookie cannot do this; use the token or the CLI")


def _printable(name: str) -> str:
    if not name.isprintable():
        raise ValueError("a run's name is printable text")
    return name


TheDatabase = Annotated[Database, Depends(_database)]
TheRecords = Annotated[Records, Depends(_records)]
Location = Annotated[str, Depends(_location)]  # the database's URL, to pass as `db`
# Always in the query or the body: no path could hold a name such as `a/../b`.
RunName = Annotated[str, AfterValidator(_printable)]
