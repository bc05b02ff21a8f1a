import shutil

import pytest
from recorded import flown
from vehicles.px4.conftest import port  # noqa: F401

QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
PATIENCE_MS = 90_000


def button(page, name, within="#toolbar"):
    return page.locator(within).get_by_role("button", name=name, exact=True)


@pytest.fixture(scope="session")
def crashing_run(tmp_path_factory):
    """Max stress under the report's rules with no backstop, so that there are overrides and encounters."""
    return flown(tmp_path_factory.mktemp("dashboard") / "run", drones=10, backstop="off", rules="report")


@pytest.fixture(scope="module")  # Playwright keeps an event loop running, which other tests must not inherit
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    playwright.expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """Fails the test for any console error that is left in `page.errors`."""
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.errors = []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(error.stack))
        yield page
    # A page that outlives its server keeps trying to reach it.
    assert [error for error in page.errors if "ERR_CONNECTION_REFUSED" not in error] == []
