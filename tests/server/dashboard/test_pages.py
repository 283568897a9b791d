"""Tests the dashboard in a real browser."""

import shlex
from contextlib import closing
from dataclasses import replace

from playwright.sync_api import expect
from typer.main import get_command

import orchestrator
from evaluators.files.tree import File, Tree
from orchestrator.api.compare import report
from orchestrator.cli import app
from orchestrator.runbook.state import PinnedRunbook, initial_state
from orchestrator.server.dashboard.routes import changes, file_text
from orchestrator.store.database import Database
from orchestrator.store.runbooks import TrialOwner, create
from tests.server.dashboard.browser import settle, visit
from tests.server.dashboard.conftest import DIRECTION, FILE_NAME, MARKUP
from tests.store.histories import TASK_FILES, Recorder
from tests.store.test_browsing import merge
from tests.support.projects import TASK

PAGES = [
    "",
    "compare?runs=r",
    *(f"{page}?run=r" for page in ("overview", "lanes", "lineage", "trials", "spend", "events")),
    *(f"{page}?run=r&id=1" for page in ("candidate", "trial", "epoch")),
]


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def confirm(page, name, **fields):
    page.get_by_role("button", name=name).click()
    dialog = page.get_by_role("dialog")
    for label, text in fields.items():
        dialog.get_by_label(label).fill(text)
    dialog.get_by_role("button", name=name).click()
    return dialog


def traces(page):
    return page.locator(".chart").evaluate(
        "chart => Object.fromEntries(chart.data.map(({name, x, y}) => [name, {x, y}]))"
    )


def test_from_the_list_of_runs_to_what_a_worker_was_sent(dashboard, searched):
    with orchestrator.Records(searched) as records:
        status, (sent,) = records.status("r"), records.invocations("r", trial=3)
    page = dashboard(searched)
    follow(page, "r")
    expect(page.locator(".legendtext", has_text="its holdout")).to_be_visible()
    expect(page.locator("#heading")).to_contain_text(f"sandbox: {status.sandbox}")
    expect(page.locator(".notice")).to_contain_text("1 score held for review")
    expect(page.locator(".tiles")).to_contain_text("estimated")
    drawn = traces(page)
    assert (drawn["best"]["y"], drawn["its holdout"]["y"]) == ([0, 4, 9, 9], [-1, 3, 8, 8])
    assert drawn["kept"]["y"] == [4, 9]
    assert len(drawn["no score"]["x"]) == len(drawn["held"]["x"]) == 1
    assert drawn["best"]["x"][-1] == status.tokens
    follow(page, "Cost")
    expect(page.locator(".xtitle")).to_have_text("US dollars")
    assert abs(traces(page)["best"]["x"][-1] - status.usd) < 1e-9

    follow(page, "Lineage")
    expect(page.locator(".node.winning")).to_have_count(3)
    page.get_by_role("link", name="the best").focus()
    page.keyboard.press("Enter")
    expect(page.locator(".diff .added")).to_have_text("+    return 9")
    follow(page, "seed")
    expect(page.locator(".diff .removed")).to_have_text("-    return 0")
    follow(page, "trial 3")
    page.get_by_text("Context, exactly as sent").click()
    assert page.get_by_label("Context", exact=True).text_content() == sent.context
    assert page.get_by_label("Transcript", exact=True).text_content() == sent.transcript
    follow(page, "Epoch 2")
    expect(page.get_by_role("heading", name="Advisor invocation")).to_be_visible()

    follow(page, "Trials")
    follow(page, "invalid")
    expect(page.get_by_label("Trials", exact=True).locator("tbody tr")).to_have_count(1)
    follow(page, "Spend")
    expect(page.get_by_label("Spend", exact=True).locator("tbody tr")).to_have_count(2)


def test_markup_stays_text_and_every_page_fits_a_phone(dashboard, searched):
    page = dashboard(searched, viewport={"width": 360, "height": 700}, color_scheme="dark")
    injected = page.locator("#content img, #content [href=x], .chart a, .chart tspan[style*=bold]")
    texts = {}
    for address in PAGES:
        visit(page, address)
        assert page.get_by_role("alert").count() == injected.count() == 0, address
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address
        texts[address.partition("?")[0]] = page.locator("#content").text_content()
    # The proposal, the Worker's claim, a line of the diff, and each split's feedback and metric.
    assert texts["candidate"].count(MARKUP) == 7
    assert all(MARKUP in texts[name] for name in ("trial", "epoch"))
    assert all("<b>value</b>" in texts[name] for name in ("overview", "compare"))

    visit(page, "candidate?run=r&id=1")
    page.locator("summary", has_text=FILE_NAME).last.click()
    expect(page.get_by_label(FILE_NAME, exact=True)).to_have_text(MARKUP)
    visit(page, "lanes?run=r")
    expect(page.locator(".legendtext")).to_have_text(DIRECTION)
    page.locator(".bars .point").first.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text(DIRECTION)
    assert injected.count() == 0
    page.locator(".bars .point").first.click(force=True)
    expect(page.get_by_role("heading", name="Trial 1")).to_be_visible()


def test_approving_forking_disqualifying_and_comparing(dashboard, copied):
    page = dashboard(copied)
    visit(page, "overview?run=r")
    dialog = confirm(page, "Fork", Name="r")
    expect(dialog.get_by_role("alert")).to_contain_text("exists")
    dialog.get_by_label("Name").fill("second")
    page.keyboard.press("Enter")
    expect(page.locator("#heading")).to_contain_text("forked from r")

    follow(page, "#4")
    confirm(page, "Approve")
    expect(page.get_by_role("heading", name="Candidate 4 best approved")).to_be_visible()
    visit(page, "candidate?run=r&id=3")
    confirm(page, "Disqualify", Reason=MARKUP)
    expect(page.get_by_role("heading", name="Candidate 3 disqualified")).to_be_visible()
    follow(page, "Events")
    expect(page.get_by_label("Events", exact=True)).to_contain_text(MARKUP)

    follow(page, "Runs")
    for run in ("r", "second"):
        page.get_by_label(f"Compare {run}", exact=True).check()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".legendtext")).to_have_text(["r", "second"])
    assert {run: drawn["y"][-1] for run, drawn in traces(page).items()} == {"r": 4, "second": 500}


def test_empty_and_error_states_and_a_run_that_appears(dashboard, tmp_path):
    page = dashboard(tmp_path / "new.db")
    expect(page.get_by_role("heading", name="No runs yet")).to_be_visible()
    commands = "\n".join(page.locator("pre").all_inner_texts()).splitlines()
    assert len(commands) == 5
    for _, name, *arguments in map(shlex.split, commands):
        get_command(app).commands[name].make_context(name, arguments)  # refuses unknown options
    for address, cause in [("nowhere", "no such page"), ("overview?run=r", "no run named 'r'")]:
        visit(page, address)
        expect(page.get_by_role("alert")).to_contain_text(cause)
    with closing(Database(tmp_path / "new.db")) as database:
        recorder = Recorder(database)
        expect(page.locator(".verdict")).to_have_text("No trial has ended yet.")
        for address in PAGES[1:8]:
            visit(page, address)
            assert page.get_by_role("alert").count() == 0, address
        recorder.fill(2500)
    visit(page, "overview?run=r")
    expect(page.locator(".verdict")).to_contain_text("The last quarter of the spend bought 25")
    expect(page.get_by_text("one trial in each 2, drawn at random")).to_be_visible()
    page.context.set_offline(True)
    expect(page.locator("#connection")).to_have_text("Not up to date. The daemon does not answer.")
    page.context.set_offline(False)
    expect(page.locator("#connection")).to_be_empty()
    for _ in range(2):
        page.get_by_role("button", name="Theme").click()
    page.reload()
    settle(page)
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_a_shared_judge_a_merge_and_a_trials_runbook(dashboard, tmp_path):
    db = tmp_path / "made.db"
    with closing(Database(db, create=True)) as database:
        recorder = Recorder(database)
        recorder.plan("a", "b")
        recorder.trial(1, 3.0)
        recorder.trial(2, 2.0)
        merge(recorder, 3, [1, 2], 5.0)
        merge(recorder, 4, [3], 6.0)  # with one parent, it is a person's
        with recorder.step() as step:
            shared = File(TASK.replace("timeout: 60s", "integrity: shared").encode())
            task = Tree({**TASK_FILES, "task.yaml": shared})
            step.set_settings(replace(step.settings(), task=task))
            begun = initial_state(
                PinnedRunbook(text="nodes: {build: {next: ship}, ship: Go.}", source="b")
            )
            create(step.connection, TrialOwner(step.run_id, 2), *begun)
    page = dashboard(db)
    expect(page.locator(".badge", has_text="shared judge")).to_be_visible()
    visit(page, "lineage?run=r")
    expect(page.locator(".notice[data-tone=bad]")).to_contain_text("Shared judge")
    expect(page.locator(".edge.merged.winning")).to_have_count(1)
    expect(page.get_by_role("link", name="a person, the best")).to_have_count(1)
    page.get_by_role("link", name="#3, 5, a merge").locator("circle").last.click()
    follow(page, "parent #2")
    expect(page.locator(".diff .removed")).to_have_text("-trial 2")
    page.locator(".tabs").get_by_text("Runbooks").click()
    expect(page.locator("#content .badge")).to_have_text("unfinished")
    follow(page, "Trial 2")
    expect(page.get_by_role("region", name="Runbook events")).to_contain_text("start")

    report(["r"], tmp_path / "report.html", db=db)
    written = (tmp_path / "report.html").read_text()
    assert '"alarm"><b>Judge.</b> Shared' in written
    assert "the spend did not buy: candidate 4." in written


def test_a_runbook_shows_its_phase_and_what_blocked_it(dashboard, project):
    phases = "{build: {before_transfer: {run: 'echo \"<b>no</b>\"; false'}, next: ship}, ship: Go.}"
    project.sla("runbook", "start", project.write("book.yaml", f"nodes: {phases}"), "--run-id", "b")
    project.sla("runbook", "goto", "ship", status=2)
    page = dashboard(project.db)
    follow(page, "Runbooks")
    follow(page, "b")
    expect(page.get_by_text("goto blocked")).to_be_visible()
    expect(page.locator(".phases [aria-current]")).to_have_text("build")
    expect(page.locator("pre")).to_contain_text("<b>no</b>")


def test_large_and_binary_files_are_cut_and_say_so():
    long = Tree({name: File(b"line\n" * 3000) for name in "abc"} | {"0": File(b"\0")})
    found = [(len(each.lines), each.left_out) for each in changes(Tree(), long)]
    assert found == [
        (0, "A binary file."),
        (3001, None),
        (1999, "Cut here; `sla diff` prints the rest."),
        (0, "Too large to show here; `sla diff` prints it."),
    ]
    assert file_text(long, "0").text is None
    assert file_text(Tree({"a": File(b"x" * 300_000)}), "a").cut
