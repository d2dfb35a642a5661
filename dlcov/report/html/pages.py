"""Rendering. Every value that a template prints is escaped, and its control characters spelt."""

import functools
import posixpath
import re
import shlex
from collections.abc import Callable, Mapping
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from dlcov.binary.demangle import demangle
from dlcov.gate.advice import next_steps
from dlcov.gate.rules import describe_rule
from dlcov.model.blobs import digest_of
from dlcov.model.counts import percent
from dlcov.model.history import CODE_METRICS
from dlcov.model.ledger import Fate
from dlcov.model.listing import SourceFunction, SourceView
from dlcov.model.report import PassShare, RunReport
from dlcov.report import figures
from dlcov.report.html import charts
from dlcov.report.html.highlight import highlight
from dlcov.report.html.names import short_name
from dlcov.report.result_text import not_evaluated_text
from dlcov.report.source_text import source_notes
from dlcov.text import plural, safe, share, shorten, some

ASSET_TYPES = {"dlcov.css": "text/css", "dlcov.js": "text/javascript"}
#: Every page that a report may have.
PAGE_NAME = re.compile(
    r"(index|functions|passes|stops|history|(source|pass)-.*-[0-9a-f]{12})\.html"
)
#: A browser takes many seconds to load a longer table.
MAX_ROWS = 50_000

_FATES = {
    Fate.DELETED: "Its code is gone.",
    Fate.MERGED: "Its code is shared with another line.",
    Fate.DROPPED: "Its code moved, and gave up the line on purpose.",
    Fate.UNEXPLAINED: "Its code stayed or was replaced, and has no location for no known reason.",
    Fate.NOT_STATEMENT: "It still has code, but no row marked is_stmt, so debuggers pass over it.",
    Fate.UNKNOWN: "Its code could not be followed.",
}

#: For each source that is shown as it is today, the number there of each line of the run.
Renumbering = Mapping[str, Mapping[int, int]]


def source_page_name(path: str) -> str:
    return _page_name("source", posixpath.basename(path), path)


def pass_page_name(name: str) -> str:
    return _page_name("pass", name, name)


def _page_name(kind: str, label: str, identity: str) -> str:
    """Whatever the label holds, this is a plain file name."""
    readable = re.sub(r"[^A-Za-z0-9_]", "_", label)[:60]
    return f"{kind}-{readable}-{digest_of(identity.encode())[:12]}.html"


def _source_link(renumbering: Renumbering, path: str, line: int | None = None) -> str:
    if not line:
        return source_page_name(path)
    return f"{source_page_name(path)}#L{renumbering.get(path, {}).get(line, line)}"


@functools.cache
def assets() -> dict[str, str]:
    static = resources.files(__package__) / "static"
    return {name: (static / name).read_text(encoding="utf-8") for name in ASSET_TYPES}


def _printable(value: object) -> object:
    return safe(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _wrappable(name: str) -> Markup:
    """Let a long name break between its parts."""
    return Markup("<wbr>").join(re.split(r"(?<=::)|(?<=[/(<])", safe(name)))


def _with_code(message: str) -> Markup:
    """A finding's message quotes a name as `this`."""
    pieces = enumerate(re.split(r"`([^`]+)`", safe(message)))
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(piece) if at % 2 else piece for at, piece in pieces)


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("dlcov.report.html"),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        number="{:,}".format,
        signed=lambda change: f"{change:+,}".replace("-", "\N{MINUS SIGN}"),
        command=shlex.join,
        demangle=demangle,
        describe_rule=describe_rule,
        page=functools.lru_cache(1024)(source_page_name),
        pass_page=functools.lru_cache(1024)(pass_page_name),
        shorten=shorten,
        with_code=_with_code,
        wrappable=_wrappable,
    )
    environment.globals.update(
        CODE_METRICS=CODE_METRICS,
        FATES=_FATES,
        MAX_ROWS=MAX_ROWS,
        charts=charts,
        figures=figures,
        next_steps=next_steps,
        not_evaluated_text=not_evaluated_text,
        percent=percent,
        plural=plural,
        share=share,
        short_name=short_name,
        some=some,
    )
    return environment


def render_page(template: str, *, root: str | None = None, **values: object) -> str:
    """`root` is the way from this page to a server's first one, and None in a static report."""
    link = functools.partial(_source_link, {})
    defaults: dict[str, object] = {"report": None, "passes": {}, "link": link}
    page = _environment().get_template(template)
    return page.render({**defaults, **values}, live=root is not None, root=root or "")


class RunPages:
    """The pages of one run. They link to each other by name, in one directory."""

    def __init__(
        self,
        report: RunReport,
        view: Callable[[str], SourceView],
        root: str | None = None,
        renumbering: Renumbering | None = None,
    ) -> None:
        """`view` returns one of the report's sources with its text."""
        self._view = functools.lru_cache(1)(view)  # A table lists a file's lines together.
        shares = report.waterfall.passes if report.waterfall else []
        self._notes = report.waterfall.notes if report.waterfall else {}
        self._render = render = functools.partial(
            render_page,
            root=root,
            report=report,
            passes={share.name: share for share in shares},
            link=functools.partial(_source_link, renumbering or {}),
        )
        self._pages: dict[str, Callable[[], str]] = {
            "index.html": functools.partial(render, "summary.html"),
            "functions.html": functools.partial(render, "functions.html"),
        }
        if report.history is not None:
            history = functools.partial(render, "history.html", history=report.history)
            self._pages["history.html"] = history
        if report.waterfall is not None:
            self._pages["passes.html"] = functools.partial(render, "passes.html")
        if report.run.snapshot.summary.stops is not None:
            self._pages["stops.html"] = functools.partial(render, "stops.html", view=self._view)
        for step in shares:
            self._pages[pass_page_name(step.name)] = functools.partial(self._pass, step)
        for path in report.listings:
            self._pages[source_page_name(path)] = functools.partial(self._source, path)

    def names(self) -> list[str]:
        return list(self._pages)

    def page(self, name: str) -> str:
        return self._pages[name]()

    def _pass(self, step: PassShare) -> str:
        return self._render("pass.html", step=step, view=self._view)

    def _source(self, path: str) -> str:
        view = self._view(path)
        starts: dict[int, list[SourceFunction]] = {}
        for function in view.listing.functions + view.listing.nameless:
            starts.setdefault(view.number_of(function.line), []).append(function)
        if view.text is None:
            lines = dict.fromkeys(sorted({*view.marks, *starts}), Markup())
        else:
            lines = dict(enumerate(highlight(view.path, view.text), 1))
        remarks = {view.number_of(line): own for line, own in self._notes.get(path, {}).items()}
        notes = list(source_notes(view))
        return self._render(
            "source.html", view=view, notes=notes, lines=lines, starts=starts, remarks=remarks
        )
