"""SimpleMem, through the `simplemem` package: its builder, store and retriever, with the arm's embedder."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from simplemem.config import get_config
from simplemem.core.hybrid_retriever import HybridRetriever
from simplemem.core.memory_builder import MemoryBuilder
from simplemem.database.vector_store import VectorStore
from simplemem.models.memory_entry import Dialogue
from simplemem.utils.llm_client import LLMClient

from harness.systems.memory import Context, Hit, Record

_DETAILS = ("timestamp", "location", "persons", "entities", "topic")  # What its own reader is shown.


class SimpleMem:
    def __init__(self, context: Context) -> None:
        self.batch_size = get_config().window_size
        llm = _llm(context)
        self._store = VectorStore(str(context.folder), _Embedder(context))
        # Each window is shown what the one before it made.
        self._builder = MemoryBuilder(llm, self._store, enable_parallel_processing=False)
        # Parallel searches come back in the order that they finish, so the ranking would vary.
        self._retriever = HybridRetriever(
            llm, self._store, enable_planning=context.options["planning"], enable_parallel_retrieval=False
        )

    def add(self, records: Sequence[Record]) -> int:
        before = self._store.table.count_rows()
        for number, record in enumerate(records, self._builder.processed_count + 1):
            # Entries have no field for their source. As the speaker, the id is likeliest to be restated.
            line = Dialogue(dialogue_id=number, speaker=record.id, content=record.text, timestamp=record.time)
            self._builder.add_dialogue(line, auto_process=False)
        self._builder.process_window()
        return int(self._store.table.count_rows() - before)

    def search(self, query: str, limit: int) -> Iterator[Hit]:
        return map(_hit, self._retriever.retrieve(query))

    def stored(self) -> Iterator[Hit]:
        return map(_hit, self._store.get_all_entries())


def _hit(entry: Any) -> Hit:
    lines = []
    for name in _DETAILS:
        value = getattr(entry, name)
        if value:
            text = value if isinstance(value, str) else ", ".join(value)
            lines.append(f"{name}: {text}")
    return Hit("\n".join([entry.lossless_restatement, *lines]))


class _Embedder:
    """In place of its sentence-transformers model, which would bring in PyTorch."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.dimension = context.dimensions

    def encode_documents(self, texts: list[str]) -> Any:
        return np.array(self._context.embed(texts), np.float32)

    def encode_single(self, text: str, is_query: bool = False) -> Any:
        return self.encode_documents([text])[0]


def _llm(context: Context) -> Any:
    llm = LLMClient(context.api_key, context.model, context.base_url, use_streaming=False)
    llm.client.max_retries = 0  # The gateway has retried already.
    create = llm.client.chat.completions.create

    def create_as_the_arm(**request: Any) -> Any:
        """SimpleMem 0.1.0 always sends a temperature, and has no setting for effort."""
        if context.reasoning or context.effort:
            request.pop("temperature", None)
        if context.effort:
            request["reasoning_effort"] = context.effort
        return create(**request)

    llm.client.chat.completions.create = create_as_the_arm
    return llm
