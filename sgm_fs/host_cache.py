"""The indexed view of an archive, built when `sgm` is first pointed at it."""

import hashlib
import os
import shutil
import sys
from pathlib import Path

from sgm_fs.archive import Archive
from sgm_fs.convert import clean_record
from sgm_fs.indexed import write_indexed_view
from sgm_fs.views import VIEW_FORMAT


def cached_view(archive: Archive) -> Path:
    """Keyed by the files' sizes and times: hashing their content would take longer than a query."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "atm-harness")
    home = Path(os.environ.get("ATM_HARNESS_CACHE") or cache, "sgm", _key(archive.root))
    view = home / _key(VIEW_FORMAT, archive.stamps)
    if view.is_dir():
        return view
    from tempfile import TemporaryDirectory

    print(f"sgm: indexing {archive.root}, once", file=sys.stderr)
    home.mkdir(0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=home, prefix=".partial-") as scratch:
        try:
            write_indexed_view(map(clean_record, archive.rows()), Path(scratch, "view"))
            Path(scratch, "view").rename(view)
        except OSError:
            if not view.is_dir():  # Otherwise another sgm finished first.
                raise
    for outdated in home.glob("[!.]*"):
        if outdated != view:
            shutil.rmtree(outdated, ignore_errors=True)
    return view


def _key(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
