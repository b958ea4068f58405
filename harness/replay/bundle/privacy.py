"""Taking keys, private addresses and this machine's paths out of a bundle's files."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from harness.gateway.redaction import FETCHED, SECRET_NAME

HIDDEN = b"[removed]"
SHORTEST_KEY = 12
IN_EVERY_SANDBOX = ("/", "/tmp", "/workspace", "/home", "/home/agent", "/opt", "/usr", "/run")
SHAPES = re.compile(
    "|".join(
        [
            FETCHED.pattern,
            r"\b(?:sk-|hf_|gh[pousr]_|xox[bp]-|AIza|org-)(?=[\w-]*\d)[\w-]{20,}",
            r"\bhttps?://(?:[^\s/@\"']+@[\w.-]+|(?:10|192\.168|172\.(?:1[6-9]|2\d|3[01]))(?:\.\d+){2,3})",
            r"\bhttps?://[\w.-]+\.(?:local|internal|lan|corp)\b",
            r"(?<![\w.])/(?:Users|home)/(?!agent\b)[\w.-]+",
        ]
    ).encode()
)
ASSIGNED = re.compile(rb"(?i)((?:key|token|secret|password)\\?[\"']? ?[=:] ?\\?[\"']?|Bearer )(?=[\w-]*\d)[\w-]{12,}")
ADDRESS = re.compile(r"https?://[\w.:@-]+|\b\d+(?:\.\d+){3}(?::\d+)?")


class Cleaner:
    def __init__(self, paths: Iterable[str], values: Iterable[str]) -> None:
        """`paths` are folders of this machine, and `values` are any other text that is private."""
        absolute = [path for path in (*paths, str(Path.home())) if path.startswith("/")]
        folders = {path.rstrip("/") or "/" for path in absolute}
        keys = {value for name, value in os.environ.items() if SECRET_NAME.search(name) and len(value) >= SHORTEST_KEY}
        patterns = [re.escape(value) for value in _longest_first({*keys, *values})]
        patterns += [rf"(?<![\w.]){re.escape(path)}(?![\w-])" for path in _longest_first(folders - {*IN_EVERY_SANDBOX})]
        self._known = re.compile("|".join(patterns).encode(errors="replace") or b"(?!)")

    def of_record(self, content: bytes) -> bytes:
        """Clean what a model wrote. It may quote the archive, so only what is known to be private goes."""
        return self._known.sub(HIDDEN, content)

    def of_settings(self, content: bytes) -> bytes:
        """Clean what the user wrote, in which whatever looks private goes too."""
        return ASSIGNED.sub(rb"\1" + HIDDEN, SHAPES.sub(HIDDEN, self.of_record(content)))

    def of_error(self, text: str) -> str:
        """Clean a provider's error, which may name its server and the account."""
        return self.of_settings(ADDRESS.sub(HIDDEN.decode(), text).encode()).decode()


def _longest_first(texts: set[str]) -> list[str]:
    return sorted(filter(None, texts), key=len, reverse=True)
