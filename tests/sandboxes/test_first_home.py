"""A home folder that starts as a copy."""

import os

import pytest

from sandboxes import Command, Limits, Spec
from tests.support.sandboxing import containers_of, docker, eventually, ready_sandbox

pytestmark = pytest.mark.anyio
LARGE = 40 << 20


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home/.notes").mkdir(parents=True)
    (tmp_path / "home/.notes/a").write_text("first\n")
    (tmp_path / "view").mkdir()
    return tmp_path / "home"


@pytest.mark.parametrize("name", ["docker", "bubblewrap", "local"])
async def test_it_can_be_written_and_its_source_stays_as_it_was(name, home):
    async with ready_sandbox(name).open(Spec(home.with_name("view"), home=home)) as session:
        result = await session.run(Command("echo second >> ~/.notes/a; cat ~/.notes/a"))
    assert result.stdout == "first\nsecond\n"
    assert (home / ".notes/a").read_text() == "first\n"


async def test_bubblewrap_copies_no_large_home_and_still_limits_what_is_written(home):
    sandbox = ready_sandbox("bubblewrap")
    (home / "large").write_bytes(bytes(LARGE))
    if not sandbox._should_overlay(home):
        pytest.skip("this bubblewrap or kernel has no overlays")
    spec = Spec(home.with_name("view"), home=home, limits=Limits(scratch_bytes=LARGE // 4))
    async with sandbox.open(spec) as session:
        read = await session.run(Command("echo second >> ~/.notes/a; wc -c < ~/large"))
        filled = await session.run(Command(f"head -c {LARGE} /dev/zero > ~/more"))
    assert read.stdout == f"{LARGE}\n"
    assert filled.exceeded == "scratch"
    assert (home / ".notes/a").read_text() == "first\n"


async def test_docker_copies_a_shared_home_once_and_each_session_changes_only_its_own(home, monkeypatch):
    monkeypatch.setattr("sandboxes.docker.sandbox.LARGE_HOME_BYTES", LARGE)
    sandbox = ready_sandbox("docker")
    (home / "large").write_bytes(bytes(LARGE))
    spec = Spec(home.with_name("view"), home=home, limits=Limits(scratch_bytes=LARGE // 4))
    change = (
        "echo second >> ~/.notes/a && chmod 600 ~/.notes/a && python3 -c \"__import__('os').rename('.notes', 'b')\""
    )
    async with sandbox.sharing(home):
        if not sandbox._shared:
            pytest.skip("this engine has no overlays")
        async with sandbox.open(spec) as session:
            changed = await session.run(Command(f"cd ~ && {change} && cat b/a && wc -c < large"))
            filled = await session.run(Command(f"head -c {LARGE} /dev/zero > ~/more"))
            mounts = docker("inspect", "--format={{range .Mounts}}{{.Name}} {{end}}", *containers_of(os.getpid()))
        async with sandbox.open(spec) as session:
            untouched = await session.run(Command("cat ~/.notes/a; ls ~"))
    assert changed.stdout == f"first\nsecond\n{LARGE}\n", changed.stderr
    assert filled.exceeded == "scratch"
    assert untouched.stdout == "first\nlarge\n"
    assert not containers_of(os.getpid())
    await eventually(lambda: not set(mounts.split()) & set(docker("volume", "ls", "--quiet").split()))
