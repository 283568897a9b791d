"""Tests that the pages and the report tell the truth of a noisy run with a disqualified cheat.

Trial n made candidate n. Tests that change the run do so in a fork of their own.
"""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

import orchestrator
from orchestrator.cli import app
from orchestrator.engine.judge_check import JudgeBroken
from tests.server.dashboard import noisy_run
from tests.server.dashboard.browser import visit
from tests.server.dashboard.conftest import served_page
from tests.server.dashboard.test_pages import confirm, follow, traces

pytestmark = pytest.mark.slow
INTERVAL = re.compile(r"-99\.\d+% \(-99\.\d+% to -99\.\d+%\)")
SHOWS_THE_SEED = "() => document.querySelector('.chart')._fullLayout?.yaxis.range[1] > 1e5"


def elsewhere(function, *arguments, **options):
    """Call a function in another thread, since Playwright has this one's event loop."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(function, *arguments, **options).result()


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    return elsewhere(noisy_run.make, tmp_path_factory.mktemp("noisy"))


@pytest.fixture(scope="module")
def page(browser, noisy):
    with served_page(browser, noisy) as page:
        yield page


def rows(page, label):
    """Return the text of a table's cells, by each row's first."""
    cells = page.get_by_label(label, exact=True).evaluate(
        "box => [...box.querySelectorAll('tbody tr')].map(r => [...r.cells].map(c => c.innerText))"
    )
    return {first: rest for first, *rest in cells}


def assert_gains_fill_the_axis(chart):
    """Check that the gains from 1,400 to 1,100 are on the axis, and take half of it."""
    low, high = chart.evaluate("chart => chart._fullLayout.yaxis.range")
    assert low < 1100 < 1390 < high < low + 600


def test_the_chart_marks_what_does_not_count_and_has_a_readable_axis(page):
    visit(page, "overview?run=r")
    drawn = traces(page)
    counts = {name: len(drawn[name]["x"]) for name in ("disqualified", "held", "undecided")}
    assert counts == {"disqualified": 2, "held": 1, "undecided": 1}
    assert min(drawn["kept"]["y"] + drawn["best"]["y"]) > 1000
    assert_gains_fill_the_axis(page.locator(".chart"))
    expect(page.get_by_text("Beyond the axis, and marked")).to_contain_text("the seed (14")
    expect(page.locator(".verdict")).to_contain_text("Gaining to the end.")
    low, high = re.findall(r"-[\d.]+%", page.get_by_text("95% interval").inner_text())
    assert low != high
    expect(page.get_by_role("link", name="5 kept")).to_be_visible()
    follow(page, "Linear")
    page.wait_for_function(SHOWS_THE_SEED)
    follow(page, "2 disqualified")
    expect(page.locator("tbody s")).to_have_count(2)
    visit(page, "overview?run=r")
    page.locator(".scatterlayer .point").nth(1).click(force=True)  # after the discarded one
    expect(page.get_by_role("heading", name="Trial 11")).to_be_visible()


def test_tables_give_reasons_verdicts_and_gains(page):
    visit(page, "trials?run=r")
    trials = rows(page, "Trials")
    reason = f"which a person disqualified: {noisy_run.REASON}"
    assert {n: (trials[f"Trial {n}"][0], trials[f"Trial {n}"][2]) for n in (3, 6, 7, 9)} == {
        3: ("invalid", noisy_run.WRONG),
        6: ("disqualified", f"a person disqualified it: {noisy_run.REASON}"),
        7: ("disqualified", f"it copies or builds on candidate 6, {reason}"),
        9: ("held", "its score is past the task's bound, and awaits review"),
    }
    assert [trials[f"Trial {n}"][3] for n in (1, 4, 11)] == ["won", "lost", "undecided"]
    assert INTERVAL.fullmatch(trials["Trial 1"][2])
    expect(page.locator(".gained")).to_have_count(5)

    visit(page, "lineage?run=r")
    gains = [cells[1] for cells in rows(page, "Ancestry").values()]
    expected = [1100 / 1160, 1160 / 1230, 1230 / 1310, 1310 / 1400, 1400 / noisy_run.SEED]
    found = [1 + float(gain.partition("%")[0]) / 100 for gain in gains[:-1]]
    assert found == pytest.approx(expected, rel=0.03)
    for name, count in [("disqualified", 2), ("held", 1), ("undecided", 1)]:
        expect(page.locator(".graph").get_by_role("link", name=name)).to_have_count(count)

    for address in ("trial?run=r&id=4.1.1", "candidate?run=r&id=4.1.1"):
        visit(page, address)
        expect(page.locator("#content")).to_contain_text(reason)
        expect(page.locator(".badge[data-tone=kept], .badge[data-tone=valid]")).to_have_count(0)


def test_an_open_page_follows_an_approval_and_keeps_its_open_file(page, noisy):
    elsewhere(orchestrator.fork, "r", name="approving", db=noisy)
    visit(page, "candidate?run=approving&id=9")
    page.locator("summary", has_text="solution.py").last.click()
    opened = page.get_by_label("solution.py", exact=True).element_handle()
    elsewhere(orchestrator.approve, "approving", 9, db=noisy)
    expect(page.get_by_role("heading", name="Candidate 9 best approved")).to_be_visible()
    assert opened.evaluate("element => element.isConnected")
    visit(page, "overview?run=approving")
    drawn = traces(page)
    assert "held" not in drawn
    assert drawn["approved"]["y"] == drawn["best"]["y"][-1:] == [pytest.approx(120, rel=0.05)]


def test_points_to_compare_at_are_within_the_spend_or_as_typed(page):
    def compare_at(text):
        page.get_by_label("Points to compare at").fill(text)
        page.keyboard.press("Enter")

    visit(page, "compare?runs=r&runs=first-fork")
    table, points = rows(page, "Runs (1)"), page.locator("th", has_text=re.compile("^At "))
    assert points.count() == 3
    assert not any("not reached" in cells for cells in table.values())
    assert INTERVAL.fullmatch(table["r"][4])
    assert table["first-fork"][4] == "not verified"
    expect(page.get_by_text("2 disqualified and 1 held for review")).to_be_visible()
    assert_gains_fill_the_axis(page.locator(".chart"))

    compare_at("12,500, 2 k,1%")
    typed = ["At 2,000 tokens", "At 12,500 tokens", "At 500,000 tokens (1%)"]
    expect(points).to_have_text(typed)
    compare_at("12,500 hlaf")
    expect(page.locator("form").get_by_role("alert")).to_contain_text("“hlaf”: expected a share")
    expect(page.get_by_label("Points to compare at")).to_have_value("12,500 hlaf")


def test_a_fork_warns_of_the_cheat_or_carries_its_disqualification(page):
    visit(page, "overview?run=r")
    dialog = confirm(page, "Fork", **{"Name": "first-fork", "At epoch": "3"})
    refusal = "A run named 'first-fork' exists; choose another name."
    expect(dialog.locator("label:has([aria-invalid]) + [role=alert]")).to_have_text(refusal)
    dialog.get_by_label("Name").fill("careless")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_have_text(re.compile("^careless is paused"))
    expect(page.locator(".notice")).to_contain_text("it counts, and 6 is the best")

    visit(page, "events?run=r")
    page.get_by_role("button", name="Fork").click()
    dialog.get_by_label("At epoch").fill("3")
    dialog.get_by_label("Carry over").check()
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("r-fork paused")
    expect(page.locator(".tile").first).to_contain_text("Best #5")


def test_a_resume_names_the_limit_that_binds_and_its_budget_outlasts_a_pause(page, noisy):
    elsewhere(orchestrator.fork, "r", name="ended", db=noisy)
    elsewhere(orchestrator.stop, "ended", db=noisy)
    visit(page, "events?run=ended")
    dialog = confirm(page, "Resume", Tokens="60M")
    expect(dialog.get_by_role("alert")).to_contain_text("“Trials” (11 of 11 used) leaves no room")
    expect(dialog.get_by_label("Trials")).to_be_focused()
    page.keyboard.type("20\n")
    notice = page.locator(".notice").last
    expect(notice).to_have_text(re.compile("Waiting.*Its limits: Tokens 60,000,000; Trials 20"))
    confirm(page, "Pause")
    expect(notice).to_have_text("Paused. A person paused it. Resume goes on from where it stopped.")
    page.get_by_role("button", name="Resume").click()
    expect(dialog.get_by_label("Trials")).to_have_attribute("placeholder", "now 20")
    page.keyboard.press("Escape")


def test_a_slow_answer_delays_no_refresh_and_old_figures_give_their_age(page, noisy):
    elsewhere(orchestrator.fork, "first-fork", name="slow", db=noisy)
    held_up = []
    page.route("**/feeds/progress*", lambda route: held_up.append(route), times=1)
    page.evaluate("location.hash = '#/overview?run=slow'")
    expect(page.locator("#age")).to_have_text(re.compile(r"These figures are \d+s old"))
    held_up[0].continue_()
    expect(page.locator(".tile").first).to_contain_text("Best #2")
    elsewhere(orchestrator.disqualify, "slow", 2, db=noisy)
    expect(page.locator(".tile").first).to_contain_text("Best #1")
    expect(page.locator(".legendtext", has_text="disqualified")).to_be_visible()
    expect(page.locator("#age")).to_be_empty()


def test_messages_and_changes_are_in_the_page_s_words(page):
    def call(module, function, argument):
        script = f"async each => (await import('/static/lib/{module}.js')).{function}(each)"
        return page.evaluate(script, argument)

    assert call("wording", "reworded", JudgeBroken("it fails").stop.detail).endswith(
        "and use Resume, or fix the judge and use `sla rescore` in a terminal."
    )
    assert call("format", "change", {"change": -0.99997}) == "-99.997%"
    visit(page, "overview?run=nothing-like-it")
    expect(page.locator("#content")).to_contain_text("nothing-like-it")
    expect(page.locator("#content")).not_to_contain_text("sla status")


def test_the_report(open_page, noisy, tmp_path):
    def report(*words):
        options = ["-o", str(tmp_path / "report.html"), "--db", noisy]
        return CliRunner().invoke(app, ["report", *words, *options])

    assert "--at hlaf" in str(report("r", "--at", "hlaf").exception)
    assert report("r", "first-fork").exit_code == 0
    assert "not reached" not in (tmp_path / "report.html").read_text().partition("<script>")[0]
    assert report("r", "--at", "2,500").exit_code == 0
    page = open_page((tmp_path / "report.html").as_uri())
    expect(page.locator("th", has_text=re.compile("^At "))).to_have_text("At 2,500 tokens")
    expect(page.locator("table").first).to_contain_text(INTERVAL)
    comparison, progress = page.locator(".chart").all()[:2]
    assert_gains_fill_the_axis(comparison)
    assert_gains_fill_the_axis(progress)
    drawn = {trace["name"]: trace for trace in progress.evaluate("chart => chart.data")}
    assert (drawn["disqualified"]["yaxis"], len(drawn["disqualified"]["x"])) == ("y2", 2)
    assert min(drawn["kept"]["y"]) > 1000
    assert {"held", "undecided", "beyond the axis"} < set(drawn)
    comparison.dblclick()
    page.wait_for_function(SHOWS_THE_SEED)
    lineage = page.locator("section", has_text="The winning lineage")
    expect(lineage).to_contain_text(INTERVAL)
    expect(lineage.locator(".won")).to_have_count(5)
