"""What can go wrong while indexing."""


class IndexingError(Exception):
    """Nothing can be indexed as asked. The message names the cause and the fix."""


class MissingLibraryError(IndexingError):
    """A library of the `index` extra is absent."""


class CaptionError(Exception):
    """Raised by a vision call that failed for this item alone."""


class StopCaptionsError(CaptionError):
    """Raised by a vision call when later ones would fail too, as at a spending cap."""


class UnusableError(Exception):
    """One file or message is skipped. The message is the reason."""
