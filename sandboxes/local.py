"""No isolation: commands run on this machine, in a temporary folder and a clean environment."""

import os
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from pathlib import Path
from typing import Literal

from sandboxes.base import SandboxError, SandboxUnavailableError, Session, Spec
from sandboxes.child import architecture_of, open_child
from sandboxes.host import usable_memory
from sandboxes.launcher import Layout


class LocalSandbox:
    name = "local"
    isolated = False

    def check(self) -> None:
        if not shutil.which("bash"):
            raise SandboxUnavailableError("The local sandbox needs bash. Install it, or put it on PATH.")

    def prepare(self, say: Callable[[str], None]) -> str:
        self.check()
        return "local"

    def architecture(self) -> Literal["x64", "arm64"]:
        return architecture_of()

    def memory_bytes(self) -> int:
        return usable_memory()

    def sharing(self, home: Path) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    @asynccontextmanager
    async def open(self, spec: Spec) -> AsyncIterator[Session]:
        root, layout = _make_folders(spec)
        env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"}
        try:
            async with open_child([sys.executable], env, spec, layout, temporary=root) as session:
                session.gateway_url = f"http://127.0.0.1:{spec.gateway_port or 0}"
                yield session
        finally:
            shutil.rmtree(root, ignore_errors=True)  # The relay has done so, unless it was killed.


def _make_folders(spec: Spec) -> tuple[str, Layout]:
    Layout().mounts(spec)  # Refuses a bad spec before anything is made.
    try:
        root = Path(tempfile.mkdtemp(prefix="atm-harness-")).resolve()
        folders = [root / name for name in ("workspace", "home", "tmp", "stage", "tools")]
        for folder in folders:
            folder.mkdir()
        layout = Layout(*map(str, folders))
        for path, folder in layout.mounts(spec).items():
            Path(path).symlink_to(folder)
    except OSError as error:
        raise SandboxError(f"Could not make the sandbox's folders: {error}") from error
    return str(root), layout
