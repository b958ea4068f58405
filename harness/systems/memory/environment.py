"""A pinned virtual environment for a memory system, made on first use."""

import os
import platform
import subprocess
import sys
from pathlib import Path

from harness.cache import built_once, digest, tools_root
from harness.console import say
from harness.errors import InputError

# What pip needs to find its settings and its index. No key is among them.
_FOR_PIP = ("PIP_", "SSL_CERT_", "XDG_")
_SETTINGS = ("PATH", "HOME", "TMPDIR", "LANG", "LD_LIBRARY_PATH", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")


def python_for(pins: Path) -> Path:
    """The interpreter of an environment that holds exactly these packages."""
    key = digest(pins.read_text(), sys.version, sys.base_prefix, platform.machine())[:12]
    folder = built_once(tools_root() / "memory" / f"{pins.stem}-{key}", lambda empty: _install(pins, empty))
    return folder / "bin" / "python"


def _install(pins: Path, folder: Path) -> None:
    say(f"Installing {pins.stem} into an environment of its own. This happens once.")
    variables = {
        name: value
        for name, value in os.environ.items()
        if name in _SETTINGS or name.upper() in _PROXIES or name.startswith(_FOR_PIP)
    }
    pip = [str(folder / "bin" / "python"), "-m", "pip", "install", "--no-deps", "--no-input", "--no-compile"]
    for command in ([sys.executable, "-m", "venv", str(folder)], [*pip, "--quiet", "-r", str(pins)]):
        done = subprocess.run(command, env=variables, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode:
            cause = "\n".join((done.stdout + done.stderr).strip().splitlines()[-6:])
            raise InputError(
                f"Cannot install {pins.stem}:\n{cause}\n"
                "Check the network and pip's settings, and that Python has its venv module; then run again."
            )
