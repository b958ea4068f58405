"""The command line of `sgm`."""

from __future__ import annotations

import argparse
import re

DESCRIPTION = "Search an archive of memories. Output is short, and says when it was cut."
MOMENT = re.compile(r"(\d{4})(?:[-/]?(\d\d?)(?:[-/]?(\d\d?)(?:[T _](\d\d?)(?::?(\d\d)(?::?(\d\d))?)?)?)?)?")
OPTION = re.compile(r"--[a-z]+(?:-[a-z]+)*(?:=.*)?|-[hn]|-n\d+")
MAX_NUMBER = 10**9
GROUPINGS = ("year", "month", "day", "place", "entity", "tag", "modality")


def parse(argv: list[str]) -> argparse.Namespace:
    parser = _parser()
    argv = [word.encode(errors="replace").decode() for word in argv]  # Bytes that are not UTF-8 become "?".
    end = argv.index("--") if "--" in argv else len(argv)
    # A leading space makes argparse take "-5°C" for a word.
    options = [f" {word}" if word[:1] == "-" and not OPTION.fullmatch(word) else word for word in argv[:end]]
    argv = options + [f" {word}" for word in argv[end + 1 :]]
    arguments, rest = parser.parse_known_args(argv or ["--help"])
    if rest and (not hasattr(arguments, "words") or any(word.startswith("-") for word in rest)):
        parser.error(f"{' '.join(rest)} is unknown to {arguments.command}. Words like options go after --.")
    if rest:
        arguments.words += rest  # Words that came after an option.
    return arguments


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="sgm", description=DESCRIPTION)
    memory_help = "an sgm-fs view or, on the host, an archive"
    parser.add_argument("--memory", "--data", metavar="DIR", help=memory_help)
    commands = parser.add_subparsers(dest="command", required=True, prog="sgm")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.add_argument("--memory", "--data", metavar="DIR", default=argparse.SUPPRESS, help=memory_help)
        return added

    search = command("search", "the best matches for some words, with snippets")
    _add_words(search, limit=10)
    search.add_argument("--ids", action="store_true", help="print only ids")

    show = command("show", "whole records")
    show.add_argument("words", nargs="+", metavar="ID")
    show.add_argument("--limit", "-n", type=_number, default=4000, help="characters a record; 0 for all")
    show.add_argument("--offset", type=_number, default=0, help="characters to skip")

    around = command("around", "what happened near an item, in any modality")
    around.add_argument("id", metavar="ID")
    around.add_argument("--hours", type=_hours, default=24, help="how far to look each way (default 24)")
    _add_filters(around, limit=15)

    _add_words(command("timeline", "items in order, or a summary when there are many"), limit=40)

    count = command("count", "how many items there are")
    count.add_argument("--by", choices=GROUPINGS, default="modality")
    _add_words(count, limit=40)
    return parser


def _add_words(parser: argparse.ArgumentParser, limit: int) -> None:
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--all", action="store_true", help="require every word, not just one")
    _add_filters(parser, limit)
    parser.add_argument("--offset", type=_number, default=0, help="lines to skip")


def _add_filters(parser: argparse.ArgumentParser, limit: int) -> None:
    parser.add_argument("--date", "--on", type=_moment, help="within 2019, 2019-04 or 2019-04-30")
    parser.add_argument("--from", "--since", dest="start", type=_moment, metavar="DATE", help="inclusive")
    parser.add_argument("--to", "--until", dest="end", type=_moment, metavar="DATE", help="inclusive")
    for kind in ("place", "entity", "tag"):
        parser.add_argument(f"--{kind}", action="append", default=[], help="whole words; repeat to require more")
    parser.add_argument("--modality", action="append", default=[], help="such as image, video or email")
    parser.add_argument("--limit", "-n", type=_number, default=limit, help=f"lines (default {limit}); 0 for all")


def _moment(text: str) -> str:
    """The prefix that all ISO times within it share."""
    from datetime import datetime

    try:
        match = MOMENT.fullmatch(text.strip())
        parts = [int(part) for part in match.groups() if part] if match else [0]
        year, month, day, hour, minute, second = parts + [0, 1, 1, 0, 0, 0][len(parts) :]
        return datetime(year, month, day, hour, minute, second).isoformat()[: 1 + 3 * len(parts)]
    except ValueError:
        message = f"'{text}' is not a date; write 2019, 2019-04, 2019-04-30 or 2019-04-30T18:00"
        raise argparse.ArgumentTypeError(message) from None


def _number(text: str) -> int:
    if not re.fullmatch("[0-9]{1,30}", text):
        raise argparse.ArgumentTypeError(f"'{text.strip()}' is not a whole number, 0 or more")
    return min(int(text), MAX_NUMBER)


def _hours(text: str) -> float:
    if not re.fullmatch(r"\d{1,6}(?:\.\d*)?|\.\d+", text):
        raise argparse.ArgumentTypeError(f"'{text.strip()}' is not a number of hours, such as 0.5 or 48")
    return float(text)
