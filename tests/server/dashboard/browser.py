"""Drives the system's Chromium with Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_FLAGS = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS.split())
        yield browser
        browser.close()


def visit(page, address):
    """Open `#/ADDRESS` without reloading, and wait until it is drawn."""
    page.evaluate(
        """address => {
            history.replaceState(null, "", `#/${address}`);
            dispatchEvent(new Event("hashchange"));
        }""",
        address,
    )
    settle(page)


def settle(page):
    page.wait_for_selector("#content:not([aria-busy]) > *")
