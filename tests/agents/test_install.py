"""The real npm, against a registry on loopback."""

import io
import json
import os
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from harness.errors import InputError
from harness.systems.agents import Package, install_agent, is_installed
from harness.systems.agents.install import Installation, npm_environment
from harness.systems.agents.node import host_subdir, install_node, node_folder
from tests.support.needs import require

BUILDS = {
    "toy-linux-x64": {"os": ["linux"], "cpu": ["x64"]},
    "toy-linux-arm64": {"os": ["linux"], "cpu": ["arm64"], "libc": ["glibc"]},
    "toy-linux-arm64-musl": {"os": ["linux"], "cpu": ["arm64"], "libc": ["musl"]},
    "toy-darwin-arm64": {"os": ["darwin"], "cpu": ["arm64"]},
}
TOY = {"optionalDependencies": dict.fromkeys(BUILDS, "1.0.0"), "scripts": {"postinstall": "echo > ran"}}


def tarball(manifest):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, text in {"package.json": json.dumps(manifest), "run": "", "pending": ""}.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size, entry.mode = len(text), 0o755
            tar.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.server.down:
            return
        name = self.path.lstrip("/").removesuffix(".tgz")
        manifest = {"name": name, "version": "1.0.0", **BUILDS.get(name, TOY)}
        listed = manifest | {"dist": {"tarball": f"{self.server.url}/{name}.tgz"}}
        listing = json.dumps({"name": name, "versions": {"1.0.0": listed}}).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(tarball(manifest) if self.path.endswith(".tgz") else listing)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        server.asked, server.down, server.url = [], False, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def registry(server, tmp_path, monkeypatch):
    """Named in the user's ~/.npmrc, beside settings that must not take effect."""
    node = node_folder(host_subdir())
    require(node.is_dir(), "Node is not installed; installing any agent brings it")
    monkeypatch.setenv("ATM_HARNESS_TOOLS", str(tmp_path / "my tools"))
    monkeypatch.setenv("HOME", str(tmp_path))
    node_folder(host_subdir()).parent.mkdir(parents=True)
    node_folder(host_subdir()).symlink_to(node)
    (tmp_path / ".npmrc").write_text(f"registry={server.url}\nomit=optional\nignore-scripts=false\nglobal=true\n")
    return server


def test_a_package_is_installed_once_for_another_platform(registry, tmp_path):
    installation = Installation(Package("toy", "1.0.0", "toy-*/run", remove=("toy/pending",)), "arm64")
    umask = os.umask(0o077)
    try:
        installation.ensure()
    finally:
        os.umask(umask)
    folder = installation.tools["agent"]
    assert {path.name for path in folder.glob("node_modules/toy*")} == {"toy", "toy-linux-arm64"}
    assert {path.name for path in folder.glob("node_modules/toy/*")} == {"package.json", "run"}
    assert {path.stat().st_mode & 0o777 for path in (folder, *folder.rglob("*"))} == {0o755, 0o644}
    assert installation.program({"agent": "/a b"}) == "'/a b/node_modules/toy-linux-arm64/run'"
    assert not (tmp_path / ".npm").exists()
    registry.asked.clear()
    installation.ensure()
    assert registry.asked == []


@pytest.mark.parametrize(
    ("package", "message"),
    [
        (Package("toy", "9.9.9", "toy/run"), "toy has no version 9.9.9"),
        (Package("toy", "1.0.0", "x"), "no program"),
    ],
)
def test_a_wrong_package_is_a_clear_error(registry, package, message):
    with pytest.raises(InputError, match=message):
        Installation(package, "x64").ensure()


def test_a_failed_download_can_be_tried_again(registry, tmp_path):
    agent = tmp_path / "toy.toml"
    agent.write_text("command = 'agent'\nnpm = {package = 'toy', version = '1.0.0', program = 'run'}")
    registry.down = True
    with pytest.raises(InputError, match=r"(?s)Could not install toy@1\.0\.0 from npm.*Check the network"):
        install_agent(str(agent), "x64")
    assert not is_installed(str(agent), "x64")
    registry.down = False
    install_agent(str(agent), "x64")
    assert is_installed(str(agent), "x64")
    assert not is_installed(str(agent), "arm64")


def test_node_that_cannot_be_fetched_is_a_clear_error(server, tmp_path, monkeypatch):
    monkeypatch.setenv("ATM_HARNESS_TOOLS", str(tmp_path))
    monkeypatch.setenv("HTTPS_PROXY", server.url)  # It refuses to be one.
    with pytest.raises(InputError, match=r"(?s)Could not get Node .* from conda-forge.*Check the network"):
        install_node("linux-64")
    assert not node_folder("linux-64").exists()


def test_npm_gets_network_settings_and_no_keys():
    user = {
        "OPENAI_API_KEY": "k",
        "NODE_OPTIONS": "-r x",
        "https_proxy": "p",
        "SSL_CERT_FILE": "c",
        "HOME": "/me",
    }
    env = npm_environment(user | {"NPM_CONFIG_USERCONFIG": "rc"}, "/private", Path("/node"))
    assert env.pop("PATH").startswith("/node/bin")
    assert env == {
        "https_proxy": "p",
        "SSL_CERT_FILE": "c",
        "NODE_EXTRA_CA_CERTS": "c",
        "NPM_CONFIG_USERCONFIG": "rc",
        "HOME": "/private",
    }
