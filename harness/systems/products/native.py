"""What each agent remembers by itself, and the records of its sessions, which are no memory."""

from dataclasses import dataclass

NOTES = ".notes"  # In the home folder: where a file of the working directory is kept between sessions.
CLAUDE_CODE = "claude-code"


@dataclass(frozen=True)
class NativeMemory:
    label: str  # For the report.
    guide: str
    kept: tuple[str, ...]  # Patterns under the home folder. Nothing else is stored.
    file: str | None = None  # The file in its working directory that it reads unasked.


def _instructions(name: str, remark: str = "") -> NativeMemory:
    guide = f"Your memory is the file {name} in your working directory, which is kept from one session to the next."
    return NativeMemory(f"the instruction file {name}{remark}", guide, (f"{NOTES}/{name}",), name)


OPENCLAW_GUIDE = (
    "Your memory is in your workspace, which is kept from one session to the next. MEMORY.md is for lasting facts, "
    "and is loaded as a session starts. Details go in daily notes, memory/YYYY-MM-DD.md. "
    "Use memory_search and memory_get to find things in both."
)
BUILT_IN = {
    CLAUDE_CODE: NativeMemory(
        "Claude Code's auto memory", "Your memory is your own persistent memory.", (".claude/projects/*/memory/*",)
    ),
    "openclaw": NativeMemory(
        "OpenClaw's MEMORY.md, daily notes and memory_search",
        OPENCLAW_GUIDE,
        tuple(f".openclaw/workspace/{name}" for name in ("MEMORY.md", "USER.md", "memory/*")),
    ),
    # Its "memories" are made in the background, from interactive sessions that have been idle for an hour or more.
    "codex": _instructions("AGENTS.md", " (Codex's own memories learn only from interactive sessions)"),
    "gemini-cli": _instructions("GEMINI.md"),
}

# A session's record holds the history word for word, so it would give every product the archive back.
SESSION_RECORDS = (
    *(".claude.json*", ".claude/projects/*.jsonl", ".claude/projects/*/tool-results/*", ".cache/claude*"),
    *(f".claude/{name}/*" for name in ("backups", "debug", "file-history", "sessions", "session-env", "todos")),
    *(".claude/state/*", ".claude/plugins/store/*", ".claude/rm-guard/*"),
    *(f".claude/{name}" for name in ("shell-snapshots/*", "skills/*", "history.jsonl", ".last-*", "*-cache.json")),
    *(".codex/[!A]*", ".gemini/[!G]*"),  # All but AGENTS.md and GEMINI.md.
    *(".kimi-code/*", ".openclaw/*", ".pi/*", ".qwen/*", "*/opencode/*", "skills/*/SKILL.md"),
)


def native_memory(agent: str) -> NativeMemory:
    return BUILT_IN.get(agent) or _instructions("AGENTS.md")
