"""This module reads Harbor's task.toml (schema 1.4), and refuses what cannot be honoured."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import structlog
from pydantic import AfterValidator, BeforeValidator, Field

from evaluators.errors import InputError
from evaluators.settings import Document, SettingsModel, decode_text, suggestion
from evaluators.task_fields import ImageName, checked_workdir
from sandbox import MIB

NetworkMode = Literal["public", "no-network", "allowlist"]
User = Annotated[str | None, BeforeValidator(str)]
_UNSUPPORTED = {
    "steps": "a task of several steps has no single candidate to improve",
    "verifier.collect": "no service outlives a trial",
    "environment.mcp_servers": "no service runs beside a Worker",
    "environment.healthcheck": "the image's own command is never started",
    "environment.skills_dir": "Workers are given no skills",
    "environment.tpu": "sandboxes have no TPUs",
}

log = structlog.get_logger()


def _resolve_defaults(variables: dict[str, str]) -> dict[str, str]:
    """Replace each `${NAME:-default}` with its default.

    Harbor fills `${NAME}` from the machine. A run would store that, so only defaults count.
    """
    resolved = {}
    for name, value in variables.items():
        template = re.fullmatch(r"\$\{([^}:]+)(?::-(.*))?\}", value)
        if template and template[2] is None:
            raise ValueError(f"{name} asks for {template[1]} of this machine; write its value")
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or "\0" in value:
            raise ValueError(f"{name!r} is not a variable that a command can be given")
        resolved[name] = template[2] if template else value
    if resolved.get("HARBOR_ORACLE_MODE", "") not in ("", "0"):
        raise ValueError("HARBOR_ORACLE_MODE turns off a verifier's checks for cheating")
    return resolved


def _legacy_size(size: object) -> int:
    """Convert a size such as 2G to MiB."""
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([KMG])", str(size).strip().upper())
    if not match:
        raise ValueError(f"expected a size such as 2G or 512M, not {size!r}")
    return int(float(match[1]) * 1024 ** "KMG".index(match[2]) / 1024)


def _as_artifact(artifact: object) -> object:
    return {"source": artifact} if isinstance(artifact, str) else artifact


Variables = Annotated[dict[str, str], AfterValidator(_resolve_defaults)]


class _Network(SettingsModel):
    network_mode: NetworkMode | None = None
    allowed_hosts: tuple[str, ...] = ()


class AgentSection(_Network):
    """The `[agent]` table."""

    timeout_sec: float | None = None
    user: User = None


class EnvironmentSection(_Network):
    """The `[environment]` or `[verifier.environment]` table."""

    docker_image: ImageName | None = None
    workdir: Annotated[str, AfterValidator(checked_workdir)] | None = None
    env: Variables = Field(default_factory=dict)
    os: Literal["linux"] = "linux"
    cpus: float | None = Field(default=None, ge=0.01)
    memory_mb: int | None = Field(default=None, ge=32, le=1 << 30)
    memory: Annotated[int | None, BeforeValidator(_legacy_size)] = Field(default=None, ge=32)
    gpus: int = Field(default=0, ge=0, le=1000)
    allow_internet: bool = True
    # These are accepted but not enforced.
    gpu_types: tuple[str, ...] = ()
    storage_mb: int | None = None
    storage: str | None = None
    build_timeout_sec: float | None = None

    @property
    def memory_bytes(self) -> int | None:
        return size * MIB if (size := self.memory_mb or self.memory) else None


class VerifierSection(_Network):
    """The `[verifier]` table."""

    timeout_sec: float = Field(default=600, gt=0, le=30 * 86400)
    env: Variables = Field(default_factory=dict)
    user: User = None
    environment_mode: Literal["shared", "separate"] | None = None
    environment: EnvironmentSection | None = None


class Artifact(SettingsModel):
    """A path in the agent's container that a separate verifier is given."""

    source: str
    exclude: tuple[str, ...] = ()
    service: Literal["main"] | None = None
    destination: str | None = None  # on Harbor's host


class _Artifacts(SettingsModel):
    artifacts: tuple[Annotated[Artifact, BeforeValidator(_as_artifact)], ...] = ()


class TaskFile(SettingsModel):
    """The whole of task.toml."""

    agent: AgentSection = AgentSection()
    verifier: VerifierSection = VerifierSection()
    environment: EnvironmentSection = EnvironmentSection()
    artifacts: Any = None  # checked only if a separate verifier needs them
    optimization: Any = None  # AutoLab's
    # These say nothing of how a candidate is scored.
    version: Any = None
    schema_version: Any = None
    task: Any = None
    metadata: Any = None
    solution: Any = None
    source: Any = None

    @property
    def has_separate_verifier(self) -> bool:
        mode = self.verifier.environment_mode
        return mode == "separate" if mode else self.verifier.environment is not None

    @property
    def verifier_environment(self) -> EnvironmentSection:
        own = self.verifier.environment
        return own if own and self.has_separate_verifier else self.environment

    @property
    def verifier_expects_network(self) -> bool:
        mode = self.verifier.network_mode or self.verifier_environment.network_mode
        return mode != "no-network" if mode else self.verifier_environment.allow_internet


_TABLES: dict[str, type[SettingsModel]] = {
    "": TaskFile,
    "agent.": AgentSection,
    "verifier.": VerifierSection,
    "environment.": EnvironmentSection,
    "verifier.environment.": EnvironmentSection,
}


def read_task_file(path: Path) -> TaskFile:
    try:
        data = tomllib.loads(decode_text(path.read_bytes(), str(path)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not TOML: {error}") from None
    for key, reason in _UNSUPPORTED.items():
        section, _, name = key.rpartition(".")
        if _table(data, section).pop(name, None):
            raise InputError(f"{path}: {key}: not supported, for {reason}")
    for prefix, model in _TABLES.items():
        _drop_unknown_keys(_table(data, prefix), model, f"{path}: {prefix}")
    return Document(data, str(path)).parse(TaskFile)


def artifacts_of(task: TaskFile, path: Path) -> tuple[Artifact, ...]:
    return Document({"artifacts": task.artifacts or ()}, str(path)).parse(_Artifacts).artifacts


def _table(data: dict[str, Any], name: str) -> dict[str, Any]:
    """Return the table with this dotted name, or an empty one."""
    for part in filter(None, name.split(".")):
        data = inner if isinstance(inner := data.get(part), dict) else {}
    return data


def _drop_unknown_keys(table: dict[str, Any], model: type[SettingsModel], place: str) -> None:
    """Remove each key that the model lacks with a warning. Harbor passes over them too."""
    for key in sorted(table.keys() - model.model_fields.keys()):
        del table[key]
        advice = suggestion(key, model.model_fields)
        hint = f"; {advice}" if advice.endswith("?") else ""
        log.warning(f"{place}{key}: this unknown key is ignored{hint}")
