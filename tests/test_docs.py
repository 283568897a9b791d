"""The manual's links lead somewhere, and it names everything that a user can type."""

import re
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel
from typer.main import get_command

import orchestrator
from evaluators.task_spec import Margin, TaskSpec
from orchestrator.cli import app
from orchestrator.config.experiment import ExperimentConfig
from orchestrator.config.run import RunConfig

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"
PAGES = {path: path.read_text() for path in [README, *sorted(ROOT.glob("docs/**/*.md"))]}
FENCED = re.compile(r"^(`{3,}).*?^\1$", re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", PAGES[page]), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCED.sub("", PAGES[page])):
        name, _, anchor = target.partition("#")
        yield ((page.parent / name).resolve() if name else page), anchor


def code(page):
    """The page's inline code, and each command line of its blocks."""
    blocks = "\n".join(block[0] for block in FENCED.finditer(PAGES[page]))
    spans = re.findall(r"`([^`]+)`", FENCED.sub("", PAGES[page]))
    return spans + blocks.replace("\\\n", " ").splitlines()


def words(pages):
    return {word for page in pages for text in code(page) for word in re.findall(r"[\w-]+", text)}


def commands(command, path="sla"):
    yield path, command
    for name, child in getattr(command, "commands", {}).items():
        if not child.hidden:
            yield from commands(child, f"{path} {name}")


def options(command):
    """Each option's spellings."""
    shown = [p for p in command.params if p.param_type_name == "option" and not p.hidden]
    return [{*option.opts, *option.secondary_opts} for option in shown]


def keys(annotation):
    if annotation is Margin:  # written as one value
        return
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield field.alias or name
            yield from keys(field.annotation)
    for argument in get_args(annotation):
        yield from keys(argument)


COMMANDS = dict(commands(get_command(app)))


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken, "\n".join(broken)


def test_the_readme_lists_every_page():
    assert set(PAGES) - {target for target, _ in links(README)} == {README}


def test_the_pages_that_the_source_cites_exist():
    folders = ["orchestrator", "evaluators", "sandbox", "configs", "deploy", "benchmarks"]
    files = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file()]
    sources = [path.read_bytes() for path in files if path.suffix != ".pyc"]
    cited = {name for text in sources for name in re.findall(rb"docs/[\w/-]+\.md", text)}
    assert cited
    assert {ROOT / name.decode() for name in cited} - set(PAGES) == set()


def test_every_command_and_option_is_documented():
    lacking = []
    for path, command in COMMANDS.items():
        known = words(page for page, text in PAGES.items() if " ".join(path.split()[:2]) in text)
        wanted = [{path.split()[-1]}, *options(command)]
        lacking += [f"{path}: {max(names, key=len)}" for names in wanted if not names & known]
    assert not lacking, "\n".join(lacking)


def test_the_commands_and_options_that_are_shown_exist():
    unknown = []
    for line in (text for page in PAGES for text in code(page) if text.startswith("sla ")):
        typed, path = re.sub(r"'.*?'|\".*?\"|#.*", "", line).split()[1:], "sla"
        while typed and hasattr(COMMANDS.get(path), "commands") and typed[0][0].isalpha():
            path += " " + typed.pop(0)
        given = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(typed))) - {"--help"}
        if path not in COMMANDS or given.difference(*options(COMMANDS[path])):
            unknown.append(line)
    assert not unknown, "\n".join(unknown)


@pytest.mark.parametrize(
    ("settings", "pages"),
    [
        (RunConfig, "configuration models formats practices cluster"),
        (TaskSpec, "tasks"),
        (ExperimentConfig, "comparing"),
    ],
)
def test_every_setting_is_documented(settings, pages):
    assert set(keys(settings)) - words(ROOT / f"docs/{page}.md" for page in pages.split()) == set()


def test_every_public_name_is_documented():
    methods = {name for name in vars(orchestrator.Records) if not name.startswith("_")}
    assert {*orchestrator.__all__, *methods} - words([ROOT / "docs/reference/python.md"]) == set()
