"""This module reads the options of `sla init` from a project in an autoresearch layout.

There are two: karpathy/autoresearch's program.md and train.py, and the session files of
davebcn87/pi-autoresearch, whose script prints `METRIC name=value` lines.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from evaluators.files.tree import Tree
from orchestrator.errors import InputError
from orchestrator.scaffold.options import ProjectOptions
from orchestrator.scaffold.profilers import ABOUT_SPEED
from orchestrator.scaffold.source import ProjectSource
from orchestrator.scaffold.toolchains.base import from_home
from orchestrator.scaffold.uncommitted import working_file
from sandbox import SandboxError
from sandbox.gpus import find_gpus


class _SessionFiles(NamedTuple):
    measure: str
    checks: str
    prompt: str
    ideas: str
    log: str


_SESSIONS = [  # the first wins, as it does in pi-autoresearch
    _SessionFiles(
        *(
            f".auto/{name}"
            for name in ("measure.sh", "checks.sh", "prompt.md", "ideas.md", "log.jsonl")
        )
    ),
    _SessionFiles(
        *(f"autoresearch.{end}" for end in ("sh", "checks.sh", "md", "ideas.md", "jsonl"))
    ),
]
_HEADING = re.compile(r"(#{1,6}) +(.*)")
_ABOUT_THE_LOOP = r"setup$|logging results|(the )?experiment loop|loop rules|never stop"
_IN_SCOPE = r"\W*((files )?in scope|scope$)"
_OFF_LIMITS = r"\W*(files )?(off.limits|(out of|not in) scope|do not (touch|modify|edit|change))"
_NO_LOOP = (
    "The notes above were written for one agent that runs the whole search. Here, others choose, "
    "record and keep the experiments: make your one change, with no branches, commits or logs."
)
_NAME = r"[^\W\d][\w.]*\w"
_GOAL = re.compile(
    rf"(?i)\bgoal\b.*?\b(lowest|highest|minimi[sz]e|maximi[sz]e)(?: possible| the)? \W*({_NAME})"
)
_LAUNCH = re.compile(
    r"(?:(?:uv|poetry) run (?:python3? )?|(?:\.?venv/bin/)?python3? )(?=train\.py)"
)
_MODEL_DOWNLOAD = re.compile(r"\b(get_kernel|from_pretrained|hf_hub_download)\(|from datasets ")


def with_layout(options: ProjectOptions, source: ProjectSource) -> ProjectOptions:
    """Fill in what the options leave out, if there is no benchmark and the project has a layout."""
    if options.bench.strip():
        return options
    for files in _SESSIONS:
        if _text(source, files.measure):
            return _from_session(options, source, files)
    if _text(source, "program.md") and _text(source, "train.py"):
        return _from_program(options, source)
    return options


def _from_session(
    options: ProjectOptions, source: ProjectSource, files: _SessionFiles
) -> ProjectOptions:
    prompt = _text(source, files.prompt)
    if not options.measure:
        name, is_higher, unit = _session_metric(source, files, prompt)
        options = _with_metric(options, name, is_higher, files.prompt)
        assert options.metric
        is_speed = ABOUT_SPEED.search(options.metric) or (
            options.metric == name and ABOUT_SPEED.search(unit)
        )
        pattern = rf"^METRIC\s+{re.escape(options.metric)}=(\S+)"
        options = replace(
            options, pattern=options.pattern or pattern, noisy=options.noisy or bool(is_speed)
        )
    ideas = _text(source, files.ideas)
    checks = f"bash {files.checks}" if _text(source, files.checks) else None
    return replace(
        options,
        layout=f"autoresearch ({files.measure})",
        editable=options.editable or _files_in_scope(prompt, source.tree, files),
        bench=f"bash {files.measure}",
        test=checks if options.test is None else options.test,
        description=_description(options, prompt, ideas and f"# Ideas\n\n{ideas}"),
        timeout=options.timeout or "15m",  # its limits for the two scripts together
    )


def _session_metric(
    source: ProjectSource, files: _SessionFiles, prompt: str
) -> tuple[str | None, bool | None, str]:
    """Return the primary metric's name, whether higher is better, and its unit.

    They come from the log's last configuration, or else the prompt, or else the script.
    """
    for line in reversed(_log_lines(source.folder / files.log)):
        with suppress(ValueError, AttributeError, KeyError):  # a line that was cut short
            if (entry := json.loads(line)).get("type") == "config":
                is_higher = entry.get("bestDirection") == "higher"
                return str(entry["metricName"]), is_higher, str(entry.get("metricUnit", ""))
    if primary := re.search(rf"(?im)^\W*primary(?: metric)?\W+({_NAME})(.*)", prompt):
        unit = re.match(r"\W*\(([^,;)]*)", primary[2])
        return primary[1], _is_higher(primary[2]), unit[1] if unit else ""
    printed = set(re.findall(rf"METRIC +({_NAME})=", _text(source, files.measure)))
    return printed.pop() if len(printed) == 1 else None, None, ""


def _log_lines(path: Path) -> list[str]:
    return path.read_text("utf-8-sig", "replace").splitlines() if path.is_file() else []


def _files_in_scope(prompt: str, tree: Tree, files: _SessionFiles) -> list[str]:
    """Return the patterns for the files that the prompt opens to change, less those it closes."""
    opened = _with_files(_leading_paths(_section(prompt, _IN_SCOPE)), tree)
    opened = {p: f for p, f in opened.items() if not p.startswith(("/.auto/", "/autoresearch."))}
    if not opened:
        raise InputError(
            f"{files.prompt} lists none of the project's files under `Files in Scope`; "
            "give --editable GLOB: the files that Workers may change"
        )
    off_limits = _section(prompt, _OFF_LIMITS)
    mentioned = _with_files(re.findall(r"`([^`\n]+)`", "\n".join(off_limits)), tree)
    # A mention of what is listed as open is a remark, as in "anything outside `src/`".
    closed = {p: f for p, f in mentioned.items() if f not in opened.values()}
    closed |= _with_files(_leading_paths(off_limits), tree)
    closed |= {f"/{n}": {n} for n in files if any(n in each for each in opened.values())}
    # What is closed gives way only to a narrower entry, as `src/` does to `src/parser.py`.
    wide = [p for p, f in closed.items() if any(each < f for each in opened.values())]
    narrower = [p for p, f in opened.items() if any(f < closed[each] for each in wide)]
    return [
        *(p for p in opened if p not in narrower),
        *(f"!{_all_of(p, tree)}" for p in wide),
        *(_all_of(p, tree) for p in narrower),
        *(f"!{_all_of(p, tree)}" for p in closed if p not in wide),
    ]


def _section(prompt: str, title: str) -> list[str]:
    """Return the lines of the sections with this title."""
    return [line for titles, line in _lines(prompt) if any(re.match(title, t) for t in titles)]


def _leading_paths(lines: Sequence[str]) -> Iterator[str]:
    """Yield the paths that begin the items of a list, or the rows of a table."""
    for line in lines:
        item = re.sub(r"^\s*(?:[-+|]|\*(?=\s)|\d+\.)\s*", "", line)
        opening = re.match(r"(?:(?:\*\*)?`[^`]+`(?:\*\*)?(?:,? and |, | )?)+|[^\s:,]*", item)
        plain = re.sub(r"^\*\*([^*]+)\*\*$", r"\1", opening[0])  # type: ignore[index]
        for path in re.findall(r"`([^`]+)`", plain) or [plain]:
            if path.strip("*") or "`" in plain:  # not a rule, or the start of bold text
                yield path


def _with_files(paths: Iterable[str], tree: Tree) -> dict[str, set[str]]:
    """Map the pattern for each path to its files, and leave out what names none.

    A path is taken from the project's top. A glob without a folder holds in every folder.
    """
    found = {}
    for path in paths:
        is_anywhere = path.startswith("*") and "/" not in path
        pattern = path if is_anywhere else "/" + path.removeprefix("./").lstrip("/")
        with suppress(ValueError, re.error):  # prose, not a pattern
            if matched := set(GitIgnoreSpec.from_lines([pattern]).match_files(tree)):
                found[pattern] = matched
    return found


def _all_of(pattern: str, tree: Tree) -> str:
    """Name a folder's files, since closing the folder would not close those that were named."""
    return f"{pattern.rstrip('/')}/**" if tree.under(pattern.strip("/")) else pattern


def _from_program(options: ProjectOptions, source: ProjectSource) -> ProjectOptions:
    program, train, prepare = (_text(source, n) for n in ("program.md", "train.py", "prepare.py"))
    if not options.measure:
        options = _with_metric(options, *_program_metric(program, train + prepare), "program.md")
    launch = _LAUNCH.search(program)
    python = launch[0] if launch else "python "
    caches = (Path.home() / path for path in re.findall(r"~/(\.cache/[\w-]+)", program))
    data = [path for path in dict.fromkeys(caches) if path.is_dir()]
    setup = [f"{python}prepare.py"] if "__main__" in prepare and not data else []
    if _MODEL_DOWNLOAD.search(train):  # only setup has a network
        setup.append("timeout 2m {{bench}} || test $? = 124")
    return replace(
        options,
        layout="autoresearch (program.md)"
        + "".join(f", with data in {from_home(p)}" for p in data),
        editable=options.editable or ["/train.py"],
        bench=f"{python}train.py",
        description=_description(options, program),
        setup=options.setup or setup,
        read=[*options.read, *data],
        gpus=options.gpus or int(_wants_gpu(train, prepare)),
        timeout=options.timeout or _training_timeout(program),
        memory=options.memory or "32GiB",
        exclusive=True,  # training has a fixed time, so a busy machine would cost it steps
    )


def _program_metric(program: str, code: str) -> tuple[str | None, bool | None]:
    """Return the name that the program states as its goal, or else looks for in the log."""
    goal = _GOAL.search(program)
    names = [goal[2]] if goal else []
    names += re.findall(rf"""grep ["']\^({_NAME}):""", program)
    printed = (name for name in names if re.search(rf"""["']\s*{re.escape(name)}\s*[:="']""", code))
    return next(printed, None), _is_higher(goal[1]) if goal else None


def _training_timeout(program: str) -> str | None:
    """Allow twice the stated time, as the original does for its five minutes."""
    budget = re.search(r"time budget of (\d+) ?(m|h)", program)
    minutes = int(budget[1]) * (60 if budget[2] == "h" else 1) if budget else 0
    return f"{2 * minutes}m" if minutes > 5 else None


def _wants_gpu(train: str, prepare: str) -> bool:
    if "cuda" not in train:
        return False
    with suppress(SandboxError):
        return "cuda.is_available" not in train + prepare or bool(find_gpus())
    return False


def _with_metric(
    options: ProjectOptions, name: str | None, is_higher: bool | None, file: str
) -> ProjectOptions:
    """Return the options with the layout's metric and direction, where they give none."""
    metric = options.metric or name
    if not metric:
        raise InputError(
            f"{file} names no metric; give --metric NAME, with --maximize or --minimize"
        )
    if options.maximize or options.minimize:
        return replace(options, metric=metric)
    if is_higher is None or metric != name:
        raise InputError(
            f"{file} does not say which way {metric} is better; give --maximize or --minimize"
        )
    return replace(options, metric=metric, maximize=is_higher, minimize=not is_higher)


def _is_higher(text: str) -> bool | None:
    word = re.search(
        r"(?i)\b(?:(higher|highest|larger|maximi[sz]e)|lower|lowest|smaller|minimi[sz]e)\b", text
    )
    return bool(word[1]) if word else None


def _description(options: ProjectOptions, notes: str, ideas: str = "") -> str | None:
    """Return the layout's notes without the sections on its own loop, which a run replaces."""
    lines = (
        line
        for titles, line in _lines(notes)
        if not any(re.match(_ABOUT_THE_LOOP, t) for t in titles)
    )
    parts = [options.description, "\n".join(lines).strip(), ideas.strip(), notes and _NO_LOOP]
    return "\n\n".join(filter(None, parts)) or None


def _lines(markdown: str) -> Iterator[tuple[list[str], str]]:
    """Yield each line with the titles, in lower case, of the sections that it is in."""
    titles: dict[int, str] = {}
    is_code = False
    for line in markdown.splitlines():
        is_code ^= line.lstrip().startswith("```")
        if heading := not is_code and _HEADING.match(line):
            depth = len(heading[1])
            titles = {d: t for d, t in titles.items() if d < depth} | {
                depth: heading[2].strip().lower()
            }
        yield list(titles.values()), line


def _text(source: ProjectSource, path: str) -> str:
    """Return a file's committed text, or else its text on disk: many keep these out of git."""
    file = source.tree.get(path) or working_file(source, path)
    text = file.content.decode("utf-8-sig", "replace") if file else ""
    return text.replace("\N{NO-BREAK SPACE}", " ")
