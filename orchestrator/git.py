"""Runs git in a user's repository, without its hooks."""

import os
import subprocess
from pathlib import Path

from orchestrator.errors import InputError

# Others, such as GIT_DIR, would point git at some other repository.
_KEPT_VARIABLES = ("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_", "GIT_CEILING_", "GIT_EXEC_PATH")


class GitFailed(InputError):
    """Git exited with an error."""


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> str:
    """Run git in `folder`, and return its output as text without the final newline."""
    return os.fsdecode(git_bytes(folder, *arguments, stdin=stdin)).removesuffix("\n")


def git_bytes(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    """Run git in `folder`, and return its output unchanged."""
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_KEPT_VARIABLES)
    }
    argv = ["git", "--no-optional-locks", "-C", str(folder), "-c", f"core.hooksPath={os.devnull}"]
    try:
        done = subprocess.run([*argv, *arguments], env=env, input=stdin, capture_output=True)
    except FileNotFoundError:
        raise InputError("this needs git; install it") from None
    if done.returncode:
        raise GitFailed(f"git failed in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
