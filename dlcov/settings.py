"""Settings, from flags, then DLCOV_* variables, then dlcov.toml or [tool.dlcov]."""

import difflib
import os
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import Meta, Struct, structs

from dlcov.errors import UsageError
from dlcov.model.finding import RuleName
from dlcov.model.paths import SourcePaths, top_level

Count = Annotated[int, Meta(ge=0)]
Percent = Annotated[float, Meta(ge=0, le=100)]
Level = Literal["fail", "warn", "off"]

MAX_FILE_BYTES = 2**20
MAX_PROJECT_LENGTH = 400

#: The settings that decide a verdict, which are kept with a run. No other is: some are secrets.
_OF_THE_VERDICT = (
    "exclude",
    "strict",
    "rules",
    "thresholds",
    "fail-under",
    "ignore",
    "require-baseline",
)


class _Table(Struct, frozen=True, kw_only=True, rename="kebab"):
    pass


class Thresholds(dict[str, float]):
    """The thresholds that were set, by name. Attributes, such as `lost_lines`, add the defaults."""

    #: Each rule declares its own, and the table of rules puts them here.
    defaults: ClassVar[dict[str, float]] = {}

    def __init__(self, given: Mapping[str, float] | None = None, /, **attributes: float) -> None:
        super().__init__(given or {})
        self.update((name.replace("_", "-"), value) for name, value in attributes.items())

    def __getattr__(self, attribute: str) -> float:
        try:
            return {**self.defaults, **self}[attribute.replace("_", "-")]
        except KeyError:
            raise AttributeError(attribute) from None


class Floors(_Table, frozen=True):
    """The least that each figure may be. All but `lines` are percentages."""

    line_coverage: Percent | None = None
    located: Percent | None = None
    variables: Percent | None = None
    lines: Count | None = None


class Settings(_Table, frozen=True):
    """Every setting, as docs/settings.md lists them. `dlcov.load_settings` fills one in."""

    db: str = ".dlcov/history.db"
    series: Annotated[str, Meta(min_length=1, max_length=200)] = "default"
    server: str | None = None
    token: str | None = None
    upload_source: bool = True
    jobs: Annotated[int, Meta(ge=1)] | None = None
    cluster: str | None = None
    source_root: str = "."
    path_map: tuple[str, ...] = ()
    debug_dirs: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    reader: Literal["auto", "fast", "pyelftools"] = "auto"
    variables: bool = True
    passes: bool = False
    time_limit: Annotated[float, Meta(gt=0, le=1e6)] = 600  # seconds for each traced file
    reference: str | None = None
    baseline: str | None = None
    require_baseline: bool = False
    default_branch: str | None = None
    strict: bool = False
    rules: dict[str, Level] = {}
    thresholds: dict[str, int | float] = {}  # always held as Thresholds
    fail_under: Floors = Floors()
    ignore: dict[str, str] = {}  # a finding's id, and the reason for ignoring it
    project: Annotated[str, Meta(min_length=1, max_length=MAX_PROJECT_LENGTH)] | None = None

    def __post_init__(self) -> None:
        for mapping in self.path_map:
            if "=" not in mapping:
                raise ValueError(f"path-map takes OLD=NEW, not {mapping!r}")
        for finding, reason in self.ignore.items():
            if not reason.strip():
                raise ValueError(f"ignoring {finding} needs a reason")
        levels = {RuleName._missing_(name) or name: level for name, level in self.rules.items()}
        structs.force_setattr(self, "rules", levels)
        structs.force_setattr(self, "thresholds", Thresholds(self.thresholds))

    def of_the_verdict(self) -> dict[str, Any]:
        """Return the settings that decide a verdict, as plain values."""
        every = msgspec.to_builtins(self)
        return {name: every[name] for name in _OF_THE_VERDICT}

    @staticmethod
    def from_verdict(values: dict[str, Any]) -> "Settings":
        """The reverse of `of_the_verdict`. It raises msgspec.ValidationError for a wrong value."""
        return msgspec.convert(
            {name: values[name] for name in _OF_THE_VERDICT if name in values}, Settings
        )

    @property
    def paths(self) -> SourcePaths:
        pairs = (mapping.partition("=") for mapping in self.path_map)
        root = os.path.realpath(self.source_root)
        return SourcePaths(root, tuple((old, new) for old, _, new in pairs))


_TABLES: dict[str, type[_Table]] = {"fail-under": Floors}
_MAPS = ("rules", "thresholds", "ignore")
_LISTS = ("path-map", "debug-dirs", "exclude")
_PATHS = ("db", "source-root", "reference", "baseline")


def read_settings(
    config: str | os.PathLike[str] | None,
    flags: Mapping[str, object],
    check_layer: Callable[[Settings, str], None],
) -> Settings:
    """Merge the file, the variables and the flags. `check_layer` sees each, with its name."""
    top = top_level(Path.cwd())
    merged: dict[str, Any] = {"source-root": str(top or Path.cwd())}
    if top is not None:
        merged["db"] = str(top / Settings().db)
    file = config or os.environ.get("DLCOV_CONFIG") or _find_file(top)
    given = {name.replace("_", "-"): value for name, value in flags.items() if value is not None}
    layers = [("the environment", _from_environment(os.environ)), ("the options", given)]
    if file:
        layers.insert(0, (str(file), _from_file(Path(file))))
    for where, layer in layers:
        check_layer(_validate(layer, where), where)
        if "db" in layer and "server" not in layer:
            merged.pop("server", None)  # They are alternatives, so the stronger layer's holds.
        for name, value in layer.items():
            is_table = name in _TABLES or name in _MAPS
            merged[name] = {**merged.get(name, {}), **value} if is_table else value
    settings = _validate(merged, "the settings")
    if not os.path.isdir(settings.source_root):
        raise UsageError(f"the source root {settings.source_root} is not a directory")
    return settings


def _validate(values: dict[str, Any], where: str) -> Settings:
    refuse_unknown(values, _names(Settings), where)
    for name, table in _TABLES.items():
        refuse_unknown(values.get(name), _names(table), f"{where}, in {name}")
    try:
        return msgspec.convert(values, Settings, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UsageError(f"{where}: {str(error).replace('`$.', '`')}") from error


def _names(table: type[_Table]) -> list[str]:
    return [field.encode_name for field in structs.fields(table)]


def refuse_unknown(values: object, known: list[str], where: str) -> None:
    """A misspelt setting must not leave the gate quietly at its default."""
    for name in values if isinstance(values, dict) else ():
        if name not in known:
            close = difflib.get_close_matches(name.lower(), known, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
            raise UsageError(f"{where}: unknown name {name!r}; {hint}")


def _find_file(top: Path | None) -> Path | None:
    """Look in the working directory, and above it as far as the git top level."""
    here = Path.cwd()
    above = [parent for parent in here.parents if top and parent.is_relative_to(top)]
    for directory in (here, *above):
        if (directory / "dlcov.toml").is_file():
            return directory / "dlcov.toml"
        project = directory / "pyproject.toml"
        if project.is_file() and b"tool.dlcov" in project.read_bytes():
            return project
    return None


def _from_file(file: Path) -> dict[str, Any]:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{file}: a settings file may hold at most 1 MiB")
        values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{file} is not UTF-8; save it as UTF-8, as TOML requires") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{file} is not valid TOML: {error}") from error
    if file.name == "pyproject.toml" or list(values) == ["tool"]:
        tool = values.get("tool", {})
        values = tool.get("dlcov", {}) if isinstance(tool, dict) else tool
    if not isinstance(values, dict):
        raise UsageError(f"{file}: [tool.dlcov] must be a table")
    for name in _LISTS:
        if isinstance(values.get(name), str):
            values[name] = [values[name]]
    for name in _PATHS:
        if isinstance(values.get(name), str) and "://" not in values[name]:
            values[name] = str(file.parent / os.path.expanduser(values[name]))
    return values


def _from_environment(environment: Mapping[str, str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name in _names(Settings):
        text = environment.get("DLCOV_" + name.upper().replace("-", "_"), "").strip()
        if not text:
            continue
        items = [item.strip() for item in text.split(",") if item.strip()]
        if name in _TABLES or name in _MAPS:
            values[name] = parse_pairs(items, name)
        else:
            values[name] = items if name in _LISTS else text
    return values


def parse_pairs(items: list[str], setting: str) -> dict[str, str]:
    """Read NAME=VALUE items, as flags and variables give a table."""
    pairs = {}
    for item in items:
        name, equals, value = item.partition("=")
        if not equals:
            shape = "ID=REASON" if setting == "ignore" else "NAME=VALUE"
            raise UsageError(f"{setting} takes {shape}, not {item!r}")
        pairs[name.strip()] = value.strip() if setting == "ignore" else value.strip(" %")
    return pairs
