"""Builds the daemon's HTTP application."""

import re
from collections.abc import Callable, Sequence
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from orchestrator.api.records import Records
from orchestrator.errors import InputError, RunBusy, StorageError
from orchestrator.server import dashboard
from orchestrator.server.auth import Auth
from orchestrator.server.routes import control, monitor, runs, sql
from orchestrator.store.database import Database
from orchestrator.text import clean
from sandbox import SandboxError

_STATUSES = {InputError: 400, RunBusy: 409, SandboxError: 500, StorageError: 503}


def create_app(database: Database, token: str, hosts: Sequence[str] = ()) -> FastAPI:
    """Build the application. It answers to `hosts`, besides IP addresses and `localhost`."""
    # FastAPI's own pages of documentation load their scripts from the internet.
    app = FastAPI(title="sla", version=version("sla-orchestrator"), docs_url=None, redoc_url=None)
    app.state.database = database
    app.state.is_closing = False
    app.state.records = Records(database.url.render_as_string(hide_password=False))
    app.add_middleware(Auth, token=token, hosts=hosts)
    for kind, status in _STATUSES.items():
        app.add_exception_handler(kind, _error_handler(status))
    app.add_exception_handler(RequestValidationError, _error_handler(400))

    # `Auth` checks the token; this only puts it in the OpenAPI description.
    api = APIRouter(dependencies=[Depends(HTTPBearer(auto_error=False))])
    for routes in (runs, sql, control, monitor):
        api.include_router(routes.router)
    app.include_router(monitor.health)
    app.include_router(api)
    app.include_router(dashboard.router, include_in_schema=False)
    return app


def _error_handler(status: int) -> Callable[[Request, Exception], JSONResponse]:
    return lambda request, error: JSONResponse({"detail": clean(_describe(error))}, status)


def _describe(error: Exception) -> str:
    if isinstance(error, RequestValidationError):
        return "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
    return re.sub("^--set ", "", str(error), flags=re.MULTILINE)  # a request has no options
