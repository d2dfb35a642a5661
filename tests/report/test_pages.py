"""The static report and the live pages, in a real browser."""

import pytest
from playwright.sync_api import expect

import dlcov
from dlcov.errors import UsageError
from dlcov.model.finding import Finding
from dlcov.model.ledger import Fate, Ledger, LostLine, LostVariable, Pass, Stage, WrongLocation
from dlcov.model.stops import FileStops, StopSummary, StopTotals, VariablesAtStops
from dlcov.report.html.highlight import highlight
from dlcov.store.history import Store
from tests.ci.repository import git
from tests.gate.builds import LENGTH, Build, Fn, rowless, text
from tests.project import Project
from tests.report import hostile
from tests.report.phone import too_wide
from tests.server.serving import serving
from tests.trends.timeline import build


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


def open_report(page, timeline, tmp_path):
    page.goto(dlcov.write_report(tmp_path / "out", settings=timeline.settings).as_uri())


def traced(lost_by, **fields):
    """Return a program of f and g, in which each of these passes lost those lines."""
    lost = {line: name for name, lines in lost_by.items() for line in lines}
    kept = [[at for at in range(LENGTH) if start + at not in lost] for start in (1, LENGTH + 1)]
    made = Build({"a.c": text("f", "g")}).program(Fn("f", kept[0]), Fn("g", kept[1]))
    lines = [
        LostLine("a.c", line, "fg"[line > LENGTH], name, Fate.DELETED, trivial=line == LENGTH)
        for line, name in lost.items()
    ]
    steps = [Pass(name, Stage.IR) for name in lost_by]
    front_end = {"a.c": list(range(1, 2 * LENGTH + 1))}
    return made.ledger(Ledger("a.c", "cc", False, steps, front_end, lost=lines, **fields))


def test_from_the_worst_pass_to_its_lines(page, timeline, tmp_path, open_second_run):
    """Sixteen small passes get worse, and must not crowd out the one that loses most."""
    (tmp_path / "a.c").write_text(text("f", "g"))
    worst = {"Worst": range(24, 34)}
    small = {f"Small{line}": [line] for line in range(2, 18)}
    timeline.add(traced(worst), traced(small | worst))
    open_second_run()
    page.locator(".waterfall").get_by_role("link", name="Worst").click()
    expect(page.locator("#lines td.name")).to_have_text([f"a.c:{line}" for line in range(24, 34)])
    expect(page.locator("#lines .code").first).to_have_text("g_3();")
    follow(page, "a.c:25")
    expect(page.locator(":target")).to_contain_text("g_4();")

    follow(page, "Summary")
    follow(page, "7 other passes")
    follow(page, "Small17")
    expect(page.locator("#lines td.name")).to_have_text(["a.c:17"])


def test_wrong_locations_and_lost_variables(page, timeline, tmp_path):
    (tmp_path / "a.c").write_text(text("f", "g"))
    wrong = [WrongLocation("Sink", "f", "store", "a.c", 5)]
    timeline.add(traced({}, wrong=wrong, variables=[LostVariable("LICM", "g", "row", "a.c", 25)]))
    open_report(page, timeline, tmp_path)
    page.locator(".suspects summary .status").click()
    follow(page, "a.c:5")
    expect(page.locator(":target + .remarks")).to_contain_text("wrong location Sink: store")
    expect(page.locator("#L25 + .remarks")).to_have_text("row optimized out here by LICM")
    follow(page, "LICM")
    expect(page.locator("main")).to_contain_text("dlcov bisect a.c:25 --variable row")


def test_a_trace_shows_the_lines_that_never_stop(page, timeline, tmp_path):
    (tmp_path / "a.c").write_text(text("f", "g"))
    made = build([6])
    (file,) = made.snapshot.files
    stops = FileStops(stops=[1, 2], no_row=[7], never_stops=[4], false_stops=[22])
    file.stops, file.ran_lines, file.stopping_lines = made.snapshot.blobs.add(stops), 4, 2
    made.snapshot.summary.stops = StopSummary(StopTotals(4, 2, 1, 1, 1), VariablesAtStops(), True)
    timeline.add(made)
    open_report(page, timeline, tmp_path)
    expect(page.locator(".card", has_text="that ran").locator(".figure")).to_have_text("50.0%")
    follow(page, "Stops")
    expect(page.locator("#lines tbody tr")).to_have_text(
        ["a.c:4 f_3(); never stops", "a.c:22 g_1(); false stop", "a.c:7 f_6(); no row"]
    )
    follow(page, "a.c:4")
    expect(page.locator(":target")).to_contain_text("never stops")
    page.get_by_role("button", name="2 mislead").click()
    expect(page.locator(":target")).to_contain_text("false stop")


def test_a_method_is_found_behind_its_long_scope(page, tmp_path):
    project = Project(tmp_path / "project", "g++")
    (project.root / "suite.cc").write_text(
        "namespace testing { template <class... T> struct Types {};\n"
        "template <class T> struct Suite { int Register(T) { return 1; } }; }\n"
        "struct AParameterWithALongName {}; struct OnlyInTheSecondInstance {};\n"
        "template <class T> using Six = testing::Types<T, T, T, T, T, T>;\n"
        "int main() { return testing::Suite<Six<AParameterWithALongName>>().Register({})\n"
        "  + testing::Suite<Six<OnlyInTheSecondInstance>>().Register({}); }\n"
    )
    project.compile("suite.cc", "-g")
    report = dlcov.write_report(tmp_path / "out", settings=project.settings(), build=project.out)
    page.goto(report.with_name("functions.html").as_uri())
    names = page.locator("#functions tbody tr:visible .name")
    for words in ("register", "Suite Register", "OnlyInTheSecond"):
        page.get_by_role("searchbox").fill(words)
        expect(names).to_have_text(["testing::Suite<…>::Register(…)"])
    page.get_by_role("searchbox").fill("absent")
    expect(page.locator(".footer")).to_contain_text("Nothing matches")


def test_a_functions_lost_lines_are_those_on_its_source_page(page, tmp_path):
    """Each function's lines are counted on the page, from its header to the next."""
    project = Project(tmp_path / "project").build("-O0")
    (project.out / "prog").rename(project.root / "reference")
    project.check(project.build("-O1").out / "prog")
    project.check(project.build("-O2").out / "prog", reference=str(project.root / "reference"))
    report = dlcov.write_report(tmp_path / "out", settings=project.settings())
    page.goto(report.with_name("functions.html").as_uri())
    rows = page.locator("#functions tbody tr").evaluate_all(
        "rows => rows.map(row => [row.querySelector('a').href, row.cells[3].textContent])"
    )
    counted = {}
    for source in sorted({link.partition("#")[0] for link, _ in rows}):
        page.goto(source)
        lines = page.locator(".source > div").evaluate_all(
            "lines => lines.map(line => [line.id, line.matches('.function + *'), line.className])"
        )
        for anchor, starts_function, classes in lines:
            if starts_function:
                function = f"{source}#{anchor}"
                counted[function] = 0
            if "lost" in classes:
                counted[function] += 1
    assert {link: int(lost) for link, lost in rows} == counted
    assert sum(counted.values()) > 5
    # The sources close each function in the first column, and so tell whose lines are whose.
    for source in {function.partition("#")[0] for function in counted}:
        page.goto(source)
        above = page.locator(".source > div:has(+ .function) > code").all_text_contents()
        assert not any(code.startswith(" ") for code in above)


def test_history_says_where_a_figure_fell_and_reaches_every_run(page, timeline, tmp_path):
    timeline.add(build(), build())
    timeline.add(build([1, 2, 3]), subject="the culprit")
    timeline.add(*[build([1, 2, 3])] * 52)
    open_report(page, timeline, tmp_path)
    follow(page, "History")
    expect(page.locator(".falls p")).to_have_text(
        "In run 3, main 00000000 “the culprit”: lines fell by 3."
    )
    runs = page.locator("#runs-1 tbody tr:visible")
    expect(runs).to_have_count(50)
    follow(page, "run 3")
    expect(page.locator("#run-3")).to_be_in_viewport()
    page.get_by_role("button", name="Show older runs").click()
    expect(runs).to_have_count(55)


@pytest.mark.parametrize("committed", [True, False])
def test_a_findings_link_survives_an_edit(page, timeline, tmp_path, committed):
    """git has the text that the run saw. Without it, the links follow today's."""
    (tmp_path / "a.c").write_text(text("f", "g"))
    if committed:
        git(tmp_path, "init")
        git(tmp_path, "add", "a.c")
        git(tmp_path, "commit", "-m", "start")
    commit = git(tmp_path, "rev-parse", "HEAD") if committed else "0" * 40
    timeline.add(build(), build(range(4, 11)), commit=commit)
    (tmp_path / "a.c").write_text("int added;\n" * 3 + text("f", "g").replace("f_5(", "edit("))
    open_report(page, timeline, tmp_path)
    page.locator(".finding").get_by_role("link", name="a.c", exact=True).click()
    expect(page.locator(":target code")).to_have_text("f_4();")
    expect(page.locator(":target")).to_have_id("L5" if committed else "L8")
    page.go_back()
    page.locator(".finding .status").click()
    follow(page, "a.c:6")
    expect(page.locator(":target code")).to_have_text("f_5();" if committed else "edit();")
    follow(page, "Functions")
    follow(page, "g")
    expect(page.locator(":target code")).to_have_text("void g(void) {")


def test_a_server_finds_an_edited_source_in_git(timeline, tmp_path):
    (tmp_path / "a.c").write_text(text("f", "g"))
    for command in (["init"], ["add", "a.c"], ["commit", "-m", "start"]):
        git(tmp_path, *command)
    timeline.add(build(), commit=git(tmp_path, "rev-parse", "HEAD"))
    (tmp_path / "a.c").write_text("int rewritten;\n")
    with serving(timeline.settings) as server:
        assert b"f_4();" in server.ask("/runs/1/line.html?file=a.c&line=5").body


def test_a_finding_links_each_of_its_lines_and_gives_its_remedy(page, timeline, tmp_path):
    (tmp_path / "a.c").write_text(text("f", "g"))
    run = timeline.judge(build()).run
    said = {"message": "why?", "remedy": "add -g", "file": "a.c", "lines": [5, 25]}
    run.findings = [Finding(id="lost-stops-1", rule="lost-stops", fails=False, **said)]
    with Store(timeline.settings.db) as store:
        store.record(run)
    open_report(page, timeline, tmp_path)
    expect(page.locator(".what")).to_have_text("a.c: why? To fix it, add -g.")
    page.locator(".finding .status").click()
    follow(page, "25")
    expect(page.locator(":target code")).to_have_text("g_4();")


def test_files_says_what_happened_to_each(page, timeline, tmp_path):
    old = Build({"old.c": text("f"), "bare.c": text("g"), "gone.c": text("h")})
    old.link(
        "p", *(old.unit(file, Fn(name)) for file, name in zip(old.sources, "fgh", strict=True))
    )
    new = Build({"new.c": text("f"), "added.c": text("k").replace("();", "(1);")})
    new.link("p", new.unit("new.c", Fn("f", range(18))), new.unit("added.c", Fn("k")), rowless("g"))
    timeline.add(old, new)
    open_report(page, timeline, tmp_path)
    rows = page.locator("#files tbody tr").evaluate_all(
        "rows => rows.map(row => [0, 2].map(at => row.cells[at].innerText))"
    )
    assert rows == [
        ["bare.c no debug info", "\N{MINUS SIGN}20"],
        ["new.c renamed from old.c", "\N{MINUS SIGN}2"],
        ["added.c new", "+20"],
        ["gone.c no longer built", "\N{MINUS SIGN}20"],
    ]


def test_going_back_keeps_the_filter_and_the_order(page, timeline, tmp_path):
    names = [f"f{number}" for number in range(230)]
    timeline.add(Build({"a.c": text(*names)}).program(*map(Fn, names)))
    open_report(page, timeline, tmp_path)
    follow(page, "Functions")
    shown = page.locator("#functions tbody tr:visible .name")
    expect(shown).to_have_count(200)
    page.get_by_role("searchbox").fill("f22")
    for _ in range(2):
        page.get_by_role("button", name="Function").click()
    follow(page, "f229")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("f22")
    expect(shown).to_have_text([*(f"f{number}" for number in range(229, 219, -1)), "f22"])


def test_stepping_starts_from_what_is_on_screen(page, timeline, tmp_path):
    names = [f"f{number}" for number in range(20)]
    (tmp_path / "a.c").write_text(text(*names))
    for lines in (range(LENGTH), [at for at in range(LENGTH) if at != 9]):
        timeline.add(Build({"a.c": text(*names)}).program(*(Fn(name, lines) for name in names)))
    open_report(page, timeline, tmp_path)
    follow(page, "a.c")
    expect(page.locator(":target")).to_have_id("L10")
    page.evaluate("scrollBy(0, document.getElementById('L201').getBoundingClientRect().top)")
    for key, line in (("n", "L210"), ("n", "L230"), ("p", "L210")):
        page.keyboard.press(key)
        expect(page.locator(":target")).to_have_id(line)
        expect(page.locator(":target")).to_be_in_viewport()


def test_the_advice_is_the_terminals(page, timeline, tmp_path, open_second_run):
    result = hostile.record_plain_regression(timeline, tmp_path)
    open_second_run()
    printed = dlcov.render(result).split("\n\n")[-1].splitlines()
    assert any(line.startswith("Next: dlcov bisect") for line in printed)
    for line in printed:
        sentence = line.partition("  [group-")[0].replace("`", "")
        expect(page.locator(".advice")).to_contain_text(sentence)


def test_findings_stand_under_their_cause(page, timeline, tmp_path):
    (group,) = hostile.record_plain_regression(timeline, tmp_path).groups
    open_report(page, timeline, tmp_path)
    panel = page.locator(".findings .panel", has=page.locator("h3", has_text=group.id))
    expect(panel.locator(".finding")).to_have_count(len(group.findings))


def test_the_legend_explains_trivial_lines_and_every_fate(page, timeline, tmp_path):
    timeline.add(traced({"SROA": [LENGTH]}))
    open_report(page, timeline, tmp_path)
    follow(page, "a.c")
    expect(page.locator(f"#L{LENGTH}")).to_have_class("lost trivial")
    page.get_by_text("What the marks and fates mean").click()
    assert {"trivial", *Fate} <= set(page.locator(".help dt:visible").all_inner_texts())


def test_no_page_scrolls_sideways_on_a_phone(page, timeline, tmp_path):
    hostile.record_regression(timeline, tmp_path)
    dlcov.write_report(tmp_path / "hostile", 2, timeline.settings)
    hostile.record_plain_regression(timeline, tmp_path)
    dlcov.write_report(tmp_path / "plain", 4, timeline.settings)
    for file in sorted(tmp_path.glob("*/*.html")):
        assert too_wide(page, file.as_uri()) == [], file.name


def test_comparing_any_two_runs(page, timeline):
    timeline.add(build(), build([1, 2, 3]), build(range(1, 7)))
    with serving(timeline.settings) as server:
        page.goto(f"{server.url}/history")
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
    timeline.add(build([1], file="old.c", blame="GVN"), build(file="new.c"))
    out = tmp_path / "out"
    dlcov.write_report(out, 1, timeline.settings)
    (out / "mine.html").write_text("mine")
    dlcov.write_report(out, 2, timeline.settings)
    assert [page.name[:12] for page in out.glob("*-*")] == ["source-new_c"]
    assert (out / "mine.html").exists()
    project = Project(tmp_path / "project").build()
    dlcov.write_report(out, settings=project.settings(), build=project.out)
    assert not {"history.html", "passes.html"} & {page.name for page in out.iterdir()}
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
