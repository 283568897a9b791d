"""This module gives the defaults for a Go module."""

import re
from pathlib import PurePosixPath

from orchestrator.scaffold.toolchains.base import (
    Toolchain,
    UserProject,
    path_printed_by,
    to_read,
    to_search,
)

_VERBS = "test|run|build|vet|generate|tool"
PROGRAMS = rf"go (?:{_VERBS})|gofmt"
_COMMAND = re.compile(
    r"(?:^|[;&(]\s*)(cd [\w./-]+ && )?(?:\w+=\S+ )*go (?:test|run|build)\b([^;&|\n)]*)", re.M
)
_BUILD_FLAG = re.compile(r"(?<!\S)-(?:tags[= ][\w,]+|race|trimpath)(?!\S)")
_PACKAGE = re.compile(r"(?<!-bench )(?<!-run )(?<!-o )(?<!\S)\.(?:/[\w./-]*)?(?!\S)")


def toolchain(project: UserProject) -> Toolchain:
    root = path_printed_by(["go", "env", "GOROOT"], project.options.folder)
    has_modules = "go.mod" in project.tree or "go.work" in project.tree
    is_vendored = "vendor/modules.txt" in project.tree
    return Toolchain(
        "Go",
        prepare=["go mod download"] if has_modules and not is_vendored else [],
        build=_cache_warmers(project) if has_modules else [],
        read=to_read(root) if root else [],
        path=to_search(root / "bin") if root else [],
        env={"GOFLAGS": "-modcacherw"},  # or its folders could not be moved and removed
        warnings=[] if root else ["`go env GOROOT` fails here: put Go on your PATH."],
    )


def _cache_warmers(project: UserProject) -> list[str]:
    """Return commands that compile what the project's own will, and run none of it.

    They fill the build cache, so that only linking is left for the clock.
    """
    warmers = []
    for change_folder, arguments in _COMMAND.findall(project.scripts.text):
        named = _PACKAGE.findall(arguments) or ["."]
        folder = change_folder.removeprefix("cd ").removesuffix(" && ")
        if packages := [each for each in named if _is_package(f"./{folder}/{each}", project)]:
            words = " ".join([*_BUILD_FLAG.findall(arguments), *packages])
            warmers.append(f"{change_folder}go test -vet=off -exec true {words}")
    return list(dict.fromkeys(warmers)) or ["go test -vet=off -exec true ./..."]


def _is_package(word: str, project: UserProject) -> bool:
    """Tell a package from a file or a folder of data that the program is given."""
    folder = PurePosixPath(word.removesuffix("..."))
    sources = (PurePosixPath(path) for path in project.tree if path.endswith(".go"))
    if word.endswith("..."):
        return any(folder in source.parents for source in sources)
    return any(folder == source.parent for source in sources)
