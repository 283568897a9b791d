"""Serves the dashboard: its static files, and the read-only routes that feed its pages."""

from fastapi import APIRouter

from orchestrator.server.dashboard import assets, routes

router = APIRouter()
router.include_router(assets.router)
router.include_router(routes.router)
