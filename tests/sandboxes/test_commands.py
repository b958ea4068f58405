"""What every sandbox does with a command."""

import os
import resource
import subprocess
import sys

import anyio
import pytest

from sandboxes import Command, Result, SandboxError, SandboxUnavailableError, Spec, create_sandbox
from tests.support.needs import require
from tests.support.sandboxing import eventually, processes_with, run_once

pytestmark = pytest.mark.anyio

AWKWARD = 'it\'s "$HOME" `id` \\n %s {0} 账单 \u2028\r\n\x1b[1m\x03\x04\x11\x13\x1a\ttail\n\n'


async def test_status_and_streams_are_kept_apart(sandbox, view):
    shell = "grep -c ferry memory/notes.txt; echo out >/dev/stdout; echo err >/dev/stderr; exit 3"
    assert await run_once(sandbox, view, shell) == Result(3, "1\nout\n", "err\n")


async def test_text_travels_exactly(sandbox, view):
    long = (AWKWARD + "\0") * 20_000
    files = {"a b/$(c).txt": long, "~/.config/x": AWKWARD}
    shell = """cat 'a b/$(c).txt' ~/.config/x -; printf %s "$VALUE" """
    result = await run_once(sandbox, view, shell, files=files, stdin=long, env={"VALUE": AWKWARD})
    assert result == Result(0, long + AWKWARD + long + AWKWARD, "")


async def test_a_command_behaves_as_in_a_plain_script(sandbox, view):
    expected = {
        "[ -t 0 ] || [ -t 1 ] || [ -t 2 ] || echo no terminal": Result(0, "no terminal\n", ""),
        "cat": Result(0, "", ""),
        "yes | head -n 1": Result(0, "y\n", ""),
        r"printf 'a\377b'": Result(0, "a\ufffdb", ""),
        "exec >&-; sleep 0.3; exit 4": Result(4, "", ""),
        "printf '#!/bin/sh\necho ran' >s; chmod +x s; ./s": Result(0, "ran\n", ""),
        "python3 -c 'import socket; print(socket.gethostbyname(\"localhost\"))'": Result(0, "127.0.0.1\n", ""),
    }
    async with sandbox.open(Spec(view)) as session:
        assert {shell: await session.run(Command(shell)) for shell in expected} == expected
        assert (await session.run(Command("no-such-program"))).exit_status == 127
        assert (await session.run(Command("kill -KILL $$"))).exit_status == 137
        noisy = await session.run(Command("seq 500000 >&2"))
        assert noisy.stderr.endswith("\n500000\n")
        assert len(noisy.stderr) == 64 << 10


async def test_files_persist_within_a_session_and_the_environment_does_not(sandbox, view):
    async with sandbox.open(Spec(view)) as session:
        await session.run(Command("echo 1 >a; echo 2 >~/b; echo 3 >$TMPDIR/c", env={"ONCE": "x"}))
        result = await session.run(Command('cat a ~/b $TMPDIR/c; pwd; echo "$HOME$ONCE"'))
    assert result.stdout == f"1\n2\n3\n{session.workspace}\n{session.home}\n"
    assert (await run_once(sandbox, view, "ls -A . ~ $TMPDIR | grep -v : | xargs")).stdout == "memory\n"


async def test_private_views_and_tools_are_usable_and_stay_private(sandbox, view, tmp_path):
    tool = tmp_path / "tool"
    for program in (view / "bin" / "find-it", tool / "agent"):
        program.parent.mkdir(mode=0o700)
        program.write_text(f"#!/bin/sh\necho {program.name}\n")
        program.chmod(0o700)
    (view / "notes.txt").chmod(0o600)
    (view / "link").symlink_to("notes.txt")
    async with sandbox.open(Spec(view, tools={"my tool": tool})) as session:
        shell = f"find-it; '{session.tools['my tool']}/agent'; cat memory/link"
        result = await session.run(Command(shell, env={"PATH": "/usr/bin:/bin"}))
    assert result == Result(0, "find-it\nagent\nThe ferry left at nine.\n", "")
    assert (view / "notes.txt").stat().st_mode & 0o777 == 0o600


async def test_the_hosts_environment_stays_out(sandbox, view, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-invented")
    result = await run_once(create_sandbox(sandbox.name), view, "env")
    assert "HOME=" in result.stdout
    assert "sk-invented" not in result.stdout
    assert "PYTEST" not in result.stdout


async def test_nothing_of_a_command_is_in_any_arguments(sandbox, view, marker):
    secret = f"token-{marker[::-1]}"
    command = Command(f": {secret}; sleep {marker}", {"KEY": secret}, {"f": secret}, secret)
    async with sandbox.open(Spec(view)) as session, anyio.create_task_group() as group:
        group.start_soon(session.run, command)
        await eventually(lambda: processes_with(marker))
        assert processes_with(secret) == []
        group.cancel_scope.cancel()


async def test_a_link_left_by_one_command_does_not_redirect_the_next_ones_files(sandbox, view, tmp_path):
    precious = tmp_path / "precious"
    precious.write_text("kept")
    async with sandbox.open(Spec(view)) as session:
        await session.run(Command(f"ln -s {precious} prompt.txt; ln -s {tmp_path} folder"))
        assert (await session.run(Command("cat prompt.txt", files={"prompt.txt": "new"}))).stdout == "new"
    assert precious.read_text() == "kept"
    assert (view / "notes.txt").exists()


async def test_a_command_that_lingers_after_its_last_line_is_ended(sandbox, view, marker):
    shell = f"printf 'a\\nDO'; sleep 0.1; echo NE; echo after; sleep {marker}"
    result = await run_once(sandbox, view, shell, is_last_line="DONE".__eq__)
    assert result.exit_status == 0
    assert result.stdout == "a\nDONE\nafter\n"
    assert processes_with(marker) == []


async def test_bad_commands_and_specs_are_refused(sandbox, view):
    async with sandbox.open(Spec(view)) as session:
        for name in ("/etc/x", "../x", "~/../x", "memory/x", ""):
            with pytest.raises(ValueError, match="relative path"):
                await session.run(Command("true", files={name: ""}))
        with pytest.raises(ValueError, match="environment variable"):
            await session.run(Command("true", env={"A; id": ""}))
        assert (await session.run(Command("true"))).exit_status == 0
    with pytest.raises(SandboxError, match="not a folder"):
        await run_once(sandbox, view / "absent", "true")


def test_plain_asyncio_is_enough(sandbox, view):
    program = f"""
import asyncio, pathlib
from sandboxes import Command, Spec, create_sandbox
async def main():
    async with create_sandbox({sandbox.name!r}).open(Spec(pathlib.Path({str(view)!r}))) as session:
        print((await session.run(Command("echo ran"))).stdout, end="")
asyncio.run(main())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "ran\n"
    assert done.stderr == ""


def test_an_unknown_name_lists_the_known():
    with pytest.raises(SandboxUnavailableError, match="docker, bubblewrap, local"):
        create_sandbox("podman")


@pytest.mark.slow
async def test_32_at_once_past_1024_descriptors_leak_none(sandbox, view):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    require(limits[1] >= 2048, "needs 2,048 descriptors")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
    await run_once(sandbox, view, "true")
    padding = [os.open(os.devnull, os.O_RDONLY) for _ in range(1100)]
    results = {}

    async def trial(number):
        results[number] = (await run_once(sandbox, view, f"echo {number}")).stdout

    try:
        before = open_descriptors()
        async with anyio.create_task_group() as group:
            for number in range(32):
                group.start_soon(trial, number)
        assert results == {number: f"{number}\n" for number in range(32)}
        assert open_descriptors() <= before
    finally:
        for descriptor in padding:
            os.close(descriptor)
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def open_descriptors():
    return len(os.listdir("/dev/fd"))  # noqa: PTH208
