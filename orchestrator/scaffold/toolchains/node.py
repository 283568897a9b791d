"""This module gives the defaults for a Node project, under npm, pnpm or Yarn."""

import json
import re
import shlex
from pathlib import Path
from typing import Any

from evaluators.files.snapshot import folders_above
from orchestrator.errors import InputError
from orchestrator.scaffold.toolchains.base import (
    WORKSPACE,
    Toolchain,
    UserProject,
    path_printed_by,
    to_read,
    to_search,
)

PROGRAMS = r"node|np[mx]|pnp[mx]|yarn|tsx|vitest|jest|mocha"
_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "package-lock.json": "npm"}
_PNPM_FOR_LOCK = {"5": "7", "6": "8"}  # by the major version of the lock's format
_MANAGERS = "$HOME/.package-managers"
_WITHOUT_CHECKS = {"npm_config_update_notifier": "false", "npm_config_audit": "false"}


def toolchain(project: UserProject) -> Toolchain:
    node = path_printed_by(["node", "--print", "process.execPath"], project.options.folder)
    package = _package(project)
    manager, version = _manager(project, package)
    has_build = "build" in package.get("scripts", {})
    warnings = [] if node else ["`node` does not run here: put Node.js on your PATH."]
    if has_build and project.tree.under("dist"):
        warnings.append(
            "git tracks files in dist/, and what a build changes in protected files is put back. "
            "If the commands run those files, add --editable /dist/."
        )
    fetch = f'npm install --global --prefix "{_MANAGERS}" {_package_of(manager, version)}'
    return Toolchain(
        f"Node with {manager}",
        install=[] if manager == "npm" else [fetch],
        prepare=_installs(project, package, manager, version),
        build=[f"{manager} run build"] if has_build else [],
        read=to_read(*_installation(node.parents[1])) if node else [],
        path=[
            *([] if manager == "npm" else [f"{_MANAGERS}/bin"]),
            f"{WORKSPACE}/node_modules/.bin",
            *(to_search(node.parent) if node else []),
        ],
        env=_WITHOUT_CHECKS | ({"YARN_ENABLE_TELEMETRY": "0"} if manager == "yarn" else {}),
        warnings=warnings,
    )


def _installation(prefix: Path) -> list[Path]:
    """Return Node's part of a prefix. Only conda's build needs the libraries beside it."""
    libraries = "lib" if (prefix / "conda-meta").is_dir() else "lib/node_modules"
    return [prefix / part for part in ("bin", "include/node", libraries)]


def _package(project: UserProject) -> dict[str, Any]:
    try:
        package = json.loads(project.text("package.json") or "{}")
    except ValueError as error:
        raise InputError(f"--from: package.json: {error}") from None
    if not isinstance(package, dict) or not isinstance(package.get("scripts", {}), dict):
        raise InputError("--from: package.json and its `scripts` must be objects")
    return package


def _manager(project: UserProject, package: dict[str, Any]) -> tuple[str, str]:
    """Return the project's package manager, and the version of it that reads its lock."""
    if pinned := re.match(r"(npm|pnpm|yarn)@(\d[\w.-]*)", str(package.get("packageManager"))):
        return pinned[1], pinned[2]
    used = [name for name in _LOCKS.values() if project.scripts.mention(name)]
    locked = [name for lock, name in _LOCKS.items() if lock in project.tree]
    manager = [*(name for name in locked if name in used), *locked, *used, "npm"][0]
    if manager == "yarn":
        return manager, "4" if "__metadata:" in project.text("yarn.lock") else "1"
    lock_format = re.match(r"lockfileVersion: '?(\d+)", project.text("pnpm-lock.yaml"))
    return manager, _PNPM_FOR_LOCK.get(lock_format[1] if lock_format else "", "10")


def _package_of(manager: str, version: str) -> str:
    return f"{'@yarnpkg/cli-dist' if _is_modern_yarn(manager, version) else manager}@{version}"


def _is_modern_yarn(manager: str, version: str) -> bool:
    return manager == "yarn" and version.partition(".")[0] != "1"


def _installs(
    project: UserProject, package: dict[str, Any], manager: str, version: str
) -> list[str]:
    """Return a command for the top package, and for each other that holds a named file."""
    folders = [""] if "package.json" in project.tree else []
    if "workspaces" not in package and "pnpm-workspace.yaml" not in project.tree:
        above = (f"{f}/" for path in project.scripts.paths for f in (path, *folders_above(path)))
        folders += [each for each in dict.fromkeys(above) if f"{each}package.json" in project.tree]
    frozen = "--immutable" if _is_modern_yarn(manager, version) else "--frozen-lockfile"
    from_lock = "ci" if manager == "npm" else f"install {frozen}"
    commands = []
    for folder in folders:
        is_locked = manager in (
            name for lock, name in _LOCKS.items() if folder + lock in project.tree
        )
        change_folder = f"cd {shlex.quote(folder)} && " if folder else ""
        commands.append(f"{change_folder}{manager} {from_lock if is_locked else 'install'}")
    return commands
