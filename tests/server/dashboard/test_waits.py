"""Tests that the dashboard says what a run is waiting for."""

import re
from contextlib import closing
from datetime import UTC, datetime

from playwright.sync_api import expect
from sqlalchemy import update

from orchestrator.store.database import Database
from orchestrator.store.lease import Owner, release_lease, take_lease
from orchestrator.store.queue import enqueue
from orchestrator.store.schema.queue import queue
from orchestrator.store.schema.search import runs
from tests.server.dashboard.browser import visit
from tests.server.dashboard.conftest import MARKUP
from tests.server.dashboard.test_pages import confirm


def test_an_outage_a_retry_and_estimates_to_reconcile(copied, dashboard):
    def show(table, **values):
        with database.writing() as connection:
            connection.execute(update(table).values(values))
        visit(page, "")
        state = page.get_by_role("region", name="Runs").inner_text()
        visit(page, "events?run=r")
        return state

    page = dashboard(copied)
    notice, badge = page.locator(".notice"), page.locator("h1 .badge")
    with closing(Database(copied)) as database:
        lease = take_lease(database, "r", Owner.this_process(copied.parent))
        outage = {"outage_cause": MARKUP, "outage_since": datetime.now(UTC)}
        assert "outage since" in show(runs, status="running", heartbeat=2e9, **outage)
        expect(notice.filter(has_text="Waiting for the provider since")).to_contain_text(MARKUP)
        expect(badge).to_have_text("running")

        release_lease(database, lease)
        cure = "budget.tokens is used up. Use `sla reconcile r --estimated TOKENS`"
        show(runs, status="paused", stop_reason="estimated", stop_detail=cure)
        expect(notice.last).to_contain_text("The limit “Tokens” is used up. Use Reconcile.")
        expect(notice.filter(has_text="provider")).to_have_count(0)
        dialog = confirm(page, "Reconcile", **{"Tokens really used": "900M"})
        expect(dialog.get_by_role("alert")).to_have_text(re.compile("^900,000,000 is more than"))
        dialog.get_by_label("Tokens really used").fill("-1")
        page.keyboard.press("Enter")
        expect(dialog.get_by_role("alert")).to_contain_text("give a count")
        dialog.get_by_label("Tokens really used").fill("100")
        page.keyboard.press("Enter")
        expect(notice.filter(has_text="Paused.")).to_contain_text("were corrected")

        with database.writing() as connection:
            enqueue(connection, "r")
            connection.execute(update(runs).values(stop_reason="storage", stop_detail="no space"))
        assert "will be retried" in show(queue, queued_seq=0, not_before=4e9)
        expect(notice.filter(has_text="No space.")).to_contain_text("will try it again by itself")
        expect(badge).to_have_text("paused")
