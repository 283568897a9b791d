"""Runs long, token-budgeted automated research with stateless language agents.

The names in `__all__` are the public Python API; everything else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evaluators.errors import InputError
    from orchestrator.analysis.comparison import Comparison
    from orchestrator.api.check import CheckResult, check
    from orchestrator.api.compare import compare, report
    from orchestrator.api.control import (
        approve,
        change_settings,
        disqualify,
        offer,
        pause,
        reconcile,
        rescore,
        steer,
        stop,
        withdraw,
    )
    from orchestrator.api.experiments import ExperimentStatus, experiment
    from orchestrator.api.records import Records
    from orchestrator.api.run import fork, resume, run, submit
    from orchestrator.api.verify import verify
    from orchestrator.errors import RunBusy, RunSuspended, StorageError
    from orchestrator.search.verification import Verification
    from orchestrator.store.read.status import (
        CandidateDetails,
        CandidateSummary,
        Guidance,
        Invocation,
        RunStatus,
    )
    from orchestrator.store.user_sql import Rows
    from sandbox import SandboxError

# Imported on first use, so that `sla --help` starts at once.
_MODULE_OF = {
    "CandidateDetails": "orchestrator.store.read.status",
    "CandidateSummary": "orchestrator.store.read.status",
    "CheckResult": "orchestrator.api.check",
    "Comparison": "orchestrator.analysis.comparison",
    "ExperimentStatus": "orchestrator.api.experiments",
    "Guidance": "orchestrator.store.read.status",
    "InputError": "evaluators.errors",
    "Invocation": "orchestrator.store.read.status",
    "Records": "orchestrator.api.records",
    "Rows": "orchestrator.store.user_sql",
    "RunBusy": "orchestrator.errors",
    "RunStatus": "orchestrator.store.read.status",
    "RunSuspended": "orchestrator.errors",
    "SandboxError": "sandbox",
    "StorageError": "orchestrator.errors",
    "Verification": "orchestrator.search.verification",
    "approve": "orchestrator.api.control",
    "change_settings": "orchestrator.api.control",
    "check": "orchestrator.api.check",
    "compare": "orchestrator.api.compare",
    "disqualify": "orchestrator.api.control",
    "experiment": "orchestrator.api.experiments",
    "fork": "orchestrator.api.run",
    "offer": "orchestrator.api.control",
    "pause": "orchestrator.api.control",
    "reconcile": "orchestrator.api.control",
    "report": "orchestrator.api.compare",
    "rescore": "orchestrator.api.control",
    "resume": "orchestrator.api.run",
    "run": "orchestrator.api.run",
    "steer": "orchestrator.api.control",
    "stop": "orchestrator.api.control",
    "submit": "orchestrator.api.run",
    "verify": "orchestrator.api.verify",
    "withdraw": "orchestrator.api.control",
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
    "Verification",
    "approve",
    "change_settings",
    "check",
    "compare",
    "disqualify",
    "experiment",
    "fork",
    "offer",
    "pause",
    "reconcile",
    "report",
    "rescore",
    "resume",
    "run",
    "steer",
    "stop",
    "submit",
    "verify",
    "withdraw",
]


if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
