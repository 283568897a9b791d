"""Pull or build the image of a run's sandboxes, once. Every call here blocks."""

import hashlib
import io
import json
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import structlog

from sandbox.base import Dockerfile, DockerOptions, SandboxError, UnusableImage
from sandbox.docker import foreign_image
from sandbox.docker.engine import Engine, remove_container
from sandbox.output import HeadAndTail

if TYPE_CHECKING:
    from docker import APIClient

DEFAULT_IMAGE = "python:3.13"  # not `-slim`: agents expect git and a compiler
_REPOSITORY = "sla-environment"
_OUTPUT_SHOWN = 4000

log = structlog.get_logger()


@dataclass(frozen=True)
class Image:
    """An image that the engine has, and the defaults that it sets."""

    id: str  # so that a name given to another image in mid-run changes nothing
    title: str
    variables: dict[str, str]
    workdir: str
    user: str


def obtain_image(engine: Engine, containers: DockerOptions) -> Image:
    """Return the image that the options describe, pulling or building it if need be."""
    source = containers.image or DEFAULT_IMAGE
    title = f"the image {source if isinstance(source, str) else f'of {source.path.name}'}"
    try:
        with engine.client() as client:
            info = _pull_or_build(client, source)
            if containers.requirements:
                title += f" with {', '.join(containers.requirements)}"
                info = _add_requirements(client, info["Id"], containers.requirements)
            if containers.adopt:
                info = _adapt_foreign_image(client, info["Id"])
    except SandboxError as error:
        raise UnusableImage(f"cannot get {title}: {error}") from error
    config = info["Config"] or {}
    pairs = (pair.partition("=") for pair in config.get("Env") or ())
    variables = {name: value for name, _, value in pairs}
    return Image(
        info["Id"], title, variables, config.get("WorkingDir") or "/", config.get("User") or "root"
    )


@contextmanager
def copy_folder_from_image(
    engine: Engine, image: Image, path: str
) -> Iterator[tarfile.TarFile | None]:
    """Copy a folder out of an image, as an archive whose first member is that folder.

    The result is None if the image has nothing at `path`.
    """
    from docker.errors import NotFound

    with tempfile.TemporaryFile() as copy:
        with engine.client() as client:
            container = client.create_container(image.id, entrypoint=["never-started"])["Id"]
            try:
                copy.writelines(client.get_archive(container, path)[0])
            except NotFound:
                pass
            finally:
                remove_container(client, container)
        if not copy.tell():
            yield None
            return
        copy.seek(0)
        with tarfile.open(fileobj=copy) as archive:
            yield archive


def _pull(client: "APIClient", name: str) -> dict[str, Any]:
    """Pull an image unless the engine has it, and return its details."""
    if info := _inspect(client, name):
        return info
    log.info("pulling an image", image=name)
    _follow(client.pull(name, stream=True, decode=True))
    return dict(client.inspect_image(name))


def _pull_or_build(client: "APIClient", source: str | Dockerfile) -> dict[str, Any]:
    if isinstance(source, str):
        return _pull(client, source)
    path = source.path
    arguments = {"SLA_IMAGE": _pull_or_build(client, source.base)["Id"]} if source.base else {}
    identity = [source.digest, path.name, *arguments.values()]
    return _build(
        client, identity, path=str(path.parent), dockerfile=path.name, buildargs=arguments
    )


def _add_requirements(
    client: "APIClient", base: str, requirements: Sequence[str]
) -> dict[str, Any]:
    # No shell reads these words. Debian's Python refuses pip without the variable.
    install = ["env", "PIP_BREAK_SYSTEM_PACKAGES=1", "python3", "-m", "pip", "install"]
    install += ["--no-cache-dir", "--no-input", "--", *sorted(set(requirements))]
    recipe = f"FROM {base}\nUSER 0\nRUN {json.dumps(install)}\n"
    return _build(client, [recipe], fileobj=io.BytesIO(recipe.encode()))


def _adapt_foreign_image(client: "APIClient", base: str) -> dict[str, Any]:
    recipe = foreign_image.recipe(base, _pull(client, foreign_image.PYTHON_DONOR)["Id"])
    files = {name: (foreign_image.FOLDER / name).read_text() for name in foreign_image.SCRIPTS}
    with tempfile.TemporaryDirectory() as context:
        for name, text in {**files, "Dockerfile": recipe}.items():
            Path(context, name).write_text(text)
        return _build(client, [recipe, *files.values()], path=context)


def _build(client: "APIClient", identity: list[str], **source: Any) -> dict[str, Any]:
    """Build an image unless one with this `identity` exists, and return its details."""
    tag = f"{_REPOSITORY}:{hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]}"
    if info := _inspect(client, tag):
        return info
    log.info("building an image", image=tag)
    _follow(client.build(tag=tag, rm=True, forcerm=True, decode=True, **source))
    return dict(client.inspect_image(tag))


def _inspect(client: "APIClient", name: str) -> dict[str, Any] | None:
    from docker.errors import NotFound

    try:
        return dict(client.inspect_image(name))
    except NotFound:
        return None


def _follow(events: Iterable[dict[str, Any]]) -> None:
    """Read the events of a pull or a build to their end, and raise if it failed.

    The engine reports such a failure in the stream, after an HTTP status of success.
    """
    printed = HeadAndTail(_OUTPUT_SHOWN)
    for event in events:
        printed.add(event.get("stream", "").encode(errors="replace"))
        if failure := event.get("errorDetail", {}).get("message") or event.get("error"):
            text = bytes(printed).decode(errors="replace")
            plain = text.replace("\x1b[91m", "").replace("\x1b[0m", "")  # Docker reddens stderr
            raise SandboxError(f"{failure}\n{plain}".strip())
