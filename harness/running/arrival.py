"""Whether what an arm added reached the model, and whether the model used it."""

import re
from collections.abc import Mapping, Sequence

from harness.gateway.transcript import Transcript
from harness.store.records import Arrival
from harness.systems.additions import Additions
from harness.wire.messages import Tool
from sgm_fs.decoding import decode

# What agents add to their own tools when they are given a skill or a server.
COMPANIONS = re.compile(r"(activate_)?skill|(list|read)_?mcp_?resource\w*", re.IGNORECASE)
OPENING = 200  # Characters of an instruction file that show it to be there.

Served = Mapping[str, Sequence[str]]  # The tools of each MCP server.


def own_tools(transcript: Transcript, additions: Additions) -> tuple[str, ...]:
    """Name the tools that the model was offered, without those that come of the additions."""
    brings_tools = additions.servers or additions.skills
    return tuple(
        sorted(
            {
                tool.name
                for tool in transcript.tools.values()
                if not (brings_tools and COMPANIONS.fullmatch(tool.name))
                and not any(server_prefix(server).match(full_name(tool)) for server in additions.servers)
            }
        )
    )


def arrivals(transcript: Transcript, additions: Additions, served: Served) -> dict[str, Arrival]:
    messages = [step.message for step in transcript.steps]
    tools = transcript.tools.values()
    prompts = [message.text for message in messages if message.role in ("system", "user")]
    told = "\n".join(prompts + [tool.description for tool in tools])
    calls = [call for message in messages for call in message.calls]
    typed = "\n".join(call.arguments for call in calls)
    found: dict[str, Arrival] = {}
    for server, name in ((server, name) for server, names in served.items() for name in names):
        named = re.compile(rf"\b{server_prefix(server).pattern}{_spelled(name)}\b")
        offered = {tool.name for tool in tools if named.fullmatch(full_name(tool))}
        # Some of Codex's models call tools from a script, and are told of them in that tool's description.
        used = any(call.name in offered for call in calls) or named.search(typed)
        found[f"tool {server}.{name}"] = _arrival(offered or named.search(told), used)
    for skill in additions.skills:
        named = re.compile(rf"(?<![\w-]){re.escape(skill)}(?![\w-])")
        loaded = any(
            call.name.lower() in ("skill", "activate_skill") and named.search(call.arguments) for call in calls
        )
        found[f"skill {skill}"] = _arrival(named.search(told), loaded or f"{skill}/SKILL.md" in typed)
    for name, path in additions.instructions.items():
        opening = " ".join(decode(path.read_bytes()).split())[:OPENING]
        found[f"file {name}"] = _arrival(False, opening in " ".join(told.split()) or name in typed)
    return found


def _arrival(offered: object, used: object) -> Arrival:
    if used:
        return "used"
    return "offered" if offered else "absent"


def full_name(tool: Tool) -> str:
    return f"{tool.group}__{tool.name}" if tool.group.startswith("mcp__") else tool.name


def server_prefix(server: str) -> re.Pattern[str]:
    return re.compile(rf"(?:mcp__?)?{_spelled(server)}_+")


def _spelled(name: str) -> str:
    """Match a name as any agent writes it: some turn its punctuation into underscores."""
    return re.sub(r"[^A-Za-z0-9]", "[_.-]", name)
