"""`sla doctor` makes every check that can be made before a run, each with its own finding."""

from orchestrator.doctor.checks import examine
from orchestrator.doctor.findings import Diagnosis, Finding

__all__ = ["Diagnosis", "Finding", "examine"]
