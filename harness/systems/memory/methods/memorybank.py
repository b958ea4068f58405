"""MemoryBank (Zhong et al., 2023): records that fade unless they are recalled, daily summaries and a profile."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property, partial
from typing import Any

import numpy as np

from harness.systems.memory import Hit, Record
from harness.systems.memory.methods.base import Method, nearest, with_background
from harness.systems.memory.methods.grouping import condense, day_of, days
from harness.systems.memory.methods.replies import from_json, listed, position, prose, text
from harness.systems.memory.methods.store import Vectors

_RECORDS_PER_SUMMARY = 30
_BACKGROUND_BYTES = 2000  # For the history, and again for the profile.
_RECALLED = 6  # By each new record.
# Retention is exp(-days / (5 * strength)). The makers draw lots with it; here a memory goes once it is under a half.
_DAYS_PER_STRENGTH = 5 * math.log(2)

_SUMMARISE = """\
Summarise these records as a short list of the main events. Keep the names, places and figures that matter.
Reply with JSON alone: {{"events": [{{"event": "one sentence", "records": [1]}}]}}
"records" holds the numbers of the records that the event comes from.

{records}"""

_OBSERVE = """\
In up to three sentences, say what these records show of their owner's character, interests and mood.

{records}"""

_HISTORY = """\
Merge these summaries into one account of the main events, oldest first, in at most {words} words.

{material}"""

_PROFILE = """\
Merge these observations into one portrait of the person, in at most {words} words.

{material}"""


class MemoryBank(Method):
    def stored(self) -> list[Hit]:
        hits, _, background = self._finished
        return with_background(hits, background)

    def _build(self) -> object:
        groups = days(self._store.records(), _RECORDS_PER_SUMMARY)
        summaries = [summary for summary in self._store.map_groups(self._summarise, groups) if summary]
        observations = self._store.map_groups(self._observe, groups)
        history = condense([summary.text for summary in summaries], _HISTORY, _BACKGROUND_BYTES, self._store)
        profile = condense(list(filter(None, observations)), _PROFILE, _BACKGROUND_BYTES, self._store)

        records = [record for group in groups for record in group]
        if self._context.options.get("forgetting"):
            dated = list(filter(day_of, records))
            vectors = self._store.embed([record.text for record in dated])
            records = [*_remembered(dated, vectors), *(record for record in records if not day_of(record))]
        hits = [*(Hit(record.text, record.id) for record in records), *summaries]
        self._store.embed([hit.text for hit in hits])
        return {"hits": list(map(asdict, hits)), "background": f"{history}\n\n{profile}".strip()}

    def _summarise(self, records: Sequence[Record]) -> Hit | None:
        events = self._store.ask(_SUMMARISE.format(records=_numbered(records)), from_json(partial(_events, records)))
        if not events:
            return None
        lines = [f"- {event} ({', '.join(ids)})" if ids else f"- {event}" for event, ids in events]
        heading = f"Summary of {day_of(records[0]) or 'some undated records'}:"
        cited = dict.fromkeys(source for _, ids in events for source in ids)
        return Hit("\n".join([heading, *lines]), sources=list(cited))

    def _observe(self, records: Sequence[Record]) -> str | None:
        return self._store.ask(_OBSERVE.format(records=_numbered(records)), prose)

    @cached_property
    def _finished(self) -> tuple[list[Hit], Vectors, str]:
        built = self._store.built()
        hits = [Hit(**hit) for hit in built["hits"]]
        return hits, self._store.embed([hit.text for hit in hits]), built["background"]

    def _search(self, query: str, limit: int) -> list[Hit]:
        hits, vectors, background = self._finished
        return with_background(
            [hits[row] for row in nearest(vectors, self._store.embed([query])[0], limit)], background
        )


def _remembered(records: Sequence[Record], vectors: Vectors) -> Iterator[Record]:
    """Those left on the last record's day, when each in turn has recalled the memories most like it."""
    dates = [day.toordinal() for day in map(day_of, records) if day]
    last_recalled = np.array(dates)
    strength = np.ones(len(records))
    kept = np.empty(0, int)
    for row, today in enumerate(dates):
        kept = kept[today - last_recalled[kept] <= _DAYS_PER_STRENGTH * strength[kept]]
        recalled = kept[nearest(vectors[kept], vectors[row], _RECALLED)]
        strength[recalled] += 1
        last_recalled[recalled] = today
        kept = np.append(kept, row)
    return (records[row] for row in kept)


def _numbered(records: Sequence[Record]) -> str:
    return "\n\n".join(f'<record number="{n}">\n{record.text}\n</record>' for n, record in enumerate(records, 1))


def _events(records: Sequence[Record], reply: Any) -> list[tuple[str, list[str]]]:
    return [
        (text(event["event"]), [records[position(number, len(records))].id for number in listed(event["records"])])
        for event in listed(reply["events"])
    ]
