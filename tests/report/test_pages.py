"""The static report and the live pages, in a real browser."""

import pytest
from playwright.sync_api import expect, sync_playwright

import dlcov
from dlcov.errors import UsageError
from dlcov.report.html.highlight import highlight
from tests.report import hostile
from tests.server.serving import serving
from tests.tools import need
from tests.trends.timeline import Timeline, build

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


@pytest.fixture(params=["static", "live"])
def open_second_run(request, page, timeline, tmp_path):
    if request.param == "static":
        yield lambda: page.goto(dlcov.write_report(tmp_path / "out", 2, timeline.settings).as_uri())
        return
    with serving(timeline.settings) as server:
        yield lambda: page.goto(f"{server.url}/runs/2")


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def test_from_the_summary_to_a_lost_line(page, timeline, tmp_path, open_second_run):
    hostile.record_plain_regression(timeline, tmp_path)
    open_second_run()
    expect(page.locator("h1")).to_have_text("Run 2 failed")
    expect(page.locator(".card .figure")).to_have_text("33 \N{MINUS SIGN}7")
    expect(page.locator(".trend circle")).to_have_count(2)
    expect(page.locator(".waterfall td:first-child")).to_have_text(
        ["Front end", "GVNPass", "In the objects"]
    )
    expect(page.locator(".waterfall .total .n")).to_have_text(["40", "33"])

    follow(page, "Functions")
    names = page.locator("#functions tbody tr:visible .name")
    expect(names).to_have_text(["f", "g"])
    page.get_by_role("button", name="Lines").click()
    expect(names).to_have_text(["g", "f"])
    page.get_by_role("searchbox").fill("F")
    expect(names).to_have_text(["f"])

    follow(page, "f")
    expect(page.locator("#L2 .loss > *")).to_contain_text(["GVNPass", "deleted", "lands on 9"])
    expect(page.locator("#L1 .t").first).to_have_text("void")
    for key, line in (("n", "L2"), ("n", "L3"), ("p", "L2"), ("p", "L8")):
        page.keyboard.press(key)
        expect(page.locator(":target")).to_have_id(line)

    for background in ("rgb(15, 18, 23)", "rgb(246, 247, 249)"):
        page.locator("#theme").click()
        expect(page.locator("body")).to_have_css("background-color", background)


def test_names_and_source_stay_text(page, timeline, tmp_path, open_second_run):
    hostile.record_regression(timeline, tmp_path)
    open_second_run()
    for link in ("Summary", "Functions", hostile.SHOWN, "History"):
        follow(page, link)
        expect(page.locator("main")).to_contain_text(hostile.SHOWN)
        expect(page.locator("body script")).to_have_count(0)


def test_comparing_any_two_runs(page, timeline):
    timeline.add(build(), build([1, 2, 3]), build(range(1, 7)))
    with serving(timeline.settings) as server:
        page.goto(server.url)
        page.get_by_label("Compare from run 1").check()
        page.get_by_role("button", name="Compare the chosen runs").click()
        expect(page.locator("h1")).to_have_text("Run 3 against run 1 failed")
        expect(page.locator(".finding")).to_contain_text("lost 6 of 40 lines")
        follow(page, "History")
        page.get_by_label("Function").fill("g")
        page.get_by_role("button", name="Show").click()
        expect(page.locator(".card .figure").first).to_have_text("20")
        follow(page, "API")
        expect(page.locator("main")).to_contain_text("POST /api/v1/runs")


def test_a_report_replaces_only_its_own_pages(timeline, tmp_path):
    timeline.add(build(file="old.c"), build(file="new.c"))
    out = tmp_path / "out"
    dlcov.write_report(out, 1, timeline.settings)
    (out / "mine.html").write_text("mine")
    dlcov.write_report(out, 2, timeline.settings)
    assert [page.name[:12] for page in out.glob("source-*")] == ["source-new_c"]
    assert (out / "mine.html").exists()
    (out / "index.html").write_text("mine")
    with pytest.raises(UsageError, match="did not write"):
        dlcov.write_report(out, 2, timeline.settings)


def test_a_report_publishes_no_file_that_the_run_did_not_see(timeline, tmp_path):
    (tmp_path / "a.c").write_text("a secret\n")
    timeline.add(build())
    dlcov.write_report(tmp_path / "out", settings=timeline.settings)
    (page,) = (tmp_path / "out").glob("source-*")
    assert "secret" not in page.read_text()


def test_highlighting_keeps_every_line_in_place():
    lines = highlight("a.c", ["", "/* one", "", "two */ x < y", ""])
    assert lines == [
        "",
        '<span class="c">/* one</span>',
        "",
        '<span class="c">two */</span> x &lt; y',
        "",
    ]
