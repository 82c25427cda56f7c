"""The `page` fixture: a real Chromium that can reach nothing but this machine.

A test module gets it with `pytest_plugins = ["browser"]`. PYTEST_DONT_REWRITE lets it import
from here as well.
"""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

TIMEOUT_MS = 180_000  # a busy machine can take a minute to import torch
_NAMES = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # For what Playwright cannot intercept.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
]
_ELSEWHERE = re.compile(r"^(http|ws)s?://(?!(localhost|127\.0\.0\.1)[:/])")


def find_chromium():
    if path := next(filter(None, map(shutil.which, _NAMES)), None):
        return path
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    stop(f"needs a browser on PATH: one of {', '.join(_NAMES)}")


@pytest.fixture
def blocked():
    """The addresses that the page was refused. The test fails if any is left here at its end."""
    addresses = []
    yield addresses
    assert addresses == [], f"the page does not work offline: {addresses}"


# One browser for each test, since Playwright's event loop would upset other tests' nbclient.
@pytest.fixture
def page(blocked):
    def refuse(route):
        blocked.append(route.request.url)
        route.abort()

    def note(socket):
        if _ELSEWHERE.match(socket.url):
            blocked.append(socket.url)

    chromium = find_chromium()
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_FLAGS)
        context = browser.new_context(viewport={"width": 1280, "height": 1000})
        context.set_default_timeout(TIMEOUT_MS)
        context.route(_ELSEWHERE, refuse)
        context.on("page", lambda opened: opened.on("websocket", note))
        yield context.new_page()
        browser.close()
