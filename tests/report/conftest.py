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


@pytest.fixture(scope="module")
def tab(browser):
    """Tests take turns in one, since Chromium needs about a second to open another."""
    return browser.new_page()


@pytest.fixture
def page(tab):
    """A page that fails its test on a console error, a dialog, or a request to anywhere else."""
    problems, requests = [], []
    listeners = {
        "console": lambda message: message.type == "error" and problems.append(message.text),
        "pageerror": lambda error: problems.append(error),
        "dialog": lambda dialog: (problems.append(dialog.message), dialog.dismiss()),
        "request": lambda request: requests.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size({"width": 900, "height": 600})
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.evaluate("location.protocol == 'about:' || localStorage.clear()")
    assert problems == []
    assert [url for url in requests if not url.startswith(("file:", "http://127.0.0.1:"))] == []


@pytest.fixture
def timeline(tmp_path):
    return Timeline(tmp_path / "history.db", tmp_path)
