"""This module rewrites a Dockerfile's `RUN` steps that have here-documents.

Only BuildKit reads those, and the Engine API's builder is the classic one.
"""

import re
import shlex

from evaluators.files.tree import File

_STEP = re.compile(
    r"""^[ \t]*RUN[ \t]+
    (?P<command>(?:[^\n]*\\\n)*[^\n]*?
        (?<!<)<<-?[ \t]*(?P<quote>['"]?)(?P<end>\w+)(?P=quote)[^\n]*)\n
    (?P<body>(?:[^\n]*\n)*?)\t*(?P=end)$""",
    re.MULTILINE | re.VERBOSE,
)


def without_here_documents(dockerfile: File) -> File:
    text, steps = _STEP.subn(_on_one_line, (dockerfile.text or "").replace("\r\n", "\n"))
    return File(text.encode(), dockerfile.mode) if steps else dockerfile


def _on_one_line(step: re.Match[str]) -> str:
    command, body = step["command"], step["body"]
    # A here-document with no command is itself the script.
    is_script = re.fullmatch(r"<<\S+\s*", command)
    script = body if is_script else f"{command}\n{body}{step['end']}\n"
    escaped = shlex.quote(script.replace("\\", "\\\\").replace("\n", "\\n"))
    if is_script and body.startswith("#!"):
        return f'RUN s=$(mktemp) && printf %b {escaped} > "$s" && chmod +x "$s" && "$s" && rm "$s"'
    return f'RUN eval "$(printf %b {escaped})"'
