"""Checks a machine and a config, without storing or spending anything."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from orchestrator.api.seal import decide_sealing
from orchestrator.concurrency import block_on
from orchestrator.config.load import ConfigSource, load_run_spec
from orchestrator.doctor import Diagnosis, examine
from orchestrator.errors import InputError
from orchestrator.store.database import default_files
from sandbox import SandboxError


def diagnose(config: ConfigSource | None = None, *, overrides: Sequence[str] = ()) -> Diagnosis:
    """Check the machine and, if `config` or `overrides` is given, those settings too.

    Settings that cannot be read raise InputError.
    """
    run_spec = load_run_spec(config or {}, overrides) if config is not None or overrides else None
    if run_spec:
        with suppress(InputError, SandboxError):  # `examine` meets the error too, and reports it
            task = decide_sealing(run_spec.task, run_spec.config.sandbox, default_files())
            run_spec = replace(run_spec, task=task)
    return block_on(lambda: examine(run_spec))
