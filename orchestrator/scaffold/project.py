"""This module turns a user's project into the files of a task."""

import json
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import yaml
from pathspec import GitIgnoreSpec

from evaluators.edit_rules import ignore_rules
from evaluators.files.snapshot import folders_above
from evaluators.files.tree import File, Tree
from orchestrator.errors import InputError
from orchestrator.scaffold import score_warnings
from orchestrator.scaffold.autoresearch import with_layout
from orchestrator.scaffold.options import ProjectOptions
from orchestrator.scaffold.profilers import benchmark_files, proposed_profiler
from orchestrator.scaffold.scripts import Scripts
from orchestrator.scaffold.source import ProjectSource, named, read_source
from orchestrator.scaffold.toolchains import recognise
from orchestrator.scaffold.toolchains.base import Toolchain, UserProject
from orchestrator.scaffold.uncommitted import with_uncommitted_code

TEMPLATES = Path(__file__).parent / "templates"
_ASKS_GIT = re.compile(
    rb"rev-parse|git (describe|ls-files)|setuptools.scm|hatch-vcs|dynamic-versioning"
)


def _quoted(value: object) -> str:
    dumped = yaml.safe_dump(str(value), default_style='"', allow_unicode=True, width=sys.maxsize)
    return dumped.strip()


_JINJA = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_JINJA.filters["quoted"] = _quoted


@dataclass(frozen=True)
class Draft:
    """The files of a new task, and what to tell the user about them."""

    files: Tree
    summary: Mapping[str, str | None] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    loopholes: Sequence[str] = ()
    options: ProjectOptions | None = None  # with what the project's layout adds


def draft_project(name: str, options: ProjectOptions) -> Draft:
    """Return the task for a project, without writing anything."""
    source = read_source(options.folder, options.read)
    options = with_layout(options, source).completed()
    typed = [*options.setup, *options.build, options.test or "", options.bench]
    source = with_uncommitted_code(source, typed, options.read)
    editable = _editable_patterns(options, source)
    scripts = Scripts.of(typed, source.tree.get)
    toolchain = recognise(UserProject(source.tree, options, scripts))
    settings = _settings(options, source, toolchain)
    settings |= {"editable": editable, "git": _needs_git(scripts, source.tree)}
    loopholes = score_warnings.loopholes(options, has_build=bool(settings["build"]))
    values = {"name": name, "options": options, "source": source, "loopholes": loopholes}
    rules = {
        "expect": options.expect,
        "same_output": options.same_output,
        "varying": None,
        "label": options.label,
        "pattern": options.pattern,
        "go_metric": options.go_metric,
    }
    files = {
        "task.yaml": rendered("project/task.yaml.j2", **values, **settings),
        "description.md": rendered("project/description.md.j2", **values, **settings),
        **{
            f"private/{program}": File((TEMPLATES / "project" / program).read_bytes())
            for program in ("judge.py", "metric.py")
        },
        "private/commands.json": File(f"{json.dumps(rules, indent=2)}\n".encode()),
        **toolchain.files,
        **{f"seed/{path}": file for path, file in source.tree.items()},
    }
    open_files = _matching(editable, source.tree)
    warnings = [
        *source.warnings,
        *_uncommitted_changes(source),
        *toolchain.warnings,
        *score_warnings.editable_checks(options, open_files),
        *score_warnings.self_timing(options),
        *score_warnings.unread_seed(options, source.tree),
        *score_warnings.unsuited_measure(options),
        *score_warnings.wrong_folder(scripts, source),
        *_unlinked_data(source, options.read),
    ]
    summary = _summary(options, source, toolchain, settings, open_files)
    return Draft(Tree(files), summary, warnings, loopholes, options)


def _settings(
    options: ProjectOptions, source: ProjectSource, toolchain: Toolchain
) -> dict[str, Any]:
    """Return the task's settings: the toolchain's defaults, as the options change them."""
    links = _data_links(source, options.read)
    prepare = [command for command in options.setup or toolchain.prepare if command.strip()]
    ignore = [*toolchain.ignore, *options.ignore, *map(_exact_pattern, links)]
    requirements = () if toolchain.installs_requirements else options.requirements
    variables = toolchain.variables
    for name, value in (setting.split("=", 1) for setting in options.env):
        variables[name] = (
            value.replace("$PATH", variables.get(name, "$PATH")) if name == "PATH" else value
        )
    if options.profile is None and (profiler := proposed_profiler(options, source.tree)):
        profile = f"{{{{bench | {profiler}}}}}"
    else:
        profile = (options.profile or "").strip()
    return {
        "focus": list(map(_exact_pattern, benchmark_files(options.bench, source.tree))),
        "profile": profile,
        "ignore": _ignore_patterns(ignore, source.tree),
        "python": options.python or toolchain.python,
        "requirements": list(dict.fromkeys([*toolchain.requirements, *requirements])),
        "read": list(dict.fromkeys(map(str, (*toolchain.read, *options.read)))),
        "env": variables,
        "setup": [*links.values(), *toolchain.install, *prepare],
        "build": [command for command in options.build or toolchain.build if command.strip()],
        "import_path": toolchain.import_path,
    }


def _summary(
    options: ProjectOptions,
    source: ProjectSource,
    toolchain: Toolchain,
    settings: Mapping[str, Any],
    open_files: Tree,
) -> dict[str, str | None]:
    origin = f"commit {source.commit[:12]}" if source.commit else str(source.folder)
    return {
        "seed": f"{len(source.tree):,} files of {origin}, {len(open_files):,} editable",
        "submodules": ", ".join(source.submodules),
        "recognised": "; ".join(filter(None, [options.layout, toolchain.name])),
        "editable": options.layout and " ".join(settings["editable"]),
        **{key: "\n".join(settings[key]) for key in ("requirements", "read", "setup", "build")},
        "env": "\n".join(f"{key}={value}" for key, value in settings["env"].items()),
        "ignore": " ".join([*toolchain.ignore, *options.ignore]),
        "test": options.test,
        "bench": options.bench,
        "metric": f"{options.score_name}, to {'maximize' if options.maximize else 'minimize'}",
        "focus": " ".join(benchmark_files(options.bench, source.tree)),
        "profile": settings["profile"]
        or "none; with --profile CMD, agents see where the time goes",
    }


def _needs_git(scripts: Scripts, tree: Tree) -> bool:
    """Return whether the commands, the code or the build may ask git about the project."""
    code = (file for path, file in tree.items() if not path.startswith(".github/"))
    return scripts.mention("git") or any(_ASKS_GIT.search(file.content) for file in code)


def _uncommitted_changes(source: ProjectSource) -> list[str]:
    changed = source.uncommitted
    return [f"The seed is HEAD, without your uncommitted changes to {named(changed)}."] * bool(
        changed
    )


def rendered(template: str, **values: object) -> File:
    """Render one of the scaffold's templates as a file."""
    return File(_JINJA.get_template(template).render(values).encode())


def _editable_patterns(options: ProjectOptions, source: ProjectSource) -> list[str]:
    """Return the task's `editable` patterns, or raise InputError if one matches nothing.

    Submodules are protected, since a change to one could not be committed. So is a benchmark that
    git does not have, which Workers are measured with.
    """
    patterns, tree = options.editable_patterns, source.tree
    for glob, pattern in zip(options.editable, patterns, strict=True):
        if not _matching([pattern.removeprefix("!")], tree):
            raise InputError(f"--editable: {glob!r} matches none of the {len(tree):,} files")
    patterns += [f"!{_exact_pattern(path)}/**" for path in source.submodules]
    editable = _matching(patterns, tree)
    if added := [path for path in source.added if path in editable]:
        if len(added) == len(editable):
            raise InputError(f"--editable: git does not have {named(added)}; commit that first")
        patterns += [f"!{_exact_pattern(path)}" for path in added]
    if not _matching(patterns, tree):
        raise InputError("--editable leaves no file to edit; those of submodules are protected")
    return patterns


def _ignore_patterns(ignore: Sequence[str], tree: Tree) -> list[str]:
    """Return `ignore` with exceptions for the seed's own files.

    git, too, applies no ignore rule to the files that it tracks.
    """
    _matching(ignore, Tree())  # refuses a malformed pattern
    ignored = ignore_rules(tree.get(".gitignore", File(b"")).content, ignore).match_file
    exceptions = []
    for path in tree:
        closed = [folder for folder in folders_above(path) if ignored(f"{folder}/")]
        for folder in reversed(closed):
            exceptions += [f"!{_exact_pattern(folder)}/", f"{_exact_pattern(folder)}/*"]
        if closed or ignored(path):
            exceptions.append(f"!{_exact_pattern(path)}")
    return [*ignore, *dict.fromkeys(exceptions)]


def _matching(patterns: Sequence[str], tree: Tree) -> Tree:
    """Return the files that match the gitignore patterns, or raise InputError for a bad pattern."""
    try:
        spec = GitIgnoreSpec.from_lines(patterns)
    except (ValueError, re.error):
        raise InputError(f"not a gitignore pattern: {' '.join(patterns)}") from None
    return Tree({path: file for path, file in tree.items() if spec.match_file(path)})


def _exact_pattern(path: str) -> str:
    """Return the gitignore pattern that matches this path and no other."""
    return "/" + re.sub(r"[\\*?\[\] ]", r"\\\g<0>", path)


def _data_links(source: ProjectSource, read: Sequence[Path]) -> dict[str, str]:
    """Map untracked data in the project to the setup command that links it at its usual path."""
    links = {}
    for target in read:
        if source.folder not in target.parents:
            continue
        path = target.relative_to(source.folder)
        if str(path) not in source.tree and not source.tree.under(str(path)):
            parent = f"mkdir -p -- {shlex.quote(str(path.parent))} && " if path.parent.name else ""
            links[str(path)] = parent + shlex.join(["ln", "-s", "--", str(target), str(path)])
    return links


def _unlinked_data(source: ProjectSource, read: Sequence[Path]) -> list[str]:
    """Warn of each `--read` folder that cannot be linked, since git tracks files in it."""
    inside = [path.relative_to(source.folder) for path in read if source.folder in path.parents]
    return [
        f"git tracks files in {path}, so by that relative path commands find only those. Give each "
        f"untracked file or folder in it with its own --read, or use {source.folder / path}."
        for path in inside
        if source.tree.under(str(path))
    ]
