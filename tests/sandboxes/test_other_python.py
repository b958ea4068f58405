import pytest

from tests.support.sandboxing import ready_sandbox, run_once


@pytest.mark.anyio
async def test_the_relay_starts_from_source_under_another_python(tmp_path, monkeypatch):
    monkeypatch.setattr("sandboxes.relay.MAGIC_NUMBER", b"other")
    assert (await run_once(ready_sandbox("local"), tmp_path, "echo started")).stdout == "started\n"
