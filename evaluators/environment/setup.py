"""This module runs a task's `setup` once on the seed, with a network, and caches the result."""

import json
import os
import shutil
import stat
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import structlog
from anyio import to_thread

from evaluators.environment.environment import Environment, persistent_cache
from evaluators.environment.fingerprint import combined_digest, fingerprints
from evaluators.environment.large_files import LAYER, made_paths, move_to_layer
from evaluators.environment.prepared import (
    PathTooLong,
    PreparedWorkspace,
    own_layer,
    restore_files,
    settle_mtimes,
    walk_parts,
)
from evaluators.environment.shell import run_commands
from evaluators.environment.virtualenv import acquire
from evaluators.errors import InputError
from evaluators.files.snapshot import TreeTooLarge
from evaluators.files.tree import Tree, digest_of
from evaluators.task import Task
from sandbox import Limits, SandboxError, remove_folder
from sandbox.layers import why_no_layers

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_INDEXES = (
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST"),
    *("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"),
    *("NPM_CONFIG_REGISTRY", "GOPROXY", "GOSUMDB", "CARGO_HTTP_PROXY", "HF_ENDPOINT"),
)
_CERTIFICATE_FILES = (
    *("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT"),
    *("GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "NODE_EXTRA_CA_CERTS"),
)
_RECEIPT = "receipt"
_SECONDS_KEPT_UNUSED = 14 * 24 * 3600

log = structlog.get_logger()


async def set_up(task: Task, environment: Environment) -> Environment:
    """Return the environment with what setup left, which an earlier run or check may have made."""
    if task.spec.setup or task.spec.evaluator.build:
        if reason := await why_no_layers(environment.backend, environment.scratch):
            log.info("prepared files are copied for each sandbox", reason=reason)
        environment = replace(environment, copy_on_write=not reason)
    if not task.spec.setup:
        return environment
    cache = persistent_cache(environment.scratch)
    try:
        folder = cache / f"setup-{await to_thread.run_sync(_key, task, environment)}"
        with open(folder.with_suffix(".lock"), "w") as lock:
            await acquire(lock.fileno())
            if not await to_thread.run_sync(_is_intact, folder):
                await to_thread.run_sync(remove_folder, folder)
                await _make(task, environment, folder)
            os.utime(folder)
        await to_thread.run_sync(_remove_unused, cache)
        prepared = await to_thread.run_sync(_prepared, folder, task.seed)
    except OSError as error:
        raise SandboxError(f"cannot keep the result of setup in {cache}: {error}") from error
    if not environment.backend.has_aliases:
        log.warning(
            f"the {environment.backend.name} sandbox gives each copy of the prepared files a "
            "new path, which CMake's cache and virtual environments do not survive"
        )
    return replace(environment, prepared=prepared)


def _key(task: Task, environment: Environment) -> str:
    """Return a digest of everything that can change what setup leaves."""
    backend, host_paths = environment.backend, environment.host_paths
    parts = [
        *(task.spec.setup, task.seed.digest, task.public.digest),
        task.spec.environment.model_dump(mode="json", exclude_defaults=True),
        *(host_paths.read, dict(host_paths.variables), combined_digest(fingerprints(task))),
        *(backend.image, backend.has_aliases, backend.name == "none", environment.python),
        *([LAYER] if environment.copy_on_write else []),
        *(["gpus"] if task.spec.evaluator.gpus else []),
    ]
    return digest_of(json.dumps(parts, sort_keys=True, default=str).encode())[:16]


async def _make(task: Task, environment: Environment, folder: Path) -> None:
    log.info("running the task's setup", commands=len(task.spec.setup))
    # The commands are the user's own, and a first build can be far larger than a candidate.
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = Limits(memory=memory, processes=8192)
    gpus = environment.gpus.all[: task.spec.evaluator.gpus]  # nothing else has started yet
    async with environment.prepared_workspace(task.seed) as workspace:
        outer = workspace.parent
        variables, certificates = await to_thread.run_sync(_download_settings, outer)
        spec = environment.spec(workspace, limits=limits, read=certificates, gpus=gpus)
        spec = replace(spec, env={**variables, **spec.env}, network=True)
        async with environment.backend.open(spec) as sandbox:
            failure = await run_commands(
                sandbox, task.spec.setup, task.spec.setup_timeout, "setup_timeout"
            )
        if failure:
            raise InputError(f"{task.settings_file}: setup: {failure}")
        try:
            await to_thread.run_sync(_store, environment, workspace, task.seed, folder)
        except (PathTooLong, TreeTooLarge) as error:
            raise InputError(f"{task.settings_file}: setup: it left {error}") from None


def _download_settings(outer: Path) -> tuple[dict[str, str], list[Path]]:
    """Return the machine's proxy, index and certificate variables, and the files they name.

    The files are copies in `outer`, which any user can read.
    """
    variables = {
        name: value for name, value in os.environ.items() if name.upper() in (*_PROXIES, *_INDEXES)
    }
    copies = []
    for name in _CERTIFICATE_FILES:
        if os.path.isfile(original := os.environ.get(name, "")):
            copy = shutil.copyfile(original, outer / f"{name}.pem")
            copy.chmod(0o644)
            copies.append(copy)
            variables[name] = str(copy)
    return variables, copies


def _store(environment: Environment, workspace: Path, seed: Tree, folder: Path) -> None:
    """Move what setup left into the cache.

    The receipt is written last, so a folder that a killed process left is never used.
    """
    folder.mkdir(0o700)
    environment.keep(workspace, folder)
    _restore(folder / "workspace", seed)
    settle_mtimes(folder)
    if environment.copy_on_write:
        move_to_layer(folder, seed)
    (folder / _RECEIPT).write_text(_inventory(folder))


def _restore(workspace: Path, seed: Tree) -> None:
    """Undo setup's changes to the seed's own files, since a candidate is its tree."""
    if changed := restore_files(workspace, seed):
        log.warning(
            "setup changed files of the seed, and they were put back; make the change in seed/",
            files=", ".join(changed[:10]),
        )


def _prepared(folder: Path, seed: Tree) -> PreparedWorkspace:
    """Describe the setup that is cached in `folder`."""
    in_layer = frozenset(made_paths(folder / LAYER, seed))
    split = (path.partition("/") for path in (*made_paths(folder, seed), *in_layer))
    made = frozenset(path for part, _, path in split if part == "workspace")
    return PreparedWorkspace(folder, seed, made, own_layer(folder), in_layer)


def _inventory(folder: Path) -> str:
    listed = [
        (path, status.st_mode, status.st_size, status.st_mtime_ns)
        for path, status in walk_parts(folder)
        if not stat.S_ISDIR(status.st_mode)
    ]
    return digest_of(json.dumps(listed).encode())


def _is_intact(folder: Path) -> bool:
    """Return whether a cached setup can still be used.

    It cannot if a cleaner of old files has thinned it, or the clock has since been set back.
    """
    receipt = folder / _RECEIPT
    try:
        return receipt.stat().st_mtime <= time.time() and receipt.read_text() == _inventory(folder)
    except FileNotFoundError:
        return False


def _remove_unused(cache: Path) -> None:
    for folder in cache.glob("setup-*"):
        with suppress(FileNotFoundError):  # another process is removing it too
            if folder.is_dir() and folder.stat().st_mtime < time.time() - _SECONDS_KEPT_UNUSED:
                remove_folder(folder)
