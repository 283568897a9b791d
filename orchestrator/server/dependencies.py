"""What routes ask for in their signatures."""

import re
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from pydantic import AfterValidator, BaseModel, ConfigDict, field_validator

from orchestrator.api.records import Records
from orchestrator.store.database import Database


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @field_validator("*", mode="before")
    @classmethod
    def _could_be_an_argument(cls, value: object) -> object:
        """JSON can hold text that no command line, path or database can."""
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
    """For what can execute code. A cookie may have been picked up by a server on another port."""
    if not request.state.has_token:
        raise HTTPException(403, "a browser's cookie cannot do this; use the token or the CLI")


def _printable(name: str) -> str:
    if not name.isprintable():
        raise ValueError("a run's name is printable text")
    return name


TheDatabase = Annotated[Database, Depends(_database)]
TheRecords = Annotated[Records, Depends(_records)]
Location = Annotated[str, Depends(_location)]  # of the database, as `db`
# Always in the query or the body: no path could hold a name such as `a/../b`.
RunName = Annotated[str, AfterValidator(_printable)]
