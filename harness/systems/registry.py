"""The names that `--agent` takes. A system is imported only when it is chosen."""

from difflib import get_close_matches
from importlib.metadata import entry_points
from pkgutil import resolve_name

from harness.errors import InputError
from harness.systems.base import System

BUILT_IN = {
    "shell": "harness.systems.shell:ShellAgent",
    "command": "harness.systems.agents:CommandAgent",
    "oracle": "harness.systems.baselines.given:Oracle",
    "no-memory": "harness.systems.baselines.given:NoMemory",
    "niah": "harness.systems.baselines.given:Niah",
    "bm25": "harness.systems.baselines.retrieval:Bm25",
    "rag": "harness.systems.baselines.retrieval:Rag",
    "sgm-rag": "harness.systems.baselines.retrieval:SgmRag",
    "long-context": "harness.systems.long_context:LongContext",
    "ama-agent": "harness.systems.ama_agent:AmaAgent",
}
CLI_AGENT = "harness.systems.agents:CliAgent"


def find_system(name: str) -> type[System]:
    target = CLI_AGENT if name.endswith(".toml") else BUILT_IN.get(name) or _all_names().get(name)
    if target is None:
        names = [name for name in _all_names() if name != "command"]
        guess = "".join(f" Did you mean {close}?" for close in get_close_matches(name, names, 1))
        raise InputError(f"There is no agent {name!r}.{guess} Choose from {', '.join(names)}, or use --agent-command.")
    try:
        system: type[System] = resolve_name(target)
    except (ImportError, AttributeError) as error:
        raise InputError(f"The agent {name!r} ({target}) does not load: {error}. Reinstall its package.") from error
    return system


def _all_names() -> dict[str, str]:
    from harness.systems.agents import agent_names
    from harness.systems.memory import memory_names

    return (
        dict.fromkeys(agent_names(), CLI_AGENT)
        | BUILT_IN
        | dict.fromkeys(memory_names(), "harness.systems.memory:MemorySystem")
        | {point.name: point.value for point in entry_points(group="atm_harness.systems")}
    )
