"""Entries, statistics, exports and the static site."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leaderboard.entry import Entry, parse_entry
    from leaderboard.errors import LeaderboardError
    from leaderboard.site import site_files
    from leaderboard.stats import paired_difference, score_interval
    from leaderboard.verify import inconsistencies

__all__ = [
    "Entry",
    "LeaderboardError",
    "inconsistencies",
    "paired_difference",
    "parse_entry",
    "score_interval",
    "site_files",
]

_HOMES = {
    "Entry": "entry",
    "LeaderboardError": "errors",
    "inconsistencies": "verify",
    "paired_difference": "stats",
    "parse_entry": "entry",
    "score_interval": "stats",
    "site_files": "site",
}


def __getattr__(name: str) -> object:
    """Load on first use, so that a caller of the statistics pays for neither pydantic nor jinja2."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
