"""The pages that only the service has, in a real browser."""

import http.client
from contextlib import closing

from playwright.sync_api import expect

from tests.report import hostile
from tests.server.serving import serving
from tests.trends.timeline import build


def at(number):
    """The fields of a run at the nth commit of a straight line."""
    commits = [f"{count:040x}" for count in range(number, 0, -1)]
    parents = {commit: commits[at + 1 : at + 2] for at, commit in enumerate(commits)}
    return {"commit": commits[0], "parents": parents, "project": "example.invalid/app"}


def test_the_overview_gives_each_branch_its_latest_verdict(page, timeline):
    timeline.add(build(), **at(1))
    timeline.add(build(range(1, 9)), **at(3))
    timeline.add(build(), **at(2))  # checked late
    timeline.add(build(), branch=hostile.MARKUP, **at(2))
    timeline.add(build(), series="arm", project=hostile.MARKUP)
    timeline.add(build(), series="old")
    with serving(timeline.settings) as server:
        page.goto(server.url)
        expect(page.locator("h2")).to_have_count(3)
        app = page.locator("section", has_text="example.invalid/app")
        expect(app.locator(".status")).to_have_text(["failed", "passed"])
        expect(app.locator("tr", has_text="failed").locator("circle")).to_have_count(3)

        app.get_by_role("link", name="main").click()
        expect(page.locator("table.runs").first.locator("tbody tr")).to_have_count(3)
        expect(page.get_by_label("Project")).to_have_value("example.invalid/app")


def test_any_line_can_be_asked_about(page, timeline):
    timeline.add(build(), **at(1))
    timeline.add(build([4]), **at(3))
    timeline.add(build([4]), **at(2))
    with serving(timeline.settings) as server:
        page.goto(server.url)
        for line, answer in ((5, "Lost in run 3"), (6, "It takes a breakpoint.")):
            page.get_by_label("Source").fill("a.c")
            page.get_by_label("Line", exact=True).fill(str(line))
            page.get_by_role("button", name="When was it lost?").click()
            expect(page.locator("h1")).to_have_text(f"a.c:{line}")
            expect(page.locator(".facts")).to_contain_text(answer)
        assert b"did you mean a.c?" in server.ask("/runs/2/line.html?file=a.cc&line=5").body


def test_without_the_token_the_page_is_styled_and_health_answers(browser, timeline):
    with serving(timeline.settings, on_loopback=False) as server, browser.new_page() as page:
        refusal = server.ask("/runs/1/", token=None)
        assert refusal.status == 401
        # A headless browser shows no page behind a prompt for a password, so it is spared that.
        page.route(
            "**/runs/1/", lambda route: route.fulfill(body=refusal.body, content_type="text/html")
        )
        page.goto(f"{server.url}/runs/1/")
        expect(page.locator(".note")).to_contain_text("give the token as the password")
        expect(page.locator(".note")).to_have_css("border-left-width", "3px")
        with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as client:
            client.request("HEAD", "/health")
            assert client.getresponse().status == 200
