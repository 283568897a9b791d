"""Find the Docker engine and call its API. Every call here blocks."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Self

import structlog

from sandbox.base import SandboxError, SandboxUnavailable
from sandbox.directories import remove_folder

if TYPE_CHECKING:
    from docker import APIClient

SCRATCH_LABEL = "sla.scratch"
_ADDRESS_FILE = "docker-engine"  # in a scratch folder: which engine holds its containers
_API_TIMEOUT = 120  # seconds

log = structlog.get_logger()


@dataclass(frozen=True)
class Engine:
    """A Docker engine on this machine, and what it can do."""

    address: str
    version: str  # of its API
    cpus: int
    rootless: bool
    unenforced: tuple[str, ...]  # the limits that its kernel cannot enforce

    @classmethod
    def find(cls) -> Self:
        """Return the engine that the `docker` command would use."""
        from docker.context import ContextAPI
        from docker.errors import DockerException

        try:
            address = os.environ.get("DOCKER_HOST") or ContextAPI.kwargs_from_context()["base_url"]
        except (DockerException, KeyError) as error:
            raise SandboxUnavailable(f"the current Docker context is unusable: {error}") from error
        if not address.startswith(("unix://", "http+unix://")):
            raise SandboxUnavailable(
                f"sandboxes share folders with the run process, so the engine must be on this "
                f"machine, behind a unix:// socket, and not at {address}"
            )
        try:
            with _client(address, "auto") as client:
                version, info = client.api_version, client.info()
        except SandboxError as error:
            raise SandboxUnavailable(
                f"no engine answers at {address}: start Docker, and let this user open its "
                f"socket ({error})"
            ) from error
        limits = {"memory": "MemoryLimit", "processes": "PidsLimit", "CPUs": "CpuCfsQuota"}
        return cls(
            address,
            version,
            info["NCPU"],
            rootless="name=rootless" in (info.get("SecurityOptions") or ()),
            unenforced=tuple(name for name, key in limits.items() if not info.get(key)),
        )

    @contextmanager
    def client(self) -> Iterator["APIClient"]:
        """Open an API client, whose failures are raised as SandboxError.

        Open one for each job, as threads cannot share the SDK's client.
        """
        with _client(self.address, self.version) as client:
            yield client

    def record_address(self, scratch: Path) -> None:
        """Write the engine's address into a scratch folder, for `remove_abandoned`."""
        (scratch / _ADDRESS_FILE).write_text(self.address)


def remove_abandoned(scratch: Path) -> None:
    """Remove the scratch folder and the containers of a process that has died.

    If that process made no containers, no engine is asked.
    """
    if (scratch / _ADDRESS_FILE).is_file():
        labelled = {"label": f"{SCRATCH_LABEL}={scratch.resolve()}"}
        try:
            with _client((scratch / _ADDRESS_FILE).read_text(), "auto") as client:
                for container in client.containers(all=True, filters=labelled):
                    remove_container(client, container["Id"])
        except SandboxError as error:  # a stopped engine runs nothing, and must not block a run
            log.warning("could not look for a dead run's containers", cause=str(error), **labelled)
    remove_folder(scratch)


def remove_container(client: "APIClient", container: str) -> None:
    """Remove a container, whether it is running, gone or being removed."""
    from docker.errors import APIError

    try:
        client.remove_container(container, v=True, force=True)
    except APIError as error:
        if error.status_code not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
            raise


@contextmanager
def _client(address: str, version: str) -> Iterator["APIClient"]:
    # Imported here, so that runs without Docker do not wait for it.
    from docker import APIClient
    from docker.errors import APIError, DockerException
    from urllib3.exceptions import HTTPError

    try:
        with closing(APIClient(address, version, timeout=_API_TIMEOUT)) as client:
            client.trust_env = False  # a local socket needs no proxy
            yield client
    except APIError as error:
        raise SandboxError(f"Docker: {error.explanation or error}") from error
    except (DockerException, HTTPError, OSError) as error:
        raise SandboxError(f"Docker: {_first_cause(error)}") from error


def _first_cause(error: BaseException) -> BaseException:
    """Return the error with an errno that caused `error`, if there is one.

    The SDK wraps a refused connection in three layers of HTTP errors.
    """
    cause: BaseException | None = error
    while cause and not getattr(cause, "errno", None):
        cause = cause.__cause__ or cause.__context__
    return cause or error
