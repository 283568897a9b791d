"""The manual is short, its links lead somewhere, and the commands that it shows exist."""

import re
from pathlib import Path

import orchestrator
from tools.reference import commands

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"
REFERENCE = ROOT / "docs/reference"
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


def options(command):
    """Each option's spellings."""
    shown = [p for p in command.params if p.param_type_name == "option" and not p.hidden]
    return [{*option.opts, *option.secondary_opts} for option in shown]


COMMANDS = dict(commands())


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


def test_the_pages_outside_the_reference_are_short():
    counts = {
        str(page.relative_to(ROOT)): len(text.split())
        for page, text in PAGES.items()
        if page.parent != REFERENCE
    }
    assert sum(counts.values()) <= 24_000, counts


def test_the_commands_and_options_that_are_shown_exist():
    unknown = []
    for line in (text for page in PAGES for text in code(page) if text.startswith("sla ")):
        typed, path = re.sub(r"'.*?'|\".*?\"|#.*", "", line).split()[1:], "sla"
        while typed and hasattr(COMMANDS.get(path), "commands") and typed[0][0].islower():
            path += " " + typed.pop(0)
        given = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(typed))) - {"--help"}
        if path not in COMMANDS or given.difference(*options(COMMANDS[path])):
            unknown.append(line)
    assert not unknown, "\n".join(unknown)


def test_every_public_name_is_documented():
    methods = {name for name in vars(orchestrator.Records) if not name.startswith("_")}
    assert {*orchestrator.__all__, *methods} - words([REFERENCE / "python.md"]) == set()
