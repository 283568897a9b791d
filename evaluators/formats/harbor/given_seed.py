"""This module reads `imported.seed`: a folder, a git bundle, or a text bundle of CORAL's."""

import codecs
import os
import re
import subprocess
import tempfile
from pathlib import Path

from evaluators.errors import InputError
from evaluators.files.snapshot import safe_files
from evaluators.files.tree import File, Tree
from evaluators.formats.harbor.folder import read_part

_GIT_BUNDLE = re.compile(rb"# v\d+ git bundle\n")
_SECTION = re.compile(rb"\s*=== FILE: ([^\r\n]+) ===\r?\n(.*?)^=== END FILE ===\r?$", re.M | re.S)


def read_given_seed(path: Path) -> Tree:
    if not path.exists():
        raise InputError(f"imported.seed: there is no {path}")
    if path.is_dir():
        files = read_part(path.resolve())
    elif _GIT_BUNDLE.match(content := path.read_bytes()):
        files = _read_git_bundle(path.absolute())
    else:
        files = _read_text_bundle(path, content.removeprefix(codecs.BOM_UTF8))
    if not files:
        raise InputError(f"imported.seed: {path} holds no files")
    return files


def _read_git_bundle(bundle: Path) -> Tree:
    """Read the files of the bundle's HEAD, or else of its only branch or tag."""
    with tempfile.TemporaryDirectory() as folder:

        def git(*arguments: str) -> str:
            # None of the user's settings: their filters and line ends would change the files.
            env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
            try:
                done = subprocess.run(
                    ["git", "-C", folder, *arguments],
                    env=env,
                    capture_output=True,
                    errors="replace",
                )
            except FileNotFoundError:
                raise InputError("imported.seed: a git bundle needs git; install it") from None
            if done.returncode:
                raise InputError(f"imported.seed: git cannot read {bundle}: {done.stderr.strip()}")
            return done.stdout

        git("init", "--quiet")
        listed = map(str.split, git("bundle", "unbundle", str(bundle)).splitlines())
        heads = {name: commit for commit, name in listed}
        if "HEAD" not in heads and len(set(heads.values())) != 1:
            raise InputError(
                f"imported.seed: {bundle} has {', '.join(heads)} but no HEAD; "
                "make it with `git bundle create FILE HEAD`"
            )
        git("checkout", "--quiet", heads.get("HEAD") or next(iter(heads.values())))
        return read_part(Path(folder))


def _read_text_bundle(path: Path, content: bytes) -> Tree:
    files, position = {}, 0
    while section := _SECTION.match(content, position):
        name = os.fsdecode(section[1])
        if name in files:
            raise InputError(f"imported.seed: {path} has {name!r} twice")
        files[name], position = File(section[2]), section.end()
    if rest := content[position:].lstrip():
        line = content.count(b"\n", 0, len(content) - len(rest)) + 1
        raise InputError(
            f"imported.seed: {path}:{line}: expected a folder, a git bundle, or text in which each "
            "file stands between `=== FILE: PATH ===` and `=== END FILE ===`"
        )
    for name, why in safe_files(files).dropped.items():
        raise InputError(f"imported.seed: {path}: {name!r}: {why}")
    return Tree(files)
