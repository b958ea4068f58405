"""What a call costs. Rates are USD per million tokens."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from harness.errors import InputError
from harness.gateway import catalogue
from harness.gateway.models import OFFLINE_MODEL
from harness.userfiles import read_json
from harness.wire.messages import Json
from harness.wire.reply import Usage

Rate = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Span = tuple[int, int]  # From and until, in minutes after Monday 00:00 UTC.

DAY = 24 * 60
A_MONDAY = datetime(2026, 1, 5, tzinfo=UTC)
DAY_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
BUCKETS = {
    "input_cost_per_token": "input",
    "output_cost_per_token": "output",
    "cache_read_input_token_cost": "cache_read",
    "cache_creation_input_token_cost": "cache_write",
    "cache_creation_input_token_cost_above_1hr": "cache_write_1h",
    "cache_creation_input_token_cost_above_12hr": "cache_write_1h",
}
TABLE_KEY = re.compile(rf"({'|'.join(BUCKETS)})(?:_above_(\d+)k_tokens)?(?:_(flex|priority|ultrafast))?")
REGIONAL = "regional_processing_uplift_multiplier_"
GIVEN = "--prices"
COST_REPORTERS = ("openrouter",)  # Another server's `cost` may be in any unit.
EXAMPLE = '{"openai/x": {"input": 1, "output": 4, "cache_read": 0.1}}'
# Every rate of these models doubles when Google's introductory prices end. litellm's table does not say so.
GEMINI_FLASH = re.compile(r"(gemini|vertex_ai)/gemini-(3\.[678]-flash|flash-latest)")
FLASH_INTRODUCTORY_INPUT = 0.75
FLASH_DOUBLES_AT = datetime(2027, 1, 1, tzinfo=UTC)


class Rates(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None
    cache_write_1h: Rate | None = None

    def named(self) -> dict[str, float]:
        """The rates that are given. In a tier or a period, the others stay as they were."""
        rates = {name: getattr(self, name) for name in Rates.model_fields}
        return {name: rate for name, rate in rates.items() if rate is not None}

    def charge(self, usage: Usage) -> float:
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input if self.cache_write is None else self.cache_write
        long_write = 2 * self.input if self.cache_write_1h is None else self.cache_write_1h
        return (
            usage.input * self.input
            + usage.cache_read * read
            + (usage.cache_write - usage.cache_write_1h) * write
            + usage.cache_write_1h * long_write
            + usage.output * self.output
        ) / 1e6


class Tier(Rates):
    above: int = 0  # Applies to the whole of a request whose prompt is longer than this.
    service: str | None = None


class Period(Rates):
    """Rates that replace a price's own from some moment on, or in some hours of each week."""

    tiers: tuple[Tier, ...] = ()
    since: AwareDatetime | None = None
    weekly: tuple[Span, ...] | None = None

    def covers(self, moment: datetime) -> bool:
        begun = self.since is None or moment >= self.since
        return begun and (self.weekly is None or is_within(moment, self.weekly))


class Price(Rates):
    tiers: tuple[Tier, ...] = ()
    periods: tuple[Period, ...] = ()  # The last that covers a call sets its rates.
    multipliers: dict[str, Rate] = {}  # By the region or speed that the provider reports.
    source: str = GIVEN

    def at(self, time: float) -> "Price":
        """The price of a call that was sent at this Unix time."""
        for period in reversed(self.periods):
            if period.covers(datetime.fromtimestamp(time, UTC)):
                return self.model_copy(update=period.named() | {"tiers": period.tiers, "periods": ()})
        return self

    def cost(self, usage: Usage, service: str | None = None, region: str | None = None) -> float:
        fitting = (tier for tier in self.tiers if usage.prompt > tier.above and tier.service in (None, service))
        tier = max(fitting, key=lambda tier: (tier.service is not None, tier.above), default=None)
        factor = self.multipliers.get(service or "", 1) * self.multipliers.get(region or "", 1)
        return (self.model_copy(update=tier.named()) if tier else self).charge(usage) * factor


def read_prices(path: Path | None) -> dict[str, Price]:
    if path is None:
        return {}
    try:
        prices = TypeAdapter(dict[str, Price]).validate_python(read_json(path))
    except ValidationError as error:
        problem = error.errors()[0]
        where = " > ".join(map(str, problem["loc"])) or "the top level"
        raise InputError(f"{path}: {where}: {problem['msg']}. Write USD per million tokens: {EXAMPLE}") from None
    bare = [model for model in prices if "/" not in model]
    if bare:
        raise InputError(f"{path}: {bare[0]!r} needs its provider, as in {EXAMPLE}")
    return {model: price.model_copy(update={"source": GIVEN}) for model, price in prices.items()}


def reports_cost(model: str) -> bool:
    """Tell whether a model's provider says in each reply what it charged, in USD."""
    return model.partition("/")[0] in COST_REPORTERS


def has_cost(model: str, prices: Mapping[str, Price]) -> bool:
    return model in prices or reports_cost(model)


def find_prices(models: Iterable[str], given: Mapping[str, Price]) -> dict[str, Price]:
    """The user's prices, then litellm's table. An unpriced model is left out."""
    found = {model: given.get(model) or listed_price(model) for model in models}
    return {model: price for model, price in found.items() if price}


def listed_price(model: str) -> Price | None:
    if model == OFFLINE_MODEL:
        return Price(input=0, output=0, source="free stand-in")
    row = catalogue.entry(model)
    rates = _rates(row)
    if not rates.keys() >= {"input", "output"}:
        return None
    regions = {key.removeprefix(REGIONAL): factor for key, factor in row.items() if key.startswith(REGIONAL)}
    extras = {
        "periods": list(_periods(row)),
        "multipliers": regions | (row.get("provider_specific_entry") or {}),
        "source": _source(row),
    }
    return _with_announced_change(model, Price.model_validate(rates | extras))


def with_announced_changes(prices: dict[str, Price]) -> dict[str, Price]:
    """Add to a run's recorded prices the changes that the table did not know when they were recorded."""
    return {model: _with_announced_change(model, price) for model, price in prices.items()}


def _with_announced_change(model: str, price: Price) -> Price:
    introductory = GEMINI_FLASH.fullmatch(model) and price.input == FLASH_INTRODUCTORY_INPUT
    if not introductory or price.periods or price.source == GIVEN:
        return price
    tiers = [tier.model_copy(update=_doubled(tier)) for tier in price.tiers]
    period = Period.model_validate(_doubled(price) | {"tiers": tiers, "since": FLASH_DOUBLES_AT})
    return price.model_copy(update={"periods": (period,)})


def _doubled(rates: Rates) -> Json:
    return {name: 2 * rate for name, rate in rates.named().items()}


def _source(row: Json) -> str:
    from importlib.metadata import version

    if row.get("added"):
        return "its maker's price list"
    table = f"litellm {version('litellm')}"
    return f"{table}, as {row['same_as']}" if "same_as" in row else table


def _periods(row: Json) -> Iterator[Json]:
    """Its off-peak rates, then each announced change with the off-peak rates that go with it."""
    changes: list[Json] = sorted(row.get("scheduled_pricing") or (), key=itemgetter("effective_at"))
    for change in [{}, *changes]:
        row = row | change
        since = {"since": change.get("effective_at")}
        if change:
            yield _rates(row) | since
        off_peak = row.get("off_peak_pricing")
        if off_peak:
            yield _rates(row | off_peak) | since | {"weekly": weekly_spans(off_peak)}


def _rates(row: Json) -> Json:
    tables = _tables(row)
    base = tables.pop((0, None), {})
    tiers = [
        base | tables.get((above, None), {}) | rates | {"above": above, "service": service}
        for (above, service), rates in tables.items()
    ]
    return base | {"tiers": tiers}


def _tables(row: Json) -> dict[tuple[int, str | None], Json]:
    """Rates by prompt length and service tier."""
    tables: dict[tuple[int, str | None], Json] = {}
    for band in [row, *row.get("tiered_pricing", ())]:
        for key, per_token in band.items():
            match = TABLE_KEY.fullmatch(key)
            if match and per_token is not None:
                above = int(match[2]) * 1000 if match[2] else int(band.get("range", [0])[0])
                per_million = float(Decimal(str(per_token)) * 10**6)
                tables.setdefault((above, match[3]), {})[BUCKETS[match[1]]] = per_million
    return tables


def is_within(moment: datetime, spans: Iterable[Span]) -> bool:
    minute = (moment - A_MONDAY) // timedelta(minutes=1) % (7 * DAY)
    return any(start <= minute < end for start, end in spans)


def weekly_spans(off_peak: Json) -> list[Span]:
    """Read the table's `off_peak_pricing`, whose hours are in UTC and whose weekdays may be another zone's."""
    zone = ZoneInfo(off_peak.get("weekday_timezone") or "UTC")
    ahead = (A_MONDAY.astimezone(zone).utcoffset() or timedelta()) // timedelta(minutes=1)
    minutes: set[int] = set()
    for window in (off_peak, *off_peak.get("windows", ())):
        days = _weekdays(window)
        clock = _minutes_of_day(window)
        at_those_hours = (minute for minute in range(7 * DAY) if minute % DAY in clock)
        minutes |= {minute for minute in at_those_hours if (minute + ahead) // DAY % 7 in days}
    runs = (list(run) for within, run in groupby(range(7 * DAY), minutes.__contains__) if within)
    return [(run[0], run[-1] + 1) for run in runs]


def _weekdays(window: Json) -> set[int]:
    """From 0 for Monday."""
    days = window.get("weekdays") or DAY_NAMES
    return {day - 1 if isinstance(day, int) else DAY_NAMES.index(day[:3].lower()) for day in days}


def _minutes_of_day(window: Json) -> set[int]:
    """A range may pass midnight, and one that ends where it starts is the whole day."""
    ranges = window.get("hours_utc") or ()
    minutes: set[int] = set()
    for hours in [ranges] if isinstance(ranges, str) else ranges:
        start, end = (int(clock[:2]) * 60 + int(clock[3:]) for clock in hours.split("-"))
        minutes |= {(start + step) % DAY for step in range((end - start) % DAY or DAY)}
    return minutes
