"""Every test runs in an environment built here, so none can reach a developer's keys or settings."""

import gc
import os
import shutil
import tempfile

import pytest
from hypothesis import settings

from tests.support.needs import ROOT

KEPT = ("PATH", "LANG", "CI", "TMPDIR", "DOCKER_HOST", "ATM_HARNESS_IMAGE", "ATM_HARNESS_TOOLS", "PYENV_ROOT")
KEPT_PREFIXES = ("PYTEST_", "PYTHON", "PIP_", "SSL_CERT_", "HF_HUB_", "ATM_TEST_")
CERTIFICATES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--opt-in", action="store_true", help="also run the slow and heavy tests")
    parser.addoption("--quick", action="store_true", help="skip the tests that are marked slow, or drive a real agent")


def pytest_configure(config):
    for name in list(os.environ):
        if name not in KEPT + CERTIFICATES and not name.startswith(KEPT_PREFIXES):
            del os.environ[name]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or every command would compile the source again.
    home = tempfile.mkdtemp(prefix="atm-test-home-")
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    tools = os.environ.setdefault("ATM_HARNESS_TOOLS", str(ROOT / ".tools"))
    os.environ.update(
        HOME=home,
        ATM_HARNESS_CACHE=f"{home}/cache",
        HF_HOME=f"{tools}/huggingface",
        HF_HUB_DISABLE_TELEMETRY="1",
        ORT_DISABLE_TELEMETRY="1",
        OPENBLAS_NUM_THREADS="1",  # Its idle threads spin, which doubles the cost of importing NumPy.
    )
    if config.getoption("--quick"):
        os.environ["ATM_TEST_QUICK"] = "1"
    gc.set_threshold(200_000)  # As the command line does.


def pytest_collection_finish():
    gc.freeze()  # The tests and their imports last to the end, so no search for cycles need visit them.


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("opt_in") and not config.getoption("--opt-in"):
            item.add_marker(pytest.mark.skip(reason="opt-in: pass --opt-in"))
        elif item.get_closest_marker("slow") and config.getoption("--quick"):
            item.add_marker(pytest.mark.skip(reason="slow: make test-all runs it"))


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def demo_archive(tmp_path_factory):
    """Shared by all tests: do not change it."""
    from harness.demo import write_demo

    folder = tmp_path_factory.mktemp("demo") / "archive"
    write_demo(folder)
    return folder
