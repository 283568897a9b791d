"""A task names each of its `commands` once, and refers to it elsewhere as `{{name}}`."""

import re
import shlex
from collections.abc import Mapping, Sequence
from textwrap import indent

from evaluators.profilers import PROFILERS
from evaluators.settings import Document, suggestion
from evaluators.task_spec import TaskSpec

_REFERENCE = re.compile(rf"\{{\{{ *(\w+) *(?:\| *({'|'.join(PROFILERS)}) *)?\}}\}}")


def with_commands(spec: TaskSpec, document: Document) -> TaskSpec:
    """Return the settings with each reference replaced by its command."""
    if not (commands := spec.commands):
        return spec

    def expand(key: str, entries: Sequence[str]) -> tuple[str, ...]:
        expanded: list[str] = []
        for entry in entries:
            alone = _REFERENCE.fullmatch(entry.strip())
            if alone and alone[1] not in commands:
                hint = suggestion(alone[1], commands)
                raise document.error(key, f"`commands` has no {alone[1]!r}; {hint}")
            is_plain = alone and not alone[2]
            expanded += commands[alone[1]] if alone and is_plain else [_expanded(entry, commands)]
        return tuple(expanded)

    build = expand("evaluator.build", spec.evaluator.build)
    changes = {
        "setup": expand("setup", spec.setup),
        "checks": expand("checks", spec.checks),
        "profile": (spec.profile and _as_one(expand("profile", [spec.profile]))) or None,
        "evaluator": spec.evaluator.model_copy(update={"build": build}),
    }
    return spec.model_copy(update=changes)


def described(description: str, spec: TaskSpec) -> str:
    """Return the description with its references replaced, and the other commands after it."""
    named = {reference[1] for reference in _REFERENCE.finditer(description)}
    others = [
        f"The task's command `{name}`:\n\n    {{{{{name}}}}}"
        for name, command in spec.commands.items()
        if command and name not in named
    ]
    lines = "\n\n".join([description, *others]).split("\n")
    return "\n".join(_described_line(line, spec.commands) for line in lines)


def for_judge(spec: TaskSpec) -> dict[str, str]:
    """Return each command as text for `sh -c`, in which the candidate's modules come first."""
    prefix = import_statement(spec)
    return {name: prefix + _as_one(command) for name, command in spec.commands.items() if command}


def import_statement(spec: TaskSpec) -> str:
    """Return the shell statement that puts the candidate's modules before any installed copy."""
    folders = ":".join(f'"$PWD"/{shlex.quote(folder)}' for folder in spec.python_path)
    return f'export PYTHONPATH={folders}"${{PYTHONPATH:+:$PYTHONPATH}}"; ' if folders else ""


def _described_line(line: str, commands: Mapping[str, Sequence[str]]) -> str:
    """Replace a line's references. One that stands alone gets a line for each step, as indented."""
    alone = _REFERENCE.fullmatch(line.strip())
    if not alone or alone[2] or alone[1] not in commands:
        return _expanded(line, commands)
    return indent("\n".join(commands[alone[1]]), line[: line.index("{")])


def _expanded(text: str, commands: Mapping[str, Sequence[str]]) -> str:
    """Replace the references in a text. Other double braces, as in a Go template, stay."""

    def replacement(reference: re.Match[str]) -> str:
        name, profiler = reference.groups()
        if name not in commands:
            return reference[0]
        command = _as_one(commands[name])
        if not profiler:
            return command
        complaint = f"{profiler} cannot be put around commands.{name}; write the profile in full."
        return PROFILERS[profiler](command) or f"echo '{complaint}'; exit 1"

    return _REFERENCE.sub(replacement, text)


def _as_one(steps: Sequence[str]) -> str:
    # The line break ends a step's comment.
    return steps[0] if len(steps) == 1 else " && ".join(f"({step}\n)" for step in steps)
