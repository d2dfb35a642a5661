"""The pages that only the service has, in a real browser."""

import http.client
from contextlib import closing

from playwright.sync_api import expect

from tests.gate.builds import Build, Fn, rowless, text
from tests.report import hostile
from tests.report.phone import too_wide
from tests.server.serving import serving
from tests.trends.timeline import at_commit, build


def test_the_overview_gives_each_branch_its_latest_verdict(page, timeline):
    timeline.add(build(), **at_commit(1))
    timeline.add(build(range(1, 9)), **at_commit(3))
    timeline.add(build(), **at_commit(2))  # checked late
    timeline.add(build(), branch=hostile.MARKUP, **at_commit(2))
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
    timeline.add(build(), **at_commit(1))
    timeline.add(build([4]), **at_commit(3))
    timeline.add(build([4]), **at_commit(2))
    with serving(timeline.settings) as server:
        page.goto(server.url)
        for line, answer in ((5, "Lost in run 3"), (6, "It takes a breakpoint.")):
            page.get_by_label("Source").fill("a.c")
            page.get_by_label("Line", exact=True).fill(str(line))
            page.get_by_role("button", name="When was it lost?").click()
            expect(page.locator("h1")).to_have_text(f"a.c:{line}")
            expect(page.locator(".facts")).to_contain_text(answer)
        assert b"did you mean a.c?" in server.ask("/runs/2/line.html?file=a.cc&line=5").body


def test_a_line_is_asked_about_within_its_project(page, timeline):
    """Another project has a source of the very name that is typed, and this one loses its -g."""
    source = text("f", "g") + "// the end\n"
    old = Build({"src/a.c": source, "b.c": text("h")})
    old.link("p", old.unit("src/a.c", Fn("f"), Fn("g")), old.unit("b.c", Fn("h")))
    new = Build({"src/a.c": source})
    new.link("p", new.unit("src/a.c", Fn("f"), Fn("g")), rowless("h"))
    timeline.add(old, **at_commit(1))
    timeline.add(new, **at_commit(2))
    timeline.add(build(), series="arm", project="other")
    with serving(timeline.settings) as server:
        ask = "/line?project=example.invalid/app&series=default"
        for file, line, answer in (
            ("a.c", 5, "src/a.c:5 It takes a breakpoint."),
            ("a.c", 41, "It holds no code"),
            ("b.c", 5, "Lost in run 2"),
        ):
            page.goto(f"{server.url}{ask}&file={file}&line={line}")
            expect(page.locator("main")).to_contain_text(answer)
        refusal = server.ask(f"{ask}&file=c.c&line=5")
        assert refusal.status == 404
        assert b'name="project" value="example.invalid/app"' in refusal.body


def test_a_runs_history_is_its_own_branchs(page, timeline):
    timeline.add(build(), **at_commit(1))
    timeline.add(build(range(1, 9)), branch="mine", **at_commit(2))
    timeline.add(build([1]), branch="theirs", **at_commit(3))
    timeline.add(build(), series="arm", project="other")
    with serving(timeline.settings) as server:
        page.goto(server.url)
        expect(page.locator("tr", has_text="mine").locator("circle")).to_have_count(2)
        page.get_by_role("link", name="run 2", exact=True).click()
        expect(page.locator(".advice")).to_contain_text(f"dlcov accept 2 --server {server.url}")
        page.get_by_role("link", name="History").click()
        expect(page.locator(".falls")).to_contain_text("In run 2, mine")
        runs = page.locator("#runs-1 tbody tr")
        expect(runs).to_have_count(2)
        page.get_by_role("link", name="Show every branch").click()
        expect(runs).to_have_count(3)
        page.get_by_label("Project").select_option("other")
        page.get_by_role("button", name="Show").click()
        expect(runs).to_contain_text(["run 4"])


def test_the_services_pages_fit_a_phone(page, timeline):
    names = {"branch": "feature/a-long-name", "subject": "Say what the commit is about"}
    timeline.add(build(), **at_commit(1))
    timeline.add(build(range(1, 9)), **names, **at_commit(2))
    with serving(timeline.settings) as server:
        for path in ("", "history", "runs/2/line.html?file=a.c&line=5", "compare?old=1&new=2"):
            assert too_wide(page, f"{server.url}/{path}") == [], path
            for cell in page.locator(".runs .wide").all():
                assert cell.bounding_box()["width"] > 300, path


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
