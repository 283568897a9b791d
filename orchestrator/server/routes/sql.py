"""Defines the route for users' own SQL.

Each query runs in a process of its own, since it can take any amount of time and memory.
"""

import os
import subprocess
import sys

from fastapi import APIRouter, Depends, HTTPException, Response
from pydantic import Field

from orchestrator.errors import InputError
from orchestrator.server.dependencies import Body, Location, require_token

router = APIRouter(prefix="/api", tags=["inspecting"])
QUERY_SECONDS = 60
_BAD_INPUT = 2


class Query(Body):
    query: str = Field(max_length=30_000)


# A privileged Postgres role can read files and run programs even in a read-only transaction.
@router.post("/sql", dependencies=[Depends(require_token)], response_model=list[dict[str, object]])
def sql(db: Location, body: Query) -> Response:
    """One read-only statement, as `sla sql --json` answers it."""
    # Postgres would go on with a query whose client has gone.
    options = f"{os.environ.get('PGOPTIONS', '')} -c statement_timeout={QUERY_SECONDS}s"
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "orchestrator", "sql", "--json", "--", body.query],
            env=os.environ | {"SLA_DB": db, "PGOPTIONS": options},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=QUERY_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"the query took more than {QUERY_SECONDS} s; use `sla sql`") from None
    if done.returncode:
        stderr = done.stderr.decode(errors="replace").strip().removeprefix("sla: ")
        status = 400 if done.returncode == _BAD_INPUT else 500
        raise HTTPException(status, stderr or f"the query's process ended with {done.returncode}")
    return Response(done.stdout, media_type="application/json")
