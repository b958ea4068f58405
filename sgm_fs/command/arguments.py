"""The commands of `sgm` and their options, from which both the command line and the MCP tools are made."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from datetime import datetime

from .words import well_formed

DESCRIPTION = "Search an archive of memories. Output is short, and says when it was cut."
MOMENT = r"(\d{4})(?:[-/]?(\d\d?)(?:[-/]?(\d\d?)(?:[T _](\d\d?)(?::?(\d\d)(?::?(\d\d))?)?)?)?)?"
OPTION = r"--[a-z]+(?:-[a-z]+)*(?:=.*)?|-[hn]|-n\d+"
MAX_NUMBER = 10**9
GROUPINGS = ("year", "month", "day", "place", "entity", "tag", "modality")


class Option:
    """Its default gives its kind: False is a switch, and a list may be repeated."""

    def __init__(
        self, flags: str, summary: str, default: object = None, read: Callable[[str], object] = str, dest: str = ""
    ) -> None:
        self.flags = flags.split()
        self.name = self.flags[0].lstrip("-")
        self.summary = summary
        self.default = default
        self.read = read
        self.dest = dest or self.name
        self.is_positional = self.name == self.flags[0]


def moment(text: str) -> str:
    """The prefix that all ISO times within it share."""
    try:
        match = re.fullmatch(MOMENT, text.strip())
        parts = [int(part) for part in match.groups() if part] if match else [0]
        year, month, day, hour, minute, second = parts + [0, 1, 1, 0, 0, 0][len(parts) :]
        return datetime(year, month, day, hour, minute, second).isoformat()[: 1 + 3 * len(parts)]
    except ValueError:
        message = f"'{text}' is not a date; write 2019, 2019-04, 2019-04-30 or 2019-04-30T18:00"
        raise argparse.ArgumentTypeError(message) from None


def number(text: str) -> int:
    if not re.fullmatch("[0-9]{1,30}", text):
        raise argparse.ArgumentTypeError(f"'{text.strip()}' is not a whole number, 0 or more")
    return min(int(text), MAX_NUMBER)


def hours(text: str) -> float:
    if not re.fullmatch(r"\d{1,6}(?:\.\d*)?|\.\d+", text):
        raise argparse.ArgumentTypeError(f"'{text.strip()}' is not a number of hours, such as 0.5 or 48")
    return float(text)


def grouping(text: str) -> str:
    if text not in GROUPINGS:
        raise argparse.ArgumentTypeError(f"'{text}' is not one of {', '.join(GROUPINGS)}")
    return text


def _limit(default: int, unit: str = "lines") -> Option:
    return Option("--limit -n", f"{unit} (default {default}); 0 for all", default, number)


ID = Option("id", "an item's id")
UNFOLD = Option("--unfold", "give each near-duplicate its own line", False)
ALSO = Option("--also", "another phrasing to search for; the results are fused by rank", [])
FILTERS = [
    Option("--date --on", "within 2019, 2019-04 or 2019-04-30", None, moment),
    Option("--from --since", "a date, inclusive", None, moment, "start"),
    Option("--to --until", "a date, inclusive", None, moment, "end"),
    Option("--trip", "a number from `trips`", None, number),
    *(Option(f"--{kind}", "whole words; each one given is required", []) for kind in ("place", "entity", "tag")),
    Option("--modality", "such as image, video or email", []),
    Option("--not", "leave out items with this word or phrase", [], dest="without"),
]
WORDS = [
    Option("words", 'words or a question; "a phrase" goes in double quotes', []),
    Option("--all", "require every word, not just one", False),
    *FILTERS,
    Option("--offset", "lines to skip", 0, number),
]
COMMANDS = {
    "search": (
        "the best matches for some words, and what is linked to them, with snippets",
        [*WORDS, ALSO, _limit(10), UNFOLD, Option("--ids", "print only ids", False)],
    ),
    "show": (
        "records, short fields first, or some of their fields",
        [
            Option("ids", "items' ids", [], dest="words"),
            Option("--fields", "only these, such as time,ocr_text", []),
            Option("--full", "keep all of a long caption, and an email's shared footer", False),
            _limit(4000, "characters a record"),
            Option("--offset", "characters to skip", 0, number),
        ],
    ),
    "links": (
        "what belongs with an item: its thread, the days it mentions, emails about its day, and its trip",
        [ID, *FILTERS, _limit(10, "lines of each kind"), UNFOLD],
    ),
    "around": (
        "what happened near an item, in any modality",
        [ID, Option("--hours", "how far to look each way (default 24)", 24, hours), *FILTERS, _limit(15), UNFOLD],
    ),
    "events": (
        "bookings as they stand after any change, cancellation or bill: final dates, status, amount paid and ids",
        [*WORDS, Option("--limit -n", "lines (default 40, or 10 with words); 0 for all", None, number)],
    ),
    "trips": (
        "trips away from home, numbered, with their events; with words or filters, those with such an item",
        [*WORDS, _limit(40)],
    ),
    "timeline": ("items in order, or a summary when there are many", [*WORDS, _limit(40), UNFOLD]),
    "count": (
        "how many items there are",
        [*WORDS, Option("--by", ", ".join(GROUPINGS), "modality", grouping), _limit(40)],
    ),
}


def parse(argv: list[str]) -> argparse.Namespace:
    argv = list(map(well_formed, argv))  # Bytes that are not UTF-8 become "?".
    parser = _parser(argv)
    end = argv.index("--") if "--" in argv else len(argv)
    # A leading space makes argparse take "-5°C" for a word.
    options = [f" {word}" if _only_looks_like_an_option(word) else word for word in argv[:end]]
    argv = options + [f" {word}" for word in argv[end + 1 :]]
    arguments, rest = parser.parse_known_args(argv or ["--help"])
    if rest and (not hasattr(arguments, "words") or any(word.startswith("-") for word in rest)):
        parser.error(f"{' '.join(rest)} is unknown to {arguments.command}. Words like options go after --.")
    if rest:
        arguments.words += rest  # Words that came after an option.
    return arguments


def _parser(typed: list[str]) -> argparse.ArgumentParser:
    """Leave out the commands that cannot be meant, and the options of those not typed: that saves milliseconds."""
    parser = argparse.ArgumentParser(prog="sgm", description=DESCRIPTION, formatter_class=_formatter)
    _add_common(parser, None, False)
    commands = parser.add_subparsers(dest="command", required=True, prog="sgm", metavar="COMMAND")
    server: tuple[str, list[Option]] = ("serve these commands to an agent, as a read-only MCP server on stdio", [])
    known = {**COMMANDS, "mcp": server}
    for name in known.keys() & typed[:1] or known:
        summary, options = known[name]
        command = commands.add_parser(name, help=summary, description=summary, formatter_class=_formatter)
        if name in typed:
            _add_common(command, argparse.SUPPRESS, argparse.SUPPRESS)
            for option in options:
                _add_option(command, option)
    return parser


def _formatter(prog: str) -> argparse.HelpFormatter:
    return argparse.HelpFormatter(prog, width=100)  # To find the terminal's width, argparse would import shutil.


def _add_common(parser: argparse.ArgumentParser, memory: object, switch: object) -> None:
    parser.add_argument("--memory", metavar="DIR", default=memory, help="an sgm-fs view or, on the host, an archive")
    parser.add_argument("--json", action="store_true", default=switch, help="print one JSON object")
    parser.add_argument("--hybrid", action="store_true", default=switch, help="on the host, search by meaning too")


def _add_option(parser: argparse.ArgumentParser, option: Option) -> None:
    name = option.name.upper()
    summary = option.summary
    if option.is_positional and option.default is None:
        parser.add_argument(option.dest, metavar=name, help=summary)
    elif option.is_positional:
        parser.add_argument(option.dest, nargs="*" if option.name == "words" else "+", metavar=name[:-1], help=summary)
    elif option.default is False:
        parser.add_argument(*option.flags, action="store_true", help=summary)
    else:
        action = "append" if option.default == [] else "store"
        parser.add_argument(
            *option.flags,
            action=action,
            dest=option.dest,
            type=option.read,
            default=option.default,
            metavar=name,
            help=summary,
        )


def _only_looks_like_an_option(word: str) -> bool:
    return word.startswith("-") and not re.fullmatch(OPTION, word)
