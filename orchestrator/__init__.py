"""Long, token-budgeted automated research with stateless language agents.

The names in `__all__` are the public Python API; everything else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evaluators.settings import InputError
    from orchestrator.analysis.comparison import Comparison
    from orchestrator.api.checking import CheckResult, check
    from orchestrator.api.comparing import compare
    from orchestrator.api.experiment import ExperimentStatus, experiment
    from orchestrator.api.forking import fork
    from orchestrator.api.intervening import approve, disqualify, rescore
    from orchestrator.api.records import Records
    from orchestrator.api.reporting import report
    from orchestrator.api.running import resume, run
    from orchestrator.api.steering import change_settings, offer, pause, steer, stop, withdraw
    from orchestrator.api.submitting import submit
    from orchestrator.errors import RunBusy, RunSuspended, StorageError
    from orchestrator.store.queries import Rows
    from orchestrator.store.reports import (
        CandidateDetails,
        CandidateSummary,
        Guidance,
        Invocation,
        RunStatus,
    )
    from sandbox import SandboxError

# Imported on first use, so that `sla --help` starts at once.
_HOMES = {
    "CandidateDetails": "orchestrator.store.reports",
    "CandidateSummary": "orchestrator.store.reports",
    "CheckResult": "orchestrator.api.checking",
    "Comparison": "orchestrator.analysis.comparison",
    "ExperimentStatus": "orchestrator.api.experiment",
    "Guidance": "orchestrator.store.reports",
    "InputError": "evaluators.settings",
    "Invocation": "orchestrator.store.reports",
    "Records": "orchestrator.api.records",
    "Rows": "orchestrator.store.queries",
    "RunBusy": "orchestrator.errors",
    "RunStatus": "orchestrator.store.reports",
    "RunSuspended": "orchestrator.errors",
    "SandboxError": "sandbox",
    "StorageError": "orchestrator.errors",
    "approve": "orchestrator.api.intervening",
    "change_settings": "orchestrator.api.steering",
    "check": "orchestrator.api.checking",
    "compare": "orchestrator.api.comparing",
    "disqualify": "orchestrator.api.intervening",
    "experiment": "orchestrator.api.experiment",
    "fork": "orchestrator.api.forking",
    "offer": "orchestrator.api.steering",
    "pause": "orchestrator.api.steering",
    "report": "orchestrator.api.reporting",
    "rescore": "orchestrator.api.intervening",
    "resume": "orchestrator.api.running",
    "run": "orchestrator.api.running",
    "steer": "orchestrator.api.steering",
    "stop": "orchestrator.api.steering",
    "submit": "orchestrator.api.submitting",
    "withdraw": "orchestrator.api.steering",
}

__all__ = [
    "CandidateDetails",
    "CandidateSummary",
    "CheckResult",
    "Comparison",
    "ExperimentStatus",
    "Guidance",
    "InputError",
    "Invocation",
    "Records",
    "Rows",
    "RunBusy",
    "RunStatus",
    "RunSuspended",
    "SandboxError",
    "StorageError",
    "approve",
    "change_settings",
    "check",
    "compare",
    "disqualify",
    "experiment",
    "fork",
    "offer",
    "pause",
    "report",
    "rescore",
    "resume",
    "run",
    "steer",
    "stop",
    "submit",
    "withdraw",
]


if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
