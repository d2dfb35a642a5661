"""The report's scripts and styles in Debian's Firefox, which Playwright cannot drive."""

import socket

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette

import dlcov
from tests.report import hostile
from tests.tools import need
from tests.trends.timeline import Timeline


@pytest.fixture
def firefox(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    browser = Marionette(
        port=port,
        bin=need("firefox-esr"),
        app="fxdesktop",
        headless=True,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "firefox.log"),
        prefs={"network.dns.disabled": True},
    )
    try:
        browser.start_session()
        yield browser
    finally:
        browser.cleanup()


def test_filtering_going_back_and_stepping(firefox, tmp_path):
    timeline = Timeline(tmp_path / "history.db", tmp_path)
    hostile.record_plain_regression(timeline, tmp_path)
    index = dlcov.write_report(tmp_path / "out", settings=timeline.settings)

    def find(selector):
        return firefox.find_elements(By.CSS_SELECTOR, selector)

    def shown():
        return [link.text for link in find("#functions td a") if link.is_displayed()]

    firefox.navigate(index.with_name("functions.html").as_uri())
    assert shown() == ["f", "g"]
    find("input")[0].send_keys("g")
    firefox.find_element(By.LINK_TEXT, "g").click()
    for key, line in (("n", "L2"), ("n", "L3"), ("p", "L2")):
        find("body")[0].send_keys(key)
        Wait(firefox).until(lambda _, line=line: find(f"#{line}:target"))
    firefox.go_back()
    assert shown() == ["g"]

    colours = set()
    for _ in range(2):
        find("#theme")[0].click()
        colours.add(find("body")[0].value_of_css_property("background-color"))
    assert colours == {"rgb(15, 18, 23)", "rgb(246, 247, 249)"}
