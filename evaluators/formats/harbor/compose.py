"""This module reads a Compose file that has only Harbor's `main` service."""

from pathlib import Path
from typing import Any

import structlog

from evaluators.errors import InputError
from evaluators.formats.harbor.task_file import EnvironmentSection
from evaluators.settings import Document, read_document

COMPOSE_FILE = "docker-compose.yaml"
_AS_SETTINGS = {"image": "docker_image", "working_dir": "workdir"}
_READ = {*_AS_SETTINGS, "build", "deploy", "gpus", "environment"}
# A sandbox has no use for the first five, and its /dev/shm is as large as its memory.
_HARMLESS = {"command", "container_name", "pull_policy", "stdin_open", "tty", "shm_size"}
_PRIVILEGES = ("privileged", "cap_add", "devices")
_OWN_DOCKERFILE = {"context": (".", "./", "${CONTEXT_DIR}"), "dockerfile": ("Dockerfile",)}

log = structlog.get_logger()


def with_compose(environment: EnvironmentSection, path: Path) -> EnvironmentSection:
    """Return the settings with the main service's image, folder, variables and GPUs added."""
    document = read_document(path)
    try:
        main = _main_service(document)
        settings = {key: main[name] for name, key in _AS_SETTINGS.items() if name in main}
        settings |= {"env": _variables(main), "gpus": _gpus(main)}
    except (AttributeError, TypeError, ValueError):
        raise InputError(f"{path}: its services are not in Compose's form") from None
    if ignored := sorted(main.keys() - _READ - _HARMLESS):
        log.warning(f"{path}: a sandbox does not have these", keys=", ".join(ignored))
    service = Document(settings, str(path)).parse(EnvironmentSection)
    built_here = "build" in main  # then `image` only names the result
    return environment.model_copy(
        update={
            "docker_image": environment.docker_image
            or (None if built_here else service.docker_image),
            "workdir": environment.workdir or service.workdir,
            "env": service.env | environment.env,
            "gpus": max(environment.gpus, service.gpus),
        }
    )


def _main_service(document: Document) -> dict[str, Any]:
    services = document.data.get("services") or {}
    for name in sorted(services.keys() - {"main"}):
        raise document.error(f"services.{name}", "not supported, for a sandbox is one container")
    main: dict[str, Any] = services.get("main") or {}
    for key in filter(main.get, _PRIVILEGES):
        raise document.error(
            f"services.main.{key}", "not supported, for sandboxes are unprivileged"
        )
    build = main.get("build") or {}
    for key, value in ({"context": build} if isinstance(build, str) else build).items():
        if value not in _OWN_DOCKERFILE.get(key, ()):
            cause = (
                "not supported, for the image is built from the Dockerfile beside this, as it is"
            )
            raise document.error(f"services.main.build.{key}", cause)
    return main


def _variables(main: dict[str, Any]) -> dict[str, str]:
    """Return the service's variables. One without a value is the machine's, as `${NAME}` is."""
    given = main.get("environment") or {}
    if isinstance(given, list):
        parts = (entry.partition("=") for entry in given)
        given = {name: value if equals else None for name, equals, value in parts}
    return {name: _as_written(name, value) for name, value in given.items()}


def _as_written(name: str, value: object) -> str:
    if value is None:
        return f"${{{name}}}"
    return str(value).lower() if isinstance(value, bool) else str(value).replace("$$", "$")


def _gpus(main: dict[str, Any]) -> int:
    """Count the GPUs that the service reserves. A request for all of them counts as one."""
    reserved = main.get("deploy", {}).get("resources", {}).get("reservations", {})
    requests = [
        each for each in reserved.get("devices", ()) if "gpu" in each.get("capabilities", ())
    ]
    requests += [{}] if main.get("gpus") == "all" else main.get("gpus", [])
    counts = (each.get("count", len(each.get("device_ids", ())) or "all") for each in requests)
    return sum(1 if count in ("all", -1) else int(count) for count in counts)
