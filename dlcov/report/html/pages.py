"""Rendering. Every value that a template prints is escaped, and its control characters spelt."""

import functools
import posixpath
import re
import shlex
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from dlcov.binary.demangle import demangle
from dlcov.gate.rules import describe_rule
from dlcov.model.blobs import digest_of
from dlcov.model.counts import percent
from dlcov.model.history import CODE_METRICS
from dlcov.model.listing import SourceView
from dlcov.model.report import RunReport
from dlcov.report import figures
from dlcov.report.html import charts
from dlcov.report.html.highlight import highlight
from dlcov.report.source_text import source_notes
from dlcov.text import plural, safe, share, shorten, some

ASSET_TYPES = {"dlcov.css": "text/css", "dlcov.js": "text/javascript"}
#: A browser sorts a longer table too slowly.
MAX_FUNCTIONS = 5000


def source_page_name(path: str) -> str:
    """Name a source's page. Whatever the path holds, this is a plain file name."""
    readable = re.sub(r"[^A-Za-z0-9_]", "_", posixpath.basename(path))[:60]
    return f"source-{readable}-{digest_of(path.encode())[:12]}.html"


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
        describe_rule=describe_rule,
        number="{:,}".format,
        signed=lambda change: f"{change:+,}".replace("-", "\N{MINUS SIGN}"),
        command=shlex.join,
        demangle=demangle,
        page=source_page_name,
        shorten=shorten,
        with_code=_with_code,
        wrappable=_wrappable,
    )
    environment.globals.update(
        CODE_METRICS=CODE_METRICS,
        charts=charts,
        figures=figures,
        percent=percent,
        plural=plural,
        share=share,
        some=some,
    )
    return environment


def render_page(template: str, *, root: str | None = None, **values: object) -> str:
    """`root` is the way from this page to a server's first one, and None in a static report."""
    page = _environment().get_template(template)
    return page.render({"report": None, **values}, live=root is not None, root=root or "")


class RunPages:
    """The pages of one run. They link to each other by name, in one directory."""

    def __init__(self, report: RunReport, root: str | None = None) -> None:
        self.report = report
        self._render = functools.partial(render_page, root=root, report=report)

    def overviews(self) -> dict[str, str]:
        pages = {"index.html": self.summary(), "functions.html": self.functions()}
        if self.report.history is not None:
            pages["history.html"] = self._render("history.html", history=self.report.history)
        return pages

    def summary(self) -> str:
        return self._render("summary.html")

    def functions(self) -> str:
        return self._render("functions.html", functions=self.report.functions[:MAX_FUNCTIONS])

    def source(self, view: SourceView) -> str:
        if view.text is None:
            lines = dict.fromkeys(sorted(view.marks), Markup())
        else:
            lines = dict(enumerate(highlight(view.path, view.text), 1))
        return self._render("source.html", view=view, lines=lines, notes=list(source_notes(view)))
