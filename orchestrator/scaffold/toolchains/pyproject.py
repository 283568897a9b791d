"""This module reads what a Python project declares: its dependencies, and where its modules are."""

import posixpath
import re
import tomllib
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from evaluators.files.snapshot import folders_above
from evaluators.files.tree import Tree
from orchestrator.errors import InputError

# The groups and extras that tests and benchmarks usually need.
_WANTED = re.compile(r"dev|develop(ment)?|test(s|ing)?|bench(marks?|marking)?|perf")
_NAME_AND_EXTRAS = re.compile(r"\s*([\w.-]*)\s*(?:\[([^\]]*)\])?")


class Pyproject:
    """A project's pyproject.toml, which may be empty."""

    def __init__(self, text: str) -> None:
        try:
            self._data = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"--from: pyproject.toml: {error}") from None

    def table(self, *keys: str) -> Mapping[str, Any]:
        """Return the table under these keys, or an empty one."""
        found = self._data
        for depth, key in enumerate(keys, 1):
            if not isinstance(found := found.get(key, {}), dict):
                raise InputError(f"--from: pyproject.toml: {'.'.join(keys[:depth])} is no table")
        return found

    def array(self, *keys: str) -> list[Any]:
        """Return the array under these keys, or an empty one."""
        if not isinstance(found := self.table(*keys[:-1]).get(keys[-1], []), list):
            raise InputError(f"--from: pyproject.toml: {'.'.join(keys)} is no array")
        return found

    def wanted(self, *keys: str) -> list[str]:
        """Return the names in a table of groups or extras that tests and benchmarks may need."""
        return [name for name in self.table(*keys) if _WANTED.fullmatch(name)]

    @property
    def name(self) -> str:
        return str(
            self.table("project").get("name") or self.table("tool", "poetry").get("name", "")
        )

    def development_requirements(self) -> list[str]:
        """Return the requirements of the wanted groups and extras, and of those they include."""
        tables = {"group": ["dependency-groups"], "extra": ["project", "optional-dependencies"]}
        lists = {
            (kind, _normal(name)): (*keys, name)
            for kind, keys in tables.items()
            for name in self.table(*keys)
        }
        included = [key for key in lists if _WANTED.fullmatch(key[1])]
        requirements = []
        for key in included:  # which grows as includes are found
            for entry in self.array(*lists[key]) if key in lists else ():
                name, extras = _NAME_AND_EXTRAS.match(str(entry)).groups("")  # type: ignore[union-attr]
                if isinstance(entry, dict):
                    more = [("group", _normal(str(entry.get("include-group"))))]
                elif _normal(name) == _normal(self.name):  # never fetch a release of the project
                    more = [("extra", _normal(extra)) for extra in extras.split(",")]
                else:
                    more = []
                    requirements.append(entry)
                included += [each for each in more if each not in included]
        return requirements

    def import_path(self, tree: Tree) -> list[str]:
        """Return the folders from which the project, and each member of its workspace, import."""
        patterns = list(map(str, self.array("tool", "uv", "workspace", "members")))
        folders = [posixpath.dirname(path) for path in tree if path.endswith("/pyproject.toml")]
        members = [
            folder
            for folder in folders
            for pattern in map(posixpath.normpath, patterns)
            if fnmatchcase(folder, pattern) and folder.count("/") == pattern.count("/")
        ]
        found = []
        for folder in (".", *members):
            source = posixpath.normpath(f"{folder}/src")
            found.append(source if any(p.endswith(".py") for p in tree.under(source)) else folder)
        return found


def installed_from(prefix: Path, folder: Path, tree: Tree) -> list[str]:
    """Return the project's folders whose packages an environment has installed, editably or not.

    They must come first on the import path, or the original would be measured for each candidate.
    """
    found: list[str] = []
    packages = [posixpath.dirname(path) for path in tree if path.endswith("/__init__.py")]
    topmost = [package for package in packages if set(packages).isdisjoint(folders_above(package))]
    for site in prefix.glob("lib*/python3*/site-packages"):
        found += _editable_roots(site, folder, tree)
        found += [
            posixpath.dirname(package) or "."
            for package in topmost
            if _is_copy(site / posixpath.basename(package), tree.under(package))
        ]
    return found


def _editable_roots(site: Path, folder: Path, tree: Tree) -> Iterator[str]:
    """Yield the folders that path files name, and the parents of packages that finders name."""
    tops = "|".join(re.escape(str(each)) for each in (folder, folder.resolve()))
    for file in [*site.glob("*.pth"), *site.glob("_*editable*.py")]:
        for inside in re.findall(
            rf"""(?:{tops})(/[^\n'"]*|$)""", file.read_text(errors="replace"), re.M
        ):
            path = posixpath.normpath(inside.lstrip("/"))
            root = path if file.suffix == ".pth" else posixpath.dirname(path) or "."
            if root == "." or tree.under(root):
                yield root


def _is_copy(installed: Path, package: Tree) -> bool:
    """Tell an installed copy of a package from another of the same name, by its files' names."""
    modules = [path for path in package if path.endswith(".py")]
    return 2 * sum((installed / path).exists() for path in modules) > len(modules)


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.strip()).lower()
