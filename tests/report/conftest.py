import pytest
from playwright.sync_api import expect, sync_playwright

from tests.tools import need
from tests.trends.timeline import Timeline

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)  # The default is too short for a busy machine.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need("chromium"), args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A page that fails its test on a console error, a dialog, or a request to anywhere else."""
    page = browser.new_page()
    problems, requests = [], []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert problems == []
    assert [url for url in requests if not url.startswith(("file:", "http://127.0.0.1:"))] == []


@pytest.fixture
def timeline(tmp_path):
    return Timeline(tmp_path / "history.db", tmp_path)
