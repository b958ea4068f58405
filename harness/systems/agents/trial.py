"""What every sandboxed agent shares: its view, its first files and how a failed command is told."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anyio import to_thread

from harness.suites.base import Corpus, Question, View, ViewName
from sandboxes import Result

LONGEST_REASON = 1000
EXCEEDED = {
    "memory": "The agent ran out of memory.",
    "output": "The agent printed more than the output limit.",
    "scratch": "The agent filled its scratch space.",
}


@asynccontextmanager
async def open_view(corpus: Corpus, name: ViewName) -> AsyncIterator[View]:
    yield await to_thread.run_sync(corpus.view, name, abandon_on_cancel=True)


def question_files(question: Question, prompt: str) -> dict[str, str]:
    asked = json.dumps({"id": question.id, "question": question.text}, ensure_ascii=False)
    return {"question.json": asked, "prompt.txt": prompt}


def failure(result: Result, reported: str | None = None) -> str | None:
    """Why the command failed, if it did. `reported` is the agent's own account of an error."""
    if result.exceeded:
        return EXCEEDED[result.exceeded]
    if reported:
        return reported[:LONGEST_REASON]
    if result.exit_status:
        detail = result.stderr.strip()[-LONGEST_REASON:]
        return f"The agent exited with status {result.exit_status}. {detail}".strip()
    return None
