"""Finds an agent's adapter by its name."""

from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from harness.errors import InputError
from harness.systems.agents.adapter import Adapter
from harness.systems.agents.install import Installation

GROUP = "atm_harness.agents"
BUILT_IN = ("codex", "claude-code", "opencode", "pi", "openclaw")


def agent_names() -> list[str]:
    return list(_entry_points())


def find_adapter(name: str) -> Adapter:
    if name.lower().endswith(".toml"):
        from harness.systems.agents.declared import read_adapter

        return read_adapter(Path(name).expanduser())
    point = _entry_points().get(name)
    if not point:
        raise InputError(f"Unknown agent {name!r}. Choose from {', '.join(agent_names())}, or name a TOML file.")
    try:
        adapter = point.load()
    except Exception as error:
        raise InputError(
            f"The agent {name!r} failed to load from {point.value}: {error}. Repair or reinstall its package."
        ) from error
    if not isinstance(adapter, Adapter):
        raise InputError(f"The entry point {point.value} must be a harness.systems.agents.Adapter.")
    return adapter


def is_installed(name: str, architecture: str) -> bool:
    """Whether the pinned version is ready for a sandbox of that architecture."""
    package = find_adapter(name).package
    return package is None or Installation(package, architecture).exists()


def install_agent(name: str, architecture: str) -> None:
    if package := find_adapter(name).package:
        Installation(package, architecture).ensure()


def _entry_points() -> dict[str, EntryPoint]:
    points = {name: EntryPoint(name, f"{__package__}.{name.replace('-', '_')}:ADAPTER", GROUP) for name in BUILT_IN}
    for point in entry_points(group=GROUP):
        points.setdefault(point.name, point)  # No plug-in can pass for a built-in agent.
    return points
