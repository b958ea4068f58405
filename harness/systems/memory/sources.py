"""The memory systems that can be named: the built-in adapters, and those of installed plugins."""

import hashlib
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from harness.errors import InputError

GROUP = "atm_harness.memory"
_HERE = Path(__file__).parent
_ADAPTERS = "harness.systems.memory.adapters"


@dataclass(frozen=True)
class Source:
    target: str  # module:Class
    version: str
    revision: str = "1"  # A change makes it ingest again.
    pins: Path | None = None  # Its own environment; without them it runs in the harness's.
    ingest_options: tuple[str, ...] = ("config",)  # The options that shape what is stored.
    ingests_with_model: bool = True
    top_k: int = 10
    marks: tuple[str, ...] = ()


_BUILT_IN = {
    "mem0": Source(f"{_ADAPTERS}.mem0:Mem0", "2.2.1", pins=_HERE / "pins/mem0.txt", ingest_options=("infer",)),
    "mempalace": Source(
        f"{_ADAPTERS}.mempalace:MemPalace",
        "3.11.0",
        pins=_HERE / "pins/mempalace.txt",
        ingest_options=(),
        ingests_with_model=False,
    ),
    "simplemem": Source(
        f"{_ADAPTERS}.simplemem:SimpleMem",
        "0.1.0",
        pins=_HERE / "pins/simplemem.txt",
        ingest_options=(),
        top_k=200,  # It decides how much to retrieve, and its own reader takes it all.
        marks=("recall is a lower bound",),
    ),
}


def memory_names() -> list[str]:
    from importlib.metadata import entry_points

    return sorted({*_BUILT_IN, *entry_points(group=GROUP).names})


def find_source(name: str) -> Source:
    """A built-in name always means its makers' package: a plugin cannot take it."""
    from importlib.metadata import entry_points

    if name in _BUILT_IN:
        return _BUILT_IN[name]
    entry = next(iter(entry_points(group=GROUP, name=name)), None)
    if entry is None:
        raise InputError(f"No memory system is called {name!r}. Choose from: {', '.join(memory_names())}.")
    try:
        spec = find_spec(entry.module)
    except ImportError:
        spec = None
    if spec is None or spec.origin is None:
        raise InputError(f"The plugin {name} names {entry.module}, which cannot be imported. Install it again.")
    # A plugin under development changes without its version doing so.
    revision = hashlib.sha256(Path(spec.origin).read_bytes()).hexdigest()[:8]
    version = entry.dist.version if entry.dist else "0"
    return Source(f"{entry.module}:{entry.attr}", f"{version}+{revision}", revision)
