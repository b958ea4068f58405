"""Isolation by Linux namespaces, without a daemon."""

import os
import shutil
import subprocess
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from anyio import to_thread

from sandboxes.base import SandboxError, SandboxUnavailableError, Session, Spec
from sandboxes.child import architecture_of, open_child
from sandboxes.host import size_of, usable_memory
from sandboxes.launcher import AGENT_UID, Layout

_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--as-pid-1"),
    *("--uid", str(AGENT_UID), "--gid", str(AGENT_UID), "--hostname", "sandbox"),
    # Under a harness that runs as root, the kernel's settings in /proc would otherwise be writable.
    *("--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"),
)
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts")
_HIDDEN = ("/usr/src", "/usr/local/src", "/usr/local/etc")  # People keep projects and settings there.
_FILES = {
    "/etc/passwd": f"agent:x:{AGENT_UID}:{AGENT_UID}::{Layout.home}:/bin/bash\n",
    "/etc/group": f"agent:x:{AGENT_UID}:\n",
    "/etc/hosts": "127.0.0.1 localhost sandbox\n",
}
_SYSTEM_PYTHON = Path("/usr/bin/python3")
_OWN_PYTHON = "/opt/python"
_SHARED_MEMORY_BYTES = 64 << 20
_LARGE_HOME_BYTES = 32 << 20


class BubblewrapSandbox:
    name = "bubblewrap"
    isolated = True
    _works = False

    def check(self) -> None:
        if self._works:
            return
        probe = [*self._command, "--size", "4096", "--tmpfs", "/tmp", self._python, "-Sc", "import ctypes"]
        done = subprocess.run(probe, env=self._env, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        if done.returncode:
            raise SandboxUnavailableError(
                f"bubblewrap cannot make a sandbox here ({done.stderr.strip()}). It "
                "needs version 0.8 or later and unprivileged user namespaces; or use the docker sandbox."
            )
        self._works = True

    def prepare(self, say: Callable[[str], None]) -> str:
        self.check()
        return "bubblewrap"

    def architecture(self) -> Literal["x64", "arm64"]:
        return architecture_of()

    def memory_bytes(self) -> int:
        return usable_memory()

    def sharing(self, home: Path) -> AbstractAsyncContextManager[None]:
        return nullcontext()  # Its overlays need nothing to be made first.

    @asynccontextmanager
    async def open(self, spec: Spec) -> AsyncIterator[Session]:
        layout = Layout()
        command = [*self._command, "--die-with-parent"]
        for folder in (*layout.scratch, layout.stage):
            command += ["--size", str(spec.limits.scratch_bytes), "--tmpfs", folder]
        is_overlaid = await to_thread.run_sync(self._should_overlay, spec.home) if spec.home else False
        if spec.home and is_overlaid:
            command += _overlay(spec.home, layout.home)
            spec = replace(spec, home=None)
        command += ["--size", str(_SHARED_MEMORY_BYTES), "--tmpfs", "/dev/shm"]
        for path, source in layout.mounts(spec).items():
            command += ["--ro-bind", str(source), path]
        with ExitStack() as stack:
            pipes = {path: _pipe_holding(text, stack) for path, text in _FILES.items()}
            for path, pipe in pipes.items():
                command += ["--file", str(pipe), path]
            command += ["--remount-ro", "/dev", "--remount-ro", "/", self._python]
            async with open_child(command, self._env, spec, layout, descriptors=[*pipes.values()]) as session:
                stack.close()
                yield session

    def _should_overlay(self, home: Path) -> bool:
        """Tell whether to copy a home's files only as they are written, which takes bubblewrap 0.11 and Linux 5.11."""
        if size_of(home) < _LARGE_HOME_BYTES:
            return False
        probe = [*self._command, *_overlay(home, Layout.home), "true"]
        return subprocess.run(probe, env=self._env, capture_output=True, stdin=subprocess.DEVNULL).returncode == 0

    @cached_property
    def _python(self) -> str:
        """The system's, or else this installation's, mounted away from the home folder that it may be in."""
        is_mounted = _SYSTEM_PYTHON.exists() and _SYSTEM_PYTHON.resolve().is_relative_to("/usr")
        return str(_SYSTEM_PYTHON) if is_mounted else f"{_OWN_PYTHON}/bin/python3"

    @cached_property
    def _env(self) -> dict[str, str]:
        path = "/usr/local/bin:/usr/bin:/bin"
        if self._python.startswith(_OWN_PYTHON):
            return {"PATH": f"{_OWN_PYTHON}/bin:{path}", "LD_LIBRARY_PATH": f"{_OWN_PYTHON}/lib"}
        return {"PATH": path}

    @cached_property
    def _command(self) -> list[str]:
        program = shutil.which("bwrap")
        if program is None:
            raise SandboxUnavailableError(
                "bubblewrap is not installed. On Linux, install it (apt-get install bubblewrap); "
                "or use the docker sandbox."
            )
        command = [program, *_ISOLATION]
        for path in map(Path, _SYSTEM):
            if path.is_symlink() and path.resolve().is_relative_to("/usr"):
                command += ["--symlink", str(path.resolve()), str(path)]
            elif path.exists():
                command += ["--ro-bind", str(path), str(path)]
        for path in map(Path, _HIDDEN):
            if path.is_dir() and not path.is_symlink():
                command += ["--tmpfs", str(path), "--remount-ro", str(path)]
        if self._python.startswith(_OWN_PYTHON):
            for folder in ("bin", "lib"):
                command += ["--ro-bind", f"{sys.base_prefix}/{folder}", f"{_OWN_PYTHON}/{folder}"]
        return command


def _overlay(source: Path, path: str) -> list[str]:
    return ["--overlay-src", str(source.resolve()), "--tmp-overlay", path]


def _pipe_holding(text: str, stack: ExitStack) -> int:
    try:
        reader, writer = os.pipe()
    except OSError as error:
        raise SandboxError(f"Could not start the sandbox: {error}") from error
    stack.callback(os.close, reader)
    os.write(writer, text.encode())
    os.close(writer)
    return reader
