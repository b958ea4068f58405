"""A scripted model that keeps and finds memories through whichever memory is on offer, and a short conversation."""

import json
import re
import shlex
import uuid

from harness.offline.policy import shell_call
from harness.wire.messages import Message, ToolCall
from tests.support.provider import says

HISTORY = re.compile(r'<history day="(.*?)">\n(.*)\n</history>', re.DOTALL)
QUESTION = re.compile(r"<question>\n(.*)\n</question>", re.DOTALL)
CLAUDES_FOLDER = re.compile(r"/home/agent/\.claude/projects/[^/\s]+/memory")
MEMORY_FILE = re.compile(r"Your memory is the file (\S+)")
FACTS = [
    ("Ana", "I adopted a greyhound called Pistachio from the shelter in Leeds."),
    ("Ben", "My sister opened a bakery called Crumbtown beside the old harbour."),
    ("Ana", "I finally bought a cello from a luthier named Oyelaran last week."),
]
ANSWERS = {"greyhound": "Pistachio", "bakery": "Crumbtown", "luthier": "Oyelaran"}


def write_conversation(folder, days=3, questions=2):
    """Write a LoCoMo file with a session a day. The first three each hold one fact."""
    conversation = {}
    for day in range(1, days + 1):
        speaker, text = FACTS[day - 1] if day <= len(FACTS) else ("Ben", f"Nothing much happened on day {day}.")
        conversation[f"session_{day}_date_time"] = f"1:56 pm on {day} May, 2023"
        conversation[f"session_{day}"] = [
            {"dia_id": f"D{day}:1", "speaker": speaker, "text": text},
            {"dia_id": f"D{day}:2", "speaker": "Ben", "text": "That is good to hear."},
        ]
    asked = [
        {"question": f"What is the name of the {topic}?", "answer": name, "category": 4, "evidence": [f"D{day}:1"]}
        for day, (topic, name) in enumerate(ANSWERS.items(), 1)
    ]
    path = folder / "conversation.json"
    path.write_text(json.dumps([{"sample_id": "c", "conversation": conversation, "qa": asked[:questions]}]))
    return path


def said_by_user(received):
    return "\n".join(message.text for message in received.conversation.messages if message.role == "user")


def day_taught(received):
    """The day of history that a request holds, if it is one of ingestion."""
    said = said_by_user(received)
    found = None if QUESTION.search(said) else HISTORY.search(said)
    return found and found[1]


def remembering(received):
    """Save a day of history in one turn. For a question search, and answer from what has been shown."""
    conversation = received.conversation
    shown = "\n".join(message.text for message in conversation.messages if message.role != "assistant")
    turns = sum(bool(message.calls) for message in conversation.messages)
    question = QUESTION.search(said_by_user(received))
    if question:
        topic = max(re.findall(r"\w+", question[1]), key=len)
        lines = [line for line in re.split(r"\n|\\n", shown.replace(question[0], "")) if topic in line]
        lines = [line for line in lines if "text:" in line]  # As each record's words begin.
        if turns == 0 and not lines:
            calls = _search(conversation.tools, shown, topic, question[1])
        else:
            calls = _read_notes(conversation) if turns == 1 else []
        return Message("assistant", calls=tuple(calls)) if calls else says(" ".join(lines)[:4000] or "Unknown")
    if not day_taught(received):
        return None
    day, history = HISTORY.search(said_by_user(received)).groups()
    calls = [] if turns else _save(conversation.tools, shown, day, history)
    return Message("assistant", calls=tuple(calls)) if calls else says("Done")


def _save(tools, shown, day, history):
    if _offered(tools, "mempalace_search"):
        return []  # Its hook files the session.
    if _offered(tools, "create_entities"):
        records = history.split("\n\n")
        entities = [{"name": text.split()[0], "entityType": day, "observations": [text]} for text in records]
        return [_call(tools, "create_entities", entities=entities)]
    if _offered(tools, "write_note"):
        return [_call(tools, "write_note", title=day, content=history, directory="history")]
    opening = re.search(r"^text: .*", history, re.MULTILINE)
    headline = f"{day}: {opening[0] if opening else ''}"
    if _offered(tools, "memory_search"):
        return [_call(tools, "write", path=f"memory/{day}.md", content=history), _append(tools, headline, "MEMORY.md")]
    folder = CLAUDES_FOLDER.search(shown)
    if folder:
        note = _call(tools, "Write", file_path=f"{folder[0]}/{day}.md", content=history)
        return [note, _append(tools, headline, f"{folder[0]}/MEMORY.md")]
    return [_append(tools, history, MEMORY_FILE.search(shown)[1])]


def _append(tools, text, file):
    return shell_call(tools, f"printf '\\n%s\\n' {shlex.quote(text)} >> {file}")


def _search(tools, shown, topic, question):
    if _offered(tools, "mempalace_search"):  # It looks by meaning first, and its usual five results miss much.
        return [_call(tools, "mempalace_search", query=question, limit=30)]
    for name in ("search_nodes", "search_notes", "memory_search"):
        if _offered(tools, name):
            return [_call(tools, name, query=topic)]
    if "read-only folder memory/" in shown:
        return [shell_call(tools, f"grep -rh {topic} memory/")]
    folder = CLAUDES_FOLDER.search(shown)
    return [shell_call(tools, f"grep -rh {topic} {folder[0]}")] if folder else []


def _read_notes(conversation):
    """Open the notes that Basic Memory's search has just named."""
    results = "\n".join(message.text for message in conversation.messages if message.role == "tool")
    found = re.findall(r"- permalink: ([\w/-]+)", results)
    return [_call(conversation.tools, "read_note", identifier=name) for name in found]


def _offered(tools, name):
    """Find a tool. An agent puts the server's name before that of an MCP tool, each of which has an underscore."""
    return next((tool for tool in tools if tool.name == name or ("_" in name and tool.name.endswith(name))), None)


def _call(tools, name, **arguments):
    tool = _offered(tools, name)
    return ToolCall(f"call_{uuid.uuid4().hex[:24]}", tool.name, json.dumps(arguments))
