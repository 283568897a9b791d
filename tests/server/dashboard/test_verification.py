"""The dashboard quotes a verified change, and marks a score that has none."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

import orchestrator
from evaluators.judge.result import Evaluation
from tests.engine.test_verify import judge, search

__all__ = ["judge"]
pytestmark = pytest.mark.slow


def test_the_runs_and_the_overview_say_whether_a_gain_is_verified(dashboard, project, judge):
    with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop
        pool.submit(search, project, [155], verify={"auto": False}).result()
        page = dashboard(project.db)
        expect(page.get_by_text("better than the seed, not verified")).to_be_visible()
        page.get_by_role("link", name="r", exact=True).click()
        expect(page.locator(".tile", has_text="not verified")).to_contain_text("sla verify r")
        pool.submit(orchestrator.verify, "r", rounds=6, db=project.db).result()
    expect(page.locator(".tile", has_text="Verified change")).to_contain_text("95% interval: +")


def test_scores_that_do_not_vary_get_no_interval(dashboard, project, judge):
    async def exact(value, **options):
        return Evaluation("valid", value)

    judge.before = exact
    with ThreadPoolExecutor() as pool:
        pool.submit(search, project, [140], noisy=False).result()
        pool.submit(orchestrator.verify, "r", db=project.db).result()
    page = dashboard(project.db)
    expect(page.get_by_text("+40.0% verified (no spread)")).to_be_visible()
    page.get_by_role("link", name="r", exact=True).click()
    expect(page.locator(".tile", has_text="Verified change")).to_contain_text("+40.0%no spread")
