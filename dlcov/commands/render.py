"""The result of `check` or `diff`, in any of its formats."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from dlcov.errors import UsageError

if TYPE_CHECKING:
    from dlcov.model.result import Result
    from dlcov.report.annotations import Repository
    from dlcov.settings import Settings


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"
    GITHUB = "github"
    GITLAB = "gitlab"
    SARIF = "sarif"
    LCOV = "lcov"


def parse_format(name: str) -> Format:
    try:
        return Format(name)
    except ValueError:
        raise UsageError(f"there is no format {name!r}; choose from {', '.join(Format)}") from None


def render(
    result: "Result", form: str = "text", settings: "Settings | None" = None, verbose: bool = False
) -> str:
    """Return a result as text, json, markdown, github, gitlab, sarif or lcov."""
    from dlcov.commands.settings import load_settings

    # Each format is imported when it is wanted: most checks print only text.
    match parse_format(form):
        case Format.TEXT:
            from dlcov.report.result_text import result_text

            return result_text(result, verbose) + "\n"
        case Format.JSON:
            from dlcov.report.result_json import result_json

            return json.dumps(result_json(result), indent=2) + "\n"
        case Format.MARKDOWN:
            from dlcov.report.markdown import result_markdown

            return result_markdown(result)
        case Format.GITHUB:
            from dlcov.report.annotations import result_github

            return result_github(result, _repository(settings or load_settings()))
        case Format.GITLAB:
            from dlcov.report.annotations import result_gitlab

            return result_gitlab(result, _repository(settings or load_settings()))
        case Format.SARIF:
            from dlcov.report.annotations import result_sarif

            return result_sarif(result, _repository(settings or load_settings()))
        case Format.LCOV:
            from dlcov.debugger.marks import list_sources
            from dlcov.report.lcov import listings_lcov

            settings = settings or load_settings()
            listings = list_sources(result.run, settings.exclude)
            return listings_lcov(listings.values(), settings.paths)


def _repository(settings: "Settings") -> "Repository":
    """A job runs in its repository. The source root may be below that, in a submodule, or above."""
    from dlcov.model.paths import top_level
    from dlcov.report.annotations import Repository

    here, root = Path.cwd(), Path(settings.paths.root)
    top = top_level(here)
    if top is None or not (root.is_relative_to(top) or top.is_relative_to(root)):
        top = top_level(root) or (here if root.is_relative_to(here) else root)
    return Repository(top, settings.paths)
