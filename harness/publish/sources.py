"""Entries and reported results from what a user names."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.console import warn
from harness.errors import InputError, refuse_newer
from harness.store.folder import RunFolder
from harness.userfiles import MEGABYTE, as_text, read_json, read_records, read_text
from leaderboard.earlier_site import SIGNATURE, record_from_page
from leaderboard.entry import FORMAT, Entry, parse_entry
from leaderboard.errors import LeaderboardError, SchemaError
from leaderboard.record import RECORD, VERSION, SiteRecord, parse_record
from leaderboard.reported import COLUMNS, REQUIRED, reported_row
from leaderboard.rows import Row
from leaderboard.verify import inconsistencies

ENTRY_LIMIT = 64 * MEGABYTE
REPORTED_LIMIT = MEGABYTE
TABLE_SUFFIXES = (".csv", ".tsv")
DEFAULT_TABLE = ("ATM-Bench", "hard")


@dataclass
class Sources:
    lower_bounds: bool = False  # Whether a run's trials that have no score count as 0.
    # By the folder of their run or that they lie in, or by a site's folder and the number of its run.
    runs: dict[Path | tuple[Path, int], list[Entry]] = field(default_factory=dict)
    site: SiteRecord | None = None  # Of the first site among them.
    reported: list[Row] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)  # Why an arm or an entry was left out.

    @property
    def entries(self) -> list[Entry]:
        return [entry for run in self.runs.values() for entry in run]

    def add(self, path: Path) -> None:
        """A run, an entry, a folder of either, or a site."""
        if RunFolder(path).exists:
            self._add_run(path)
        elif not path.is_dir():
            self._add_entry(path)
        else:
            self._add_folder(path)

    def _add_folder(self, path: Path) -> None:
        site = _read_site(path)
        inner = [child for child in _children(path) if RunFolder(child).exists or _is_entry_file(child)]
        if not inner and not (site and site.reported):
            raise InputError(f"{path} is not a run and holds no run or entry. Name the --out folder of a run.")
        listed = site.runs if site else []
        runs = [{path / name for name in names} for names in listed]
        for child in inner:
            homes = [(path.resolve(), number) for number, run in enumerate(runs) if child in run]
            for home in homes:
                self._add_entry(child, home)
            if not homes:
                self.add(child)
        if site:
            self.site = self.site or site
            self.add_reported([result.row for result in site.reported])

    def add_reported(self, rows: Sequence[Row]) -> None:
        """Add rows. One that an earlier source gave for the same system and link is replaced."""
        given = set(map(_reported_as, rows))
        self.reported = [*(row for row in self.reported if _reported_as(row) not in given), *rows]

    def _add_run(self, path: Path) -> None:
        from harness.publish.entries import make_entries
        from harness.results.load import load_results

        results = load_results(path).lower_bound() if self.lower_bounds else load_results(path)
        self.runs[path.resolve()] = make_entries(results)
        self.refusals += [f"{path}: {reason}" for reason in map(results.why_unscored, results.arms) if reason]

    def _add_entry(self, path: Path, run: tuple[Path, int] | None = None) -> None:
        entry, faults = check_entry(path)
        if entry and not faults:
            self.runs.setdefault(run or path.resolve().parent, []).append(entry)
        else:
            self.refusals.append(f"{path} fails `atm-harness verify`: {faults[0]}")


def gather(paths: Sequence[Path], reported: Sequence[Path], lower_bounds: bool = False) -> Sources:
    sources = Sources(lower_bounds)
    tables = [path for path in paths if path.suffix.lower() in TABLE_SUFFIXES and not path.is_dir()]
    for path in paths:
        if path not in tables:
            sources.add(path)
    sources.add_reported([row for path in [*tables, *reported] for row in _read_reported(path)])
    return sources


def check_entry(path: Path) -> tuple[Entry | None, list[str]]:
    """The entry, and what is wrong with it. A file that is no entry at all is bad input."""
    try:
        entry = parse_entry(read_json(path, limit=ENTRY_LIMIT))
    except SchemaError as error:
        return None, [str(error)]
    except LeaderboardError as error:
        raise InputError(f"{path}: {error}") from None
    return entry, inconsistencies(entry)


def entry_files(folder: Path) -> list[Path]:
    return [path for path in _children(folder) if _is_entry_file(path)]


def _children(folder: Path) -> list[Path]:
    """A site keeps its entries one folder down, and our own schema beside them."""
    paths = sorted([*folder.iterdir(), *folder.glob("entries/*")])
    return [path for path in paths if path.name != "entry.schema.json" and not _is_site_record(path)]


def _is_site_record(path: Path) -> bool:
    return path.name == RECORD and path.is_file() and (path.parent / "index.html").is_file()


def _read_site(folder: Path) -> SiteRecord | None:
    """Read what a site holds beside its entries, if the folder is one."""
    path = folder / RECORD
    if not _is_site_record(path):
        index = folder / "index.html"
        page = read_text(index, limit=ENTRY_LIMIT) if index.is_file() else ""
        return record_from_page(page) if SIGNATURE in page else None
    value = read_json(path, limit=ENTRY_LIMIT)
    refuse_newer(path, value.get("version") if isinstance(value, dict) else None, VERSION)
    try:
        return parse_record(value)
    except LeaderboardError as error:
        raise InputError(f"{path}: {error} Delete it, and the reported rows are read from the site's page.") from None


def _reported_as(row: Row) -> tuple[str | None, ...]:
    return row.benchmark.casefold(), row.split.casefold(), row.kind, row.label, row.link


def _is_entry_file(path: Path) -> bool:
    """A folder may also hold prices, notes, and the ._ files that a Mac leaves."""
    if path.suffix.lower() != ".json" or path.name.startswith(".") or not path.is_file():
        return False
    if FORMAT in read_text(path, limit=ENTRY_LIMIT):  # So that only a broken entry stops us, not other broken JSON.
        value = read_json(path, limit=ENTRY_LIMIT)
        if isinstance(value, dict) and value.get("format") == FORMAT:
            return True
    warn(f"{path} is not an entry, and was passed over.")
    return False


def _read_reported(path: Path) -> list[Row]:
    rows = []
    records = read_records(path, COLUMNS, required=REQUIRED, limit=REPORTED_LIMIT)
    for record in records:
        try:
            rows.append(reported_row({name: as_text(record.get(name)) for name in COLUMNS}, *DEFAULT_TABLE))
        except LeaderboardError as error:
            raise InputError(f"{record.where}: {error}") from None
    best = max(row.qs for row in rows)
    has_percent_signs = any("%" in as_text(record["qs"]) for record in records)
    if 0 < best <= 0.01 and not has_percent_signs:
        raise InputError(f"{path}: no qs is above 1, so they look like fractions. Give percentages, such as 48.08%.")
    missing = [name for name in ("benchmark", "split") if name not in records[0]]
    if missing:
        warn(f"{path} has no {' or '.join(missing)} column. The defaults are {', '.join(DEFAULT_TABLE)}.")
    return rows
