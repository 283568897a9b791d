"""This module follows a project's commands into the files that they name."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from evaluators.files.tree import File

_WORD = re.compile(r"""[^\s;&|<>()'"=:`]+""")
_LEADING_VARIABLE = re.compile(r"^(\$\{?\w+\}?)?/")  # as in $ROOT/bench.py and $(dirname $0)/x
_SHELL_SHEBANG = re.compile(rb"#![^\n]*\b(ba|da|z)?sh\b")
_COMMENT = re.compile(r"^\s*#.*", re.MULTILINE)


@dataclass(frozen=True)
class Scripts:
    """The shell code that a task will run: its commands, and the scripts that those call."""

    text: str
    paths: Sequence[str]  # whatever in it could be a path from the project's top

    @classmethod
    def of(cls, commands: Sequence[str], find: Callable[[str], File | None]) -> "Scripts":
        """Read the commands, and the shell scripts that `find` gives for the paths in them."""
        sources = [("", command) for command in commands]
        paths: dict[str, None] = {}
        for folder, text in sources:  # which grows as scripts are found
            for path in _paths_in(text, folder):
                if path not in paths and (code := _shell_code(path, find(path))):
                    sources.append((posixpath.dirname(path), code))
                paths[path] = None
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


def _shell_code(path: str, file: File | None) -> str | None:
    if (
        file
        and file.text
        and (path.endswith((".sh", ".bash")) or _SHELL_SHEBANG.match(file.content))
    ):
        return _COMMENT.sub("", file.text.replace("\\\n", " "))
    return None
