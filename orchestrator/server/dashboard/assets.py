"""Serves the page, its modules and styles, and plotly.js from the plotly package."""

from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse

router = APIRouter()
_STATIC = Path(__file__).parent / "static"
# Named here, since a machine's own table of types may call a module plain text.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_ASSETS = {
    file.relative_to(_STATIC).as_posix(): file
    for file in _STATIC.rglob("*")
    if file.suffix in _TYPES
}


@router.get("/")
async def page() -> FileResponse:
    return FileResponse(_STATIC / "index.html", media_type="text/html")


@router.get("/static/plotly.min.js")
def plotly_js() -> FileResponse:
    file = files("plotly") / "package_data" / "plotly.min.js"
    kept_for_a_day = {"cache-control": "private, max-age=86400"}
    return FileResponse(str(file), media_type=_TYPES[".js"], headers=kept_for_a_day)


@router.get("/static/{name:path}")
async def asset(name: str) -> FileResponse:
    if name not in _ASSETS:
        raise HTTPException(404, "the dashboard has no such file")
    return FileResponse(_ASSETS[name], media_type=_TYPES[_ASSETS[name].suffix])
