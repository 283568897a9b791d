"""Tests controlling a run of the real daemon from the browser."""

from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

import orchestrator
from tests.server.dashboard.browser import visit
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


def test_a_long_trial_is_watched_as_it_grows_and_while_the_run_is_pausing(project, dashboard):
    chatter = """
        for step in range(3000):
            print(f"step {step}" + "\\n" * 9, flush=True)
            time.sleep(0.1)
    """
    worker = project.agent("worker", chatter, count=1)
    with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop
        running = pool.submit(project.run, workers=worker, budget={"trials": 5})
        try:
            wait_until(lambda: project.has_rows("SELECT 1 FROM v_trials"))
            page = dashboard(project.db)
            visit(page, "trial?run=r&id=1")
            transcript = page.get_by_label("Transcript", exact=True)
            expect(transcript).to_contain_text("step 9")
            last = int(transcript.text_content().split()[-1])
            confirm(page, "Pause")
            expect(page.locator("h1 .badge")).to_have_text("pausing")
            expect(page.locator(".notice")).to_contain_text("It waits for 1 running trial")
            expect(transcript).to_contain_text(f"step {last + 1}\n")
            unseen = "box => [box.scrollTop, box.scrollHeight - box.scrollTop - box.clientHeight]"
            above, below = transcript.evaluate(unseen)
            assert below < 2 < above
            confirm(page, "Stop")
            expect(page.locator("h1 .badge")).to_have_text("finished")
        finally:
            pool.submit(orchestrator.stop, "r", db=project.db).result()
    assert running.result().stop_reason == "user"
