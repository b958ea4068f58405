"""What a test needs from the machine."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def require(condition, reason):
    """Skip without it, except in CI, which installs everything."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared_data(relative):
    """Third-party test data, which is never committed."""
    path = Path(os.environ.get("ATM_TEST_DATA") or ROOT.parent / "shared" / "data") / relative
    if not path.exists():
        pytest.skip(f"third-party data is absent (see ATM_TEST_DATA): {relative}")
    return path
