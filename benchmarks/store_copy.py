"""What it costs to give a trial its own copy of a large store, beside a sandbox with no store. Needs Docker."""

import os
import statistics
import tempfile
import time
from pathlib import Path

import anyio

from sandboxes import Command, Sandbox, Spec, create_sandbox

MEBIBYTE = 1 << 20
SIZES = (128, 512, 896)  # MiB, in files of 1 MiB.
REPEATS = 5
TRIAL = Command("echo more >> ~/0; df -B1 --output=used ~ | tail -1")


async def measure(sandbox: Sandbox, spec: Spec) -> str:
    """Give the median time of a sandbox whose command changes one file, and the memory that its home folder takes."""
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        async with sandbox.open(spec) as session:
            result = await session.run(TRIAL)
        times.append(time.perf_counter() - started)
    return f"{statistics.median(times):.2f} s and {int(result.stdout) / MEBIBYTE:.0f} MiB"


async def main(folder: Path) -> None:
    sandbox = create_sandbox("docker")
    sandbox.prepare(print)
    view = folder / "view"
    view.mkdir()
    print(f"No store: {await measure(sandbox, Spec(view))}")
    for size in SIZES:
        home = folder / f"home-{size}"
        home.mkdir()
        for number in range(size):
            (home / str(number)).write_bytes(os.urandom(MEBIBYTE))
        copied = await measure(sandbox, Spec(view, home=home))
        async with sandbox.sharing(home):
            shared = await measure(sandbox, Spec(view, home=home))
        print(f"{size} MiB: copied {copied}; shared {shared}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        anyio.run(main, Path(scratch))
