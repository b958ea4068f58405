"""What a command in an isolated sandbox cannot see or do."""

import sys
from pathlib import Path

import anyio
import pytest

from sandboxes import Command, Spec, bubblewrap, create_sandbox
from tests.support.needs import ROOT, require
from tests.support.sandboxing import eventually, loopback_server, processes_with, ready_sandbox, run_once

pytestmark = pytest.mark.anyio


async def test_it_has_no_privileges(isolated, view):
    shell = "id -u; id -un; grep -E '^(CapEff|CapPrm|NoNewPrivs)' /proc/self/status | cut -f2"
    assert (await run_once(isolated, view, shell)).stdout.split() == [
        "1000",
        "agent",
        "0" * 16,
        "0" * 16,
        "1",
    ]


async def test_only_scratch_is_writable(isolated, view, tmp_path):
    tool = tmp_path / "tool"
    tool.mkdir()
    for path in (view, view / "notes.txt", tool):
        path.chmod(0o777)
    shell = """
        for folder in / /etc /usr /dev /home memory /opt/tools/tool . ~ /tmp; do
            touch $folder/new && echo $folder
        done
        echo changed >memory/notes.txt; rm memory/notes.txt; mv memory elsewhere; cat memory/notes.txt
    """
    async with isolated.open(Spec(view, tools={"tool": tool})) as session:
        result = await session.run(Command(shell))
    assert result.stdout == ".\n/home/agent\n/tmp\nThe ferry left at nine.\n"


async def test_the_kernels_settings_are_not_writable(isolated, view):
    shell = "find /proc/sys/kernel -type f -writable; ls /proc/sys/kernel/hostname"
    assert (await run_once(isolated, view, shell)).stdout == "/proc/sys/kernel/hostname\n"


async def test_the_hosts_files_are_absent(isolated, view, tmp_path):
    gold = tmp_path / "gold.json"
    gold.write_text("nine")
    (view / "absolute").symlink_to(gold)
    (view / "relative").symlink_to("../gold.json")
    paths = [
        gold,
        ROOT,
        Path.home(),
        "memory/absolute",
        "memory/relative",
        "/etc/shadow",
        "/root",
    ]
    shell = "".join(f"[ -r '{path}' ] && echo '{path}'\n" for path in [*paths, "memory/notes.txt"])
    assert (await run_once(isolated, view, shell + "ls /home")).stdout == "memory/notes.txt\nagent\n"


async def test_another_trial_is_invisible(isolated, view, marker):
    plant = f"touch theirs ~/theirs /tmp/theirs /dev/shm/theirs; sleep {marker}"
    look = f"""
        find /workspace /home /tmp /run /dev/shm -name theirs
        cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ | grep -ac -f <(echo {marker})
    """
    async with isolated.open(Spec(view)) as other, anyio.create_task_group() as group:
        group.start_soon(other.run, Command(plant, env={"TOKEN": marker}))
        await eventually(lambda: processes_with(marker))
        assert (await run_once(isolated, view, look)).stdout == "0\n"
        group.cancel_scope.cancel()
    assert (await run_once(isolated, view, look, env={"TOKEN": marker})).stdout != "0\n"


async def test_the_gateway_is_all_that_the_network_has(isolated, view):
    async def greet(reader, writer):
        writer.write(b"reached\n")

    async with (
        loopback_server(greet) as gateway,
        loopback_server(greet) as other,
        isolated.open(Spec(view, gateway)) as session,
    ):
        shell = f"""
            python3 -c 'import socket; print(*[name for _, name in socket.if_nameindex()])'
            cat </dev/tcp/127.0.0.1/{session.gateway_url.rsplit(":", 1)[1]}
            cat </dev/tcp/127.0.0.1/{other} || echo refused
        """
        assert (await session.run(Command(shell))).stdout == "lo\nreached\nrefused\n"


async def test_the_relay_is_out_of_reach(isolated, view):
    async with isolated.open(Spec(view)) as session:
        signals = "for signal in INT TERM STOP KILL; do kill -$signal 1; done"
        assert (await session.run(Command(f"{signals}; readlink /proc/1/fd/1"))).stdout == ""
        assert (await session.run(Command("echo alive"))).stdout == "alive\n"


async def test_bubblewrap_brings_this_python_where_the_system_has_none(view, monkeypatch):
    ready_sandbox("bubblewrap")
    require(Path(sys.base_prefix, "bin/python3").exists(), "needs a Python installation with bin/python3")
    monkeypatch.setattr(bubblewrap, "_SYSTEM_PYTHON", view / "absent")
    sandbox = create_sandbox("bubblewrap")
    sandbox.check()
    result = await run_once(sandbox, view, "python3 -c 'import sqlite3, sys; print(sys.executable)'")
    assert result.stdout == "/opt/python/bin/python3\n"
