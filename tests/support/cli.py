"""The command line, run as a user would run it."""

import json
import os
import subprocess
import sys
from unittest.mock import patch

from click.testing import CliRunner

from harness.cli import Commands
from tests.support.provider import KEYS


def command_line(*arguments, **flags):
    """Keywords become flags: max_cost=1 is --max-cost 1, and True is a bare flag."""
    words = [sys.executable, "-m", "harness", *map(str, arguments)]
    for name, value in flags.items():
        if value is not None:
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return words


def run_cli(*arguments, keys=KEYS, env=None, expect=0, **flags):
    """Runs in this process with the variables `keys`, or with `env` in a process of its own, which is slower.

    `expect=None` accepts any exit status.
    """
    words = command_line(*arguments, **flags)
    if env is None:
        with patch.dict(os.environ, keys):
            result = CliRunner().invoke(Commands(), words[3:], catch_exceptions=False)
        done = subprocess.CompletedProcess(words, result.exit_code, result.stdout, result.stderr)
    else:
        done = subprocess.run(words, env=os.environ | env, capture_output=True, text=True, timeout=900)
    assert "Traceback" not in done.stderr, done.stderr
    assert expect in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def report(run):
    return json.loads(run_cli("report", run, "--json", expect=None).stdout)
