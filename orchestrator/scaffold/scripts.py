"""This module follows a project's commands into the files that they name."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from evaluators.files.tree import File

_WORD = re.compile(r"""[^\s;&|<>()'"=:`]+""")
_LEADING_VARIABLE = re.compile(r"^(\$\{?\w+\}?)?/")  # as in $ROOT/bench.py and $(dirname $0)/x
_SHELL_SHEBANG = re.compile(rb"#![^\n]*\b(ba|da|z)?sh\b")
_MAKE = re.compile(r"(?<![\w.-])make ([\w .=-]+)")
_RULE = re.compile(r"^([\w-]+) *:(?!=)(.*(?:\n\t.*)*)", re.MULTILINE)
_ASSIGNMENT = re.compile(r"^(\w+) *[:?]?= *(.*)", re.MULTILINE)
_COMMENT = re.compile(r"^\s*#.*", re.MULTILINE)


@dataclass(frozen=True)
class Scripts:
    """The shell code that a task will run: its commands, and the scripts that those call."""

    text: str
    paths: Sequence[str]  # whatever in it could be a path from the project's top

    @classmethod
    def of(cls, commands: Sequence[str], find: Callable[[str], File | None]) -> "Scripts":
        """Read the commands, and the shell scripts and make's recipes that they run."""
        sources = [("", command) for command in commands]
        paths: dict[str, None] = {}
        for folder, text in sources:  # which grows as scripts are found
            for path in _paths_in(text, folder):
                if path not in paths and (code := _shell_code(path, find(path))):
                    sources.append((posixpath.dirname(path), code))
                paths[path] = None
            for arguments in _MAKE.findall(text):
                if (recipes := ("", _recipes(arguments.split(), find("Makefile")))) not in sources:
                    sources.append(recipes)
        return cls("\n".join(text for _, text in sources), list(paths))

    def mention(self, programs: str) -> bool:
        """Return whether the code has a word that matches this regular expression."""
        return bool(re.search(rf"(?<![\w.-])(?:{programs})(?![\w./-])", self.text))


def _paths_in(text: str, script_folder: str) -> Iterator[str]:
    """Yield each word as a path from the top, from the script's folder and from the last `cd`."""
    words, current = _WORD.findall(text), ""
    for previous, word in zip(["", *words], words, strict=False):
        relative = _LEADING_VARIABLE.sub("", word)
        for folder in dict.fromkeys([current, "", script_folder]):
            path = posixpath.normpath(posixpath.join(folder, relative))
            if path.partition("/")[0] not in ("", ".", "..", ".git"):
                yield path
        if previous == "cd":
            current = relative


def _recipes(targets: list[str], makefile: File | None) -> str:
    """Return the rules of these targets and their prerequisites, with plain variables filled in."""
    text = ((makefile and makefile.text) or "").replace("\\\n", " ")
    rules = dict(_RULE.findall(text))
    for target in targets:  # which grows as prerequisites are found
        targets += [t for t in rules.get(target, "").partition("\n")[0].split() if t not in targets]
    code = "\n".join(rules.get(target, "") for target in targets).replace("\t@", "\t")
    for name, value in reversed(_ASSIGNMENT.findall(text)):
        code = code.replace(f"$({name})", value)
    return _COMMENT.sub("", code)


def _shell_code(path: str, file: File | None) -> str | None:
    if (
        file
        and file.text
        and (path.endswith((".sh", ".bash")) or _SHELL_SHEBANG.match(file.content))
    ):
        return _COMMENT.sub("", file.text.replace("\\\n", " "))
    return None
