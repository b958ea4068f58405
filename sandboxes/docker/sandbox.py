"""The docker sandbox."""

import asyncio
import os
import socket
import threading
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

import anyio
from anyio.lowlevel import RunVar

from sandboxes.base import Limits, SandboxError, Session, Spec
from sandboxes.child import architecture_of
from sandboxes.docker import image
from sandboxes.docker.container import HOSTS_FILE, Container, read_only
from sandboxes.docker.engine import Engine, connect, engine_faults
from sandboxes.docker.overlay import Holder, hold_copy, layer_above
from sandboxes.docker.ownership import Owner, sweep_orphans
from sandboxes.docker.readable import ReadableFolders, is_open
from sandboxes.docker.session import AttachedRelay, DockerSession
from sandboxes.host import size_of
from sandboxes.launcher import AGENT_UID, Layout

LARGE_HOME_BYTES = 128 << 20  # A smaller one is copied sooner than an overlay is made.
_CANCEL_SECONDS = 2  # After this, a cancelled session leaves its removal to finish unwatched.
_starting: RunVar[anyio.CapacityLimiter] = RunVar("starting")


class DockerSandbox:
    name = "docker"
    isolated = True

    def __init__(self, ready_image: str | None = None) -> None:
        self._ready_image = ready_image or os.environ.get("ATM_HARNESS_IMAGE") or None
        self._base = os.environ.get("ATM_HARNESS_BASE_IMAGE") or None
        self._image_id = ""
        self._own_hosts = is_open(HOSTS_FILE.stat().st_mode)
        self._preparing = threading.Lock()
        self._shared: dict[Path, Holder] = {}  # The copy of each home folder that sessions overlay.

    def check(self) -> None:
        api = self._engine.api
        with engine_faults("looking for the image"):
            if self._ready_image:
                image.require(api, self._ready_image)

    def prepare(self, say: Callable[[str], None]) -> str:
        api = self._engine.api
        with self._preparing, engine_faults("preparing the image"):
            sweep_orphans(api)
            name = self._ready_image or image.own_tag(self._base)
            if not self._ready_image and image.inspect(api, name) is None:
                image.build(api, self._base, say)
            found = image.require(api, name)
            labels = self._owner.labels
            if self._ready_image:
                image.check_programs(api, name, labels)
            self._image_id = str(found["Id"])  # A tag could be moved during a run.
        return self._image_id

    def architecture(self) -> Literal["x64", "arm64"]:
        return architecture_of(self._engine.architecture)

    def memory_bytes(self) -> int:
        return self._engine.memory_bytes

    @asynccontextmanager
    async def sharing(self, home: Path) -> AsyncIterator[None]:
        copy = None if home in self._shared else await anyio.to_thread.run_sync(self._copy_if_large, home)
        if copy is None:
            yield
            return
        self._shared[home] = copy
        try:
            yield
        finally:
            self._shared.pop(home, None)
            await _see_through(copy.close)

    def _copy_if_large(self, home: Path) -> Holder | None:
        """Copy it into a volume, unless it is small or this engine cannot mount an overlay."""
        if size_of(home) < LARGE_HOME_BYTES:
            return None
        if not self._image_id:
            self.prepare(lambda _: None)
        with suppress(SandboxError), ExitStack() as on_failure:
            copy = hold_copy(self._container(), self._image_id, self._readable.get(home.resolve()))
            on_failure.callback(copy.close)
            self._try_overlay(copy)
            on_failure.pop_all()
            return copy
        return None

    def _shared_copy(self, home: Path | None) -> Holder | None:
        copy = self._shared.get(home) if home else None
        return copy if copy and copy.is_alive else None

    def _try_overlay(self, copy: Holder) -> None:
        container = self._container()
        try:
            with layer_above(copy, self._container(), self._image_id, Limits()) as home:
                container.start_shell(self._image_id, "true", [home]).close()
        finally:
            container.remove(exiting=False)

    @asynccontextmanager
    async def open(self, spec: Spec) -> AsyncIterator[Session]:
        if not self._image_id:
            await anyio.to_thread.run_sync(self.prepare, lambda _: None)
        layout = Layout()
        relay = AttachedRelay(spec.gateway_port)
        container = self._container(spec.labels)
        shared = self._shared_copy(spec.home)
        if shared:
            spec = replace(spec, home=None)
        exiting = False
        # Starts cannot be interrupted, and more at once are no faster: the rest wait here, cancellably.
        starting = _start_limiter()
        await starting.acquire()
        try:
            try:
                line = await anyio.to_thread.run_sync(self._start, container, spec, layout, shared)
            finally:
                starting.release()
            exiting = True
            if not await relay.start(line, spec, layout, uid=AGENT_UID):
                raise SandboxError(f"The container ended as it started. {relay.last_words}".strip())
            session = DockerSession(spec, layout, relay, self._engine, container)
            if spec.home:
                await session.fill_home()
            yield session
            if shared and not shared.is_alive:
                raise SandboxError("The container that kept the files of the home folder was removed from outside.")
        finally:
            relay.close()
            await _see_through(partial(container.remove, exiting=exiting))

    def _start(self, container: Container, spec: Spec, layout: Layout, shared: Holder | None) -> socket.socket:
        mounts = [read_only(path, self._readable.get(folder)) for path, folder in layout.mounts(spec).items()]
        with ExitStack() as stack:
            if shared:
                mounts.append(stack.enter_context(layer_above(shared, self._container(), self._image_id, spec.limits)))
            start = partial(container.start, self._image_id, layout, mounts, spec.limits)
            try:
                return start(own_hosts=self._own_hosts)
            except SandboxError as error:
                if str(HOSTS_FILE) not in str(error):
                    raise
            self._own_hosts = False  # An engine in a virtual machine may not see where this package is.
            container.remove(exiting=False)
            return start(own_hosts=False)

    def _container(self, labels: Mapping[str, str] | None = None) -> Container:
        return Container(self._engine, self._owner, labels or {})

    @cached_property
    def _engine(self) -> Engine:
        return connect()

    @cached_property
    def _owner(self) -> Owner:
        return Owner(self._engine)

    @cached_property
    def _readable(self) -> ReadableFolders:
        return ReadableFolders(self._owner.remove_at_exit)


def _start_limiter() -> anyio.CapacityLimiter:
    if _starting.get(None) is None:
        _starting.set(anyio.CapacityLimiter(2 * (os.cpu_count() or 1)))
    return _starting.get()


async def _see_through(work: Callable[[], None]) -> None:
    """Do `work` even when cancelled, but then wait only briefly, and never hold up this process's exit."""
    loop = asyncio.get_running_loop()
    done = asyncio.Event()

    def work_and_tell() -> None:
        try:
            work()
        finally:
            with suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
                loop.call_soon_threadsafe(done.set)

    threading.Thread(target=work_and_tell, daemon=True).start()
    try:
        await done.wait()
    finally:
        with anyio.move_on_after(_CANCEL_SECONDS, shield=True):
            await done.wait()
