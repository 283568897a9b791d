"""This module finds a model's GGUF file by name, and downloads and converts it only once."""

import fcntl
import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import httpx2
import huggingface_hub

from evaluators.environment.user_cache import can_write_in, user_cache
from orchestrator.errors import InputError
from orchestrator.local_model.convert import DESCRIPTION_FILES, FORMAT_VERSION, SafetensorsModel

_REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(.+))?")
_SHARD = re.compile(r"-\d{5}-of-\d{5}(?=\.gguf$)")
_PREFERRED_QUANTS = ("Q4_K_M", "Q8_0")


class ProgressCallback(Protocol):
    """Receives an event when a download or a conversion starts."""

    def __call__(self, event: str, **fields: object) -> None: ...


def find_gguf(name: str, report: ProgressCallback) -> Path:
    """Return the GGUF file for a path, a folder or a Hugging Face `owner/repo[:FILE]`."""
    path = Path(name).expanduser().absolute()
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise InputError("it is not a GGUF file; for safetensors, name their folder")
        return path
    if path.is_dir():
        return _from_folder(path, report)
    match = _REPOSITORY.fullmatch(name)
    if match is None or match[1].endswith(".gguf"):
        raise InputError(f"there is no {path}, and a repository's name is owner/repo")
    return _from_repository(match[1], match[2], report)


def choose_gguf(files: Sequence[str], choice: str | None) -> list[str]:
    """Return the shards, in order, of the model that `choice` names by path or quantisation."""
    models: dict[str, list[str]] = {}
    for file in sorted(files):
        if file.endswith(".gguf") and "mmproj" not in file:
            models.setdefault(_SHARD.sub("", file), []).append(file)
    if not models:
        raise InputError("it holds no GGUF file" if choice else "it holds no safetensors or GGUF")
    if choice is None and len(models) == 1:
        return models.popitem()[1]
    for wanted in [_SHARD.sub("", choice)] if choice else _PREFERRED_QUANTS:
        ending = re.compile(rf"(^|[-_./]){re.escape(wanted)}(\.gguf)?$", re.IGNORECASE)
        found = [wanted] if wanted in models else [name for name in models if ending.search(name)]
        if len(found) == 1:
            return models[found[0]]
    raise InputError(f"name one of its files, as owner/repo:FILE or a path: {', '.join(models)}")


def _from_folder(folder: Path, report: ProgressCallback) -> Path:
    files = sorted(file for file in folder.iterdir() if file.is_file())
    names = [file.name for file in files]
    if not _safetensors(names):
        return folder / choose_gguf(names, None)[0]
    state = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    entry = _cache_entry(folder.name, repr(state))
    if not entry.exists():
        _convert(SafetensorsModel(folder), _safetensors(names), entry, report)
    return entry


def _from_repository(repository: str, choice: str | None, report: ProgressCallback) -> Path:
    def download(file: str) -> Path:
        if file not in DESCRIPTION_FILES:
            report("downloading the local model", model=repository, file=file)
        return Path(huggingface_hub.hf_hub_download(repository, file))

    entry = _cache_entry(repository, f"{repository}:{choice}")
    if entry.exists():
        return entry.readlink() if entry.is_symlink() else entry
    try:
        files = huggingface_hub.list_repo_files(repository)
        if choice is None and "config.json" in files and (weights := _safetensors(files)):
            described = [download(file) for file in DESCRIPTION_FILES if file in files]
            checkpoint = SafetensorsModel(described[0].parent)  # refuses before the long download
            for file in weights:
                download(file)
        else:
            shards = [download(file) for file in choose_gguf(files, choice)]
            entry.unlink(missing_ok=True)
            entry.symlink_to(shards[0].absolute())  # remembers the choice, for offline use
            return shards[0]
    except (OSError, httpx2.HTTPError, huggingface_hub.errors.HFValidationError) as error:
        raise InputError(
            f"there is no such path, and it could not be downloaded from Hugging Face: {error}"
        ) from error
    _convert(checkpoint, weights, entry, report)
    return entry


def _safetensors(files: Sequence[str]) -> list[str]:
    return [file for file in files if re.fullmatch(r"model(-\d+-of-\d+)?\.safetensors", file)]


def _cache_entry(label: str, identity: str) -> Path:
    folder = user_cache() / "sla" / "models"
    digest = hashlib.sha256(f"{FORMAT_VERSION} {identity}".encode()).hexdigest()[:12]
    entry = folder / f"{label.replace('/', '--')}-{digest}.gguf"
    if not (os.path.exists(entry) or can_write_in(folder)):
        raise InputError(
            f"it must be stored in {folder}, which is read-only. "
            "Set XDG_CACHE_HOME to a folder with room for it"
        )
    folder.mkdir(parents=True, exist_ok=True)
    return entry


def _convert(
    checkpoint: SafetensorsModel, weights: Sequence[str], entry: Path, report: ProgressCallback
) -> None:
    """Convert a checkpoint into a cache entry, which appears whole or not at all.

    The next try overwrites the partial file that a killed process left.
    """
    with entry.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if entry.exists():  # another run has just made it
            return
        report("converting the local model", to=str(entry))
        partial = entry.with_suffix(".partial")
        try:
            checkpoint.write_gguf(weights, partial)
            with partial.open("rb") as written:
                os.fsync(written.fileno())
            partial.replace(entry)
        finally:
            partial.unlink(missing_ok=True)
