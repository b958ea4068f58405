import secrets

import pytest

from sandboxes import NAMES
from tests.support.sandboxing import ISOLATED, ready_sandbox


@pytest.fixture(params=NAMES)
def sandbox(request):
    return ready_sandbox(request.param)


@pytest.fixture(params=ISOLATED)
def isolated(request):
    return ready_sandbox(request.param)


@pytest.fixture
def view(tmp_path):
    folder = tmp_path / "a view, v1:é"
    folder.mkdir()
    (folder / "notes.txt").write_text("The ferry left at nine.\n")
    return folder


@pytest.fixture
def marker():
    """A length of sleep by which a test finds its own processes."""
    return f"600.{secrets.randbelow(10**9):09}"
