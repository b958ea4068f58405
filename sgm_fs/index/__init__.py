"""Turn a person's photos, videos, mail and documents into an archive in ATM-Bench's layout."""

from sgm_fs.index.captions import Vision
from sgm_fs.index.errors import CaptionError, IndexingError, MissingLibraryError, StopCaptionsError
from sgm_fs.index.indexer import IndexResult, build_index, prepare_index

__all__ = [
    "CaptionError",
    "IndexResult",
    "IndexingError",
    "MissingLibraryError",
    "StopCaptionsError",
    "Vision",
    "build_index",
    "prepare_index",
]
