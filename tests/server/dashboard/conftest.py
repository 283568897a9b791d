"""Provides a browser, a finished run and its dashboard, as fixtures."""

import json
import threading
from contextlib import ExitStack, closing, contextmanager

import pytest
import uvicorn
from playwright.sync_api import expect

import orchestrator
from orchestrator.server.app import create_app
from orchestrator.store.database import Database
from tests.server.dashboard.browser import CHROMIUM, chromium, settle
from tests.support.outside import missing
from tests.support.projects import Project, is_advisor, solution, wait_until
from tests.support.provider import Reply, ScriptedProvider

# Read as markup it would leave an element behind, in a page or in a chart's label.
MARKUP = "<b><a href=x>y</a></b><img src=x>&amp;%{x}'\"</script>"
FILE_NAME = "<img src=x>&amp;.txt"
DIRECTION = "<b>bold</b>"
TOKEN = "a-token-for-the-dashboard-tests"
PATIENCE_MS = 60_000
JUDGE = f"""
if value < 0:
    return {{"valid": False, "feedback": "negative"}}
print("for people only")
score = value - (candidate.split == "holdout")
return {{"score": score, "feedback": {MARKUP!r}, "metrics": {{{MARKUP!r}: 1}}}}
"""


# An event loop runs in this thread for as long as Playwright does, and other tests need their own.
@pytest.fixture(scope="package")
def browser(searched):
    if not CHROMIUM:
        missing("Chromium is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def searched(tmp_path_factory):
    """Make a database with a run `r`, whose Worker returns 4, -1, 9 and 500, past the bound."""
    folder = tmp_path_factory.mktemp("searched")
    project = Project(folder, str(folder / "sla.db"), None)
    project.judge(JUDGE, top="bound: 100", python="private/judge.py", holdout=True)
    task = (folder / "task/task.yaml").read_text().replace("editable: [solution.py]\n", "")
    project.write("task/task.yaml", task.replace("metric: value", "metric: <b>value</b>"))
    values = iter([4, -1, 9, 500])

    def script(request):
        if is_advisor(request):
            assignment = {"worker": 1, "direction": DIRECTION, "proposal": MARKUP}
            return json.dumps({"assignments": [assignment]})
        value = next(values)
        files = {"solution.py": solution(value), FILE_NAME: f"{MARKUP}\n"}
        reply = "".join(f"FILE: {name}\n```\n{text}```\n" for name, text in files.items())
        return Reply(f"{MARKUP}\n\n{reply}", usage={} if value < 0 else None)

    with ScriptedProvider(script) as provider:
        project.run(
            provider=provider,
            model={"prices": {"input": 3, "output": 15}, "max_output_tokens": 500},
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 1, "trials": 2},
            budget={"tokens": "1M", "trials": 4},
        )
    return project.db


@pytest.fixture
def copied(searched, tmp_path):
    with orchestrator.Records(searched) as records:
        records.backup(tmp_path / "copy.db")
    return tmp_path / "copy.db"


@contextmanager
def watched_page(browser, url, **options):
    """Open a page, and fail if it throws, breaks its security policy or asks another origin."""
    problems, origin = [], "/".join(url.split("/")[:3]) + "/"
    with closing(browser.new_page(**options)) as page:
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", problems.append)
        page.on("console", lambda line: "Security Policy" in line.text and problems.append(line))
        page.on("request", lambda each: each.url.startswith(origin) or problems.append(each))
        page.goto(url)
        yield page
    assert not problems


@contextmanager
def served_page(browser, db, **options):
    """Open a database's dashboard, served from this process with no daemon to start runs."""
    with closing(Database(db, create=True)) as database:
        config = uvicorn.Config(create_app(database, TOKEN), port=0, log_config=None)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            wait_until(lambda: server.started)
            port = server.servers[0].sockets[0].getsockname()[1]
            url = f"http://127.0.0.1:{port}/?token={TOKEN}"
            with watched_page(browser, url, **options) as page:
                settle(page)
                yield page
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def open_page(browser):
    """Provide a function that opens a URL with `watched_page`."""
    with ExitStack() as pages:
        yield lambda url, **options: pages.enter_context(watched_page(browser, url, **options))


@pytest.fixture
def dashboard(browser):
    """Provide a function that opens a database with `served_page`."""
    with ExitStack() as pages:
        yield lambda db, **options: pages.enter_context(served_page(browser, db, **options))
