"""The causality graph: states, directed causal edges and undirected association edges."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

from harness.systems.ama_agent.replies import MAX_STATES, Direction, Extraction, Fact, Link

MAX_FACT_CHARS = 300
MAX_ENTITY_CHARS = 100


@dataclass
class State:
    id: str
    text: str
    records: list[str] = field(default_factory=list)  # Where it was noted, from the first on.


class Graph:
    """Records are added in order. An entity's state stays one node until the entity is seen to change."""

    def __init__(self) -> None:
        self.states: dict[str, State] = {}
        self.by_record: dict[str, list[State]] = {}
        self._latest: dict[str, dict[str, State]] = {}  # By entity, then by fact: its last record's states.
        # Dictionaries as ordered sets, so that walks repeat exactly.
        self._effects: dict[str, dict[str, None]] = defaultdict(dict)
        self._causes: dict[str, dict[str, None]] = defaultdict(dict)
        self._associates: dict[str, dict[str, None]] = defaultdict(dict)

    def add(self, record: str, extraction: Extraction) -> None:
        noted: dict[str, dict[str, State]] = defaultdict(dict)
        states = [self._note(fact, record, noted) for fact in extraction.states[:MAX_STATES]]
        self.by_record[record] = [state for facts in noted.values() for state in facts.values()]
        for cause, effect in _ends(extraction.causal, states):
            self._effects[cause][effect] = self._causes[effect][cause] = None
            self._retire(cause, effect, noted)
        for one, other in _ends(extraction.associations, states):
            self._associate(one, other)
        self._latest |= noted

    def walk(self, start: Iterable[str], direction: Direction, hops: int) -> list[State]:
        """The states within reach of these states or records, nearest first."""
        edges = {
            "causes": [self._causes],
            "effects": [self._effects],
            "around": [self._causes, self._effects, self._associates],
        }[direction]
        reached = dict.fromkeys(state.id for name in start for state in self._named(name))
        for _ in range(hops):
            neighbours = [kind.get(name, ()) for name in reached for kind in edges]
            reached |= dict.fromkeys(other for some in neighbours for other in some)
        return [self.states[name] for name in reached]

    def describe(self, state: State) -> str:
        parts = [f"{state.id} ({state.text}), first noted in {state.records[0]}"]
        kinds = {"caused by": self._causes, "led to": self._effects, "related to": self._associates}
        for label, edges in kinds.items():
            others = edges.get(state.id)
            if others:
                parts.append(f"{label} {', '.join(islice(others, MAX_STATES))}")
        return "; ".join(parts)

    def _named(self, name: str) -> list[State]:
        return [self.states[name]] if name in self.states else self.by_record.get(name, [])

    def _note(self, fact: Fact, record: str, noted: dict[str, dict[str, State]]) -> State:
        entity = _plain(fact.entity)
        said = _plain(fact.fact)
        earlier = self._latest.get(entity, {})
        state = noted[entity].get(said) or earlier.get(said)
        if not state:
            text = f"{fact.entity[:MAX_ENTITY_CHARS]}: {fact.fact[:MAX_FACT_CHARS]}"
            state = State(f"state_{len(self.states)}", " ".join(text.split()))
            self.states[state.id] = state
            for previous in earlier.values():  # This joins records however the model words their states.
                self._associate(previous.id, state.id)
        if record not in state.records[-1:]:
            state.records.append(record)
        noted[entity][said] = state
        return state

    def _retire(self, cause: str, effect: str, noted: dict[str, dict[str, State]]) -> None:
        """A state that led to another of its own entity is over: if it comes back, it is a new node."""
        for entity, facts in noted.items():
            if any(state.id == effect for state in facts.values()):
                noted[entity] = {said: state for said, state in facts.items() if state.id != cause}

    def _associate(self, one: str, other: str) -> None:
        self._associates[one][other] = self._associates[other][one] = None


def _ends(links: Iterable[Link], states: list[State]) -> list[tuple[str, str]]:
    """Without the links to nothing and the loops that a model sometimes writes."""
    known = range(len(states))
    ends = [(states[n.source].id, states[n.target].id) for n in links if n.source in known and n.target in known]
    return [(source, target) for source, target in ends if source != target]


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).removeprefix("the ").rstrip(".")
