"""These functions rewrite a simple shell command so that it prints a profile of itself."""

import posixpath
import re

# One command whose output is its own, perhaps after a `cd`, an `export` or some variables.
SIMPLE_COMMAND = re.compile(
    r"(?P<before>(?:(?:cd|export|\.) [^;&|]+(?:&&|;)\s*)*(?:\w+=\S*\s+)*(?:(?:uv|poetry) run )?)"
    r"(?P<program>[\w./-]+)(?P<arguments>(?:\s[^;&|>\n]*)?)"
)
_PYTHON_OPTIONS = re.compile(r"(?:\s+-(?:[XW]\s*\S+|[bBdEIOPqsSu]+(?=\s)))*")
_CPROFILE = "-m cProfile -s tottime"
# Callgrind needs no privileges, which perf does. It is slow, but what it has counted when it is
# interrupted is a fair sample.
_CALLGRIND = "timeout -s INT 60 valgrind -q --tool=callgrind --callgrind-out-file=%q{TMPDIR}/calls"
_ANNOTATE = '> /dev/null || true; callgrind_annotate --auto=no "$TMPDIR/calls"'


def under_cprofile(command: str) -> str | None:
    """Return the command under cProfile, or None unless it runs a Python file or module."""
    if not (parts := SIMPLE_COMMAND.fullmatch(command.strip())):
        return None
    before, program, arguments = parts.groups()
    name = posixpath.basename(program)
    if re.fullmatch(r"python[\d.]*", name):
        flags = _PYTHON_OPTIONS.match(arguments)[0]  # type: ignore[index]
        target = arguments.removeprefix(flags)
        is_inline = target.split()[:1] in ([], ["-c"], ["-"])
        return None if is_inline else f"{before}{program}{flags} {_CPROFILE}{target}"
    if name == "pytest":
        return f"{before}python {_CPROFILE} -m pytest{arguments}"
    return f"{before}python {_CPROFILE} {program}{arguments}" if name.endswith(".py") else None


def under_callgrind(command: str) -> str | None:
    """Return the command under Callgrind, or None unless it runs a program of the project's."""
    if not (parts := SIMPLE_COMMAND.fullmatch(command.strip())):
        return None
    before, program, arguments = parts.groups()
    is_cargo = posixpath.basename(program) == "cargo"
    if cargo := is_cargo and re.fullmatch(r"( \+\S+)?( (?:run|bench)\b.*)", arguments):
        runner = f"""--config 'target."cfg(all())".runner="{_CALLGRIND}"'"""
        return f"{before}{program}{cargo[1] or ''} {runner}{cargo[2]} {_ANNOTATE}"
    if "/" in program and not program.startswith("/"):
        return f"{before}{_CALLGRIND} {program}{arguments} {_ANNOTATE}"
    return None


PROFILERS = {"cProfile": under_cprofile, "callgrind": under_callgrind}
