"""Reads the keys of a run's remote models."""

import hashlib

from orchestrator.config.load import RunSpec
from orchestrator.config.model import ModelConfig
from orchestrator.config.sdk_address import require_same_address
from orchestrator.gateway import Upstream


def remote_upstreams(run_spec: RunSpec, run_id: int) -> dict[ModelConfig, Upstream]:
    """Return an upstream for each model but the local ones, or raise InputError."""
    # The same after a resume, and it tells the provider nothing.
    cache_key = hashlib.sha256(f"{run_spec.config.task} {run_id}".encode()).hexdigest()[:32]
    upstreams = {}
    for model in run_spec.config.models:
        if model.api != "local":
            require_same_address(model)
            upstreams[model] = Upstream.from_config(model)
            upstreams[model].cache_key = cache_key
    return upstreams
