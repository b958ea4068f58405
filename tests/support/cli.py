"""The command line, run as a user would run it."""

import json
import os
import subprocess
import sys

from tests.support.provider import KEYS


def command_line(*arguments, **flags):
    """Keywords become flags: max_cost=1 is --max-cost 1, and True is a bare flag."""
    words = [sys.executable, "-m", "harness", *map(str, arguments)]
    for name, value in flags.items():
        if value is not None:
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return words


def run_cli(*arguments, env=None, expect=0, cwd=None, **flags):
    """Has the test provider's keys unless `env` is given. `expect=None` accepts any exit status."""
    environment = os.environ | (KEYS if env is None else env)
    done = subprocess.run(
        command_line(*arguments, **flags),
        env=environment,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert expect in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def report(run):
    return json.loads(run_cli("report", run, "--json", expect=None).stdout)
