"""`sgm` on the host, where it takes an archive as well as a view."""

import os
import sys
from pathlib import Path

from sgm_fs.command import cli
from sgm_fs.command.store import UsageError, is_view
from sgm_fs.errors import ArchiveError


def main() -> int:
    try:
        return cli.main(sys.argv[1:], _locate)
    except KeyboardInterrupt:
        return 130


def _locate(named: str | None) -> str:
    named = named or os.environ.get("SGM_MEMORY")
    here = Path.cwd()
    folders = [Path(named)] if named else [here, here / "memory", *here.parents]
    if view := next(filter(is_view, map(str, folders)), None):
        return view

    from sgm_fs.archive import Archive
    from sgm_fs.host_cache import cached_view

    for archive in map(Archive, folders):
        if archive.files:
            try:
                return str(cached_view(archive))
            except ArchiveError as error:
                raise UsageError(str(error)) from error
    raise UsageError(f"{named or here} is neither an sgm-fs view nor an archive. Name one with --memory DIR.")
