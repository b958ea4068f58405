"""Schema-Guided Memory: read an archive, clean its records, and write the views that agents search."""

from sgm_fs.archive import Archive, Row
from sgm_fs.convert import clean_record, description, stored_texts
from sgm_fs.errors import ArchiveError, MissingMediaError
from sgm_fs.indexed import INDEXED_GUIDE, write_indexed_view
from sgm_fs.record import Record
from sgm_fs.views import VIEW_FORMAT, write_descriptive_view, write_raw_view, write_sgm_view

__all__ = [
    "INDEXED_GUIDE",
    "VIEW_FORMAT",
    "Archive",
    "ArchiveError",
    "MissingMediaError",
    "Record",
    "Row",
    "clean_record",
    "description",
    "stored_texts",
    "write_descriptive_view",
    "write_indexed_view",
    "write_raw_view",
    "write_sgm_view",
]
