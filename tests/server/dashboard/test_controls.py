"""Tests controlling a run of the real daemon from the browser."""

from playwright.sync_api import expect

from tests.server.dashboard.conftest import MARKUP
from tests.server.dashboard.test_pages import confirm, follow
from tests.support.projects import wait_until


def test_pausing_steering_and_resuming(project, serve, open_page):
    worker = project.agent("worker", "time.sleep(1); submit(current() + 1)", count=1, trials=1)
    advisor = project.agent("advisor", "plan('up')")
    config = project.configure(workers=worker, advisor=advisor, budget={"trials": 1000})
    daemon = serve(project)
    page = open_page(daemon.link)
    daemon.post("submit", config=str(config), name="r")
    follow(page, "r")
    state = page.locator("h1 .badge")
    expect(state).to_have_text("running")
    wait_until(lambda: daemon.get("status", run="r")["trials"])
    confirm(page, "Pause")
    expect(state).to_have_text("paused")

    confirm(page, "Steer", Guidance=MARKUP)
    guidance = page.get_by_role("region", name="Guidance")
    expect(guidance).to_contain_text(MARKUP)
    confirm(page, "Withdraw")
    expect(guidance).to_have_count(0)
    assert project.rows("SELECT text, withdrawn FROM v_guidance") == [(MARKUP, True)]

    trials = daemon.get("status", run="r")["trials"] + 1
    dialog = confirm(page, "Resume", Trials="plenty")
    expect(dialog.get_by_role("alert")).to_contain_text("Trials")
    dialog.get_by_label("Trials").fill(str(trials))
    page.keyboard.press("Enter")
    expect(state).to_have_text("finished")
    expect(page.locator(".tile .value").first).to_have_text(str(trials))
