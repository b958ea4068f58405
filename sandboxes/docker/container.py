"""One container, through the SDK. Every method blocks."""

import secrets
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from docker.errors import DockerException, NotFound
from docker.types import HostConfig, LogConfig, Mount

from sandboxes.base import Limits
from sandboxes.docker.engine import Engine, engine_faults
from sandboxes.docker.ownership import Owner
from sandboxes.launcher import AGENT_UID, Layout
from sandboxes.relay import PYTHON_ARGUMENTS

RELAY_UID = 65534  # Not the agent's, so the agent can neither signal nor inspect it.
_EXIT_SECONDS = 2
HOSTS_FILE = Path(__file__).with_name("hosts")


def read_only(path: str, source: Path) -> Mount:
    return Mount(path, str(source), type="bind", read_only=True)


class Container:
    def __init__(self, engine: Engine, owner: Owner, labels: Mapping[str, str]) -> None:
        self._labels = {**labels, **owner.labels}
        self.name = f"atm-harness-{secrets.token_hex(6)}"
        self._api = engine.api
        self._is_podman = engine.is_podman
        self._owner = owner
        self._has_selinux = engine.has_selinux

    def start(
        self, image: str, layout: Layout, mounts: Sequence[Mount], limits: Limits, *, own_hosts: bool
    ) -> socket.socket:
        """Returns the line to the relay. When that closes, the container removes itself.

        Even for the network "none", Docker spends half of a start in its network code, and all that we get
        for it is /etc/hosts. With `own_hosts` we bring that file, and the code is skipped.
        """
        if own_hosts:
            mounts = [*mounts, read_only("/etc/hosts", HOSTS_FILE)]
        mounted = {mount["Target"] for mount in mounts}
        host_config = self._host_config(
            mounts,
            mem_limit=limits.memory_bytes,
            memswap_limit=limits.memory_bytes,
            pids_limit=limits.processes,
            tmpfs={path: options for path, options in self._tmpfs(layout, limits).items() if path not in mounted},
        )
        return self._launch(image, ["python3", *PYTHON_ARGUMENTS], RELAY_UID, host_config, skips_network=own_hosts)

    def start_shell(self, image: str, shell: str, mounts: Sequence[Mount]) -> socket.socket:
        """Run a script of our own as the agent's user. Returns the line to its input and output."""
        return self._launch(image, ["bash", "-c", shell], AGENT_UID, self._host_config(mounts), skips_network=True)

    def volume_path(self, target: str) -> str:
        """Give where the engine keeps the volume that is mounted at `target`."""
        with engine_faults("describing a container"):
            mounts = self._api.inspect_container(self.name)["Mounts"]
        return next(str(mount["Source"]) for mount in mounts if mount["Destination"] == target)

    def _host_config(self, mounts: Sequence[Mount], **limits: Any) -> HostConfig:
        security = ["no-new-privileges"]
        if self._has_selinux:  # It would deny the mounts, and relabelling them would change the user's files.
            security.append("label=disable")
        return self._api.create_host_config(
            auto_remove=True,
            init=False,
            network_mode="none",
            read_only=True,
            cap_drop=["ALL"],
            security_opt=security,
            log_config=LogConfig(type="none"),  # A log would keep all the traffic to the gateway.
            mounts=list(mounts),
            **limits,
        )

    def _launch(
        self, image: str, program: list[str], uid: int, host_config: HostConfig, *, skips_network: bool
    ) -> socket.socket:
        self._owner.unremoved.add(self.name)
        with engine_faults("starting a container"):
            self._api.create_container(
                image,
                name=self.name,
                entrypoint=program,
                user=f"{uid}:{uid}",
                working_dir="/",
                hostname="sandbox",
                stdin_open=True,
                network_disabled=skips_network,
                labels=self._labels,
                healthcheck={"Test": ["NONE"]},
                use_config_proxy=False,
                host_config=host_config,
            )
            line = self._attach()
            try:
                self._api.start(self.name)
            except BaseException:
                line.close()
                raise
            return line

    def _tmpfs(self, layout: Layout, limits: Limits) -> dict[str, str]:
        """Scratch folders that the agent can write, and a stage that only the relay can."""
        size = f"nosuid,nodev,size={limits.scratch_bytes}"
        agents = f"uid={AGENT_UID},gid={AGENT_UID},mode=755"
        relays = f"uid={RELAY_UID},mode=755"
        if self._is_podman:  # It refuses `uid=`. Its `U` gives a folder to the container's own user.
            agents = "mode=1777"
            relays = "U,mode=755"
        return dict.fromkeys(layout.scratch, f"{size},exec,{agents}") | {layout.stage: f"{size},{relays}"}

    def _attach(self) -> socket.socket:
        stream = self._api.attach_socket(self.name, dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1))
        line: socket.socket = stream._sock.dup()  # The SDK has no public way.
        stream._response.close()
        return line

    def remove(self, *, exiting: bool) -> None:
        """Never fails: what is left is the janitor's."""
        with suppress(DockerException, OSError):
            with suppress(NotFound):
                if not (exiting and self._goes_within(_EXIT_SECONDS)):
                    self._api.remove_container(self.name, force=True, v=True)
            self._owner.unremoved.discard(self.name)
            return
        with suppress(DockerException, OSError):  # The engine refuses while it is removing it already.
            if self._goes_within(30):
                self._owner.unremoved.discard(self.name)

    def _goes_within(self, seconds: int) -> bool:
        try:
            self._api.wait(self.name, timeout=seconds, condition="removed")
        except OSError as error:
            return isinstance(error, NotFound)
        return True
