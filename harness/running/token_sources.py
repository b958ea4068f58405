"""Where a trial's tokens went. A provider gives one count for a whole prompt, so the parts are apportioned."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from harness.gateway.transcript import Reading
from harness.running.tool_calls import brief, has_failed, loads_skill, tool_name
from harness.running.tool_results import answered_calls
from harness.store.records import TokenSources, ToolOutput, ToolUse
from harness.wire.codec import encode
from harness.wire.messages import Message, Tool, ToolCall
from harness.wire.sizes import IMAGE_TOKENS

Key = TypeVar("Key", bound=Hashable)

LARGEST_OUTPUTS = 5  # As many as a report lists for an arm, which may all be of one trial.
SHORTEST_LINE = 12  # Characters. A shorter line could be anyone's.
LEAST_SHARE = 0.25  # Of its estimate, which new text is given even if the provider's count has hardly grown.


@dataclass(frozen=True)
class Authors:
    """Tells who wrote a line of a system or user message, since agents wrap our words in their own."""

    by_line: Mapping[str, str]
    skill_phrases: Sequence[str]  # Agents list a skill by its description, in a line of their own making.
    system: str  # The source of the rest of a system message.
    user: str  # And of a user message.

    @classmethod
    def of_agent(cls, prompts: Iterable[str], skills: Sequence[str]) -> "Authors":
        by_line = dict.fromkeys(_lines(skills), "skills") | dict.fromkeys(_lines(prompts), "prompt")
        described = (line for line in _lines(skills) if line.startswith("description:"))
        phrases = [line.removeprefix("description:").strip(" \"'>|") for line in described]
        return cls(by_line, list(filter(None, phrases)), "system_prompt", "system_prompt")

    @classmethod
    def of_reader(cls, question: str, is_shown_items: bool) -> "Authors":
        asked = _lines([question, f"<question>{question}</question>"])
        return cls(dict.fromkeys(asked, "prompt"), (), "prompt", "items" if is_shown_items else "prompt")

    def source(self, line: str, role: str) -> str:
        if line.strip() in self.by_line:
            return self.by_line[line.strip()]
        if any(phrase in line for phrase in self.skill_phrases):
            return "skills"
        return self.system if role == "system" else self.user


@dataclass(frozen=True, eq=False)
class _Part:
    """A piece of a prompt that has one source. It is the same object in every request that holds it."""

    source: str
    estimate: float
    call: ToolCall | None = None  # The one that it is the result of.


def trace_tokens(readings: Sequence[Reading], messages: Sequence[Message], authors: Authors) -> TokenSources:
    """Share out the tokens of each request and reply. `messages` are those of the transcript."""
    answered = list(answered_calls(list(messages)))
    prompts = _Prompts(authors, {(result.call_id, result.text): call for call, result in answered})
    billed: dict[_Part, float] = defaultdict(float)
    by_source: dict[str, float] = defaultdict(float)
    for reading in readings:
        for part, tokens in prompts.share_out(reading):
            billed[part] += tokens
            by_source[part.source] += tokens
        usage = reading.call.usage
        reasoning = min(usage.reasoning, usage.output)
        by_source["reasoning"] += reasoning
        by_source["model_words"] += usage.output - reasoning
        prompts.note_reply(messages[reading.steps], reasoning)

    sizes = prompts.sizes
    results = [(part, part.call) for part in billed if part.call and part.source == "tool_results"]
    by_tool: dict[str, float] = defaultdict(float)
    for part, call in results:
        by_tool[tool_name(call)] += billed[part]
    whole = apportion(by_source, sum(reading.call.usage.total for reading in readings))
    tool_tokens = apportion(by_tool, whole.get("tool_results", 0))
    calls = Counter(tool_name(call) for call, _ in answered)
    failures = Counter(tool_name(call) for call, result in answered if has_failed(call, result))
    largest = sorted(results, key=lambda result: -sizes[result[0]])[:LARGEST_OUTPUTS]
    return TokenSources(
        by_source=whole,
        by_tool={
            name: ToolUse(calls=calls[name], failed=failures[name], tokens=tool_tokens.get(name, 0)) for name in calls
        },
        largest=tuple(ToolOutput(command=brief(call), tokens=round(sizes[part])) for part, call in largest),
    )


def apportion(weights: Mapping[Key, float], total: int) -> dict[Key, int]:
    """Split a whole number in proportion, so that the parts sum to it. Empty parts are left out."""
    weight = sum(weights.values())
    parts = {}
    running = 0.0
    given = 0
    for key, share in weights.items():
        running += share
        up_to_here = round(total * running / weight) if weight else 0
        if up_to_here > given:
            parts[key] = up_to_here - given
            given = up_to_here
    return parts


class _Prompts:
    """Sizes the parts of a trial's prompts. What is new in a request is what made the provider's count grow."""

    def __init__(self, authors: Authors, calls: Mapping[tuple[str | None, str], ToolCall]) -> None:
        self.sizes: dict[_Part, float] = {}
        self._authors = authors
        self._calls = calls
        self._parts: dict[Hashable, list[_Part]] = {}  # By message, or by a tool's name.
        self._said: set[str] = set()  # The model's lines, which come back in a user message after a compaction.
        self._last_reasoning = 0

    def share_out(self, reading: Reading) -> list[tuple[_Part, float]]:
        """Give each part of a request its share of the prompt's tokens."""
        self._size_new_parts(reading)
        parts = self._parts_of(reading)
        scale = reading.call.usage.prompt / (sum(self.sizes[part] for part in parts) or 1)
        return [(part, self.sizes[part] * scale) for part in parts]

    def note_reply(self, reply: Message, reasoning_tokens: int) -> None:
        self._said.update(_lines([reply.text]))
        self._last_reasoning = reasoning_tokens

    def _size_new_parts(self, reading: Reading) -> None:
        parts = self._parts_of(reading)
        known = [part for part in parts if part in self.sizes]
        new = [part for part in dict.fromkeys(parts) if part not in self.sizes]
        growth = reading.call.usage.prompt - sum(self.sizes[part] for part in known)
        estimate = sum(part.estimate for part in new)
        known_text = [part for part in known if part.source not in ("pictures", "reasoning")]
        if known_text:
            scale = sum(self.sizes[part] for part in known_text) / sum(part.estimate for part in known_text)
            growth -= self._add_unseen_reasoning(reading, growth - estimate * scale)
            new_text = sum(part.estimate for part in new if part.source != "pictures")
            growth = max(growth, new_text * scale * LEAST_SHARE)
        for part in new:
            self.sizes[part] = max(growth, 0) * part.estimate / estimate

    def _add_unseen_reasoning(self, reading: Reading, surplus: float) -> float:
        """Explain surplus tokens by the last reply's reasoning, which some providers take back unseen and count."""
        last_reply = next((message for message in reversed(reading.messages) if message.role == "assistant"), None)
        tokens = min(self._last_reasoning, surplus)
        if tokens <= 0 or last_reply is None or last_reply.reasoning:
            return 0
        part = _Part("reasoning", tokens)
        self._parts[last_reply].append(part)
        self.sizes[part] = tokens
        return tokens

    def _parts_of(self, reading: Reading) -> list[_Part]:
        parts = []
        for tool in reading.tools:
            if (tool.group, tool.name) not in self._parts:
                self._parts[tool.group, tool.name] = [part for part in self._cut_tool(tool) if part.estimate]
            parts += self._parts[tool.group, tool.name]
        for message in reading.messages:
            if message not in self._parts:
                self._parts[message] = [part for part in self._cut_message(message) if part.estimate]
            parts += self._parts[message]
        return parts

    def _cut_tool(self, tool: Tool) -> Iterator[_Part]:
        listed = [line for line in tool.description.splitlines() if self._authors.source(line, "system") == "skills"]
        skills = _size("".join(listed))
        whole = _size(tool.name + tool.description + encode(tool.parameters).decode())
        yield _Part("tool_schemas", whole - skills)
        yield _Part("skills", skills)

    def _cut_message(self, message: Message) -> Iterator[_Part]:
        yield _Part("pictures", IMAGE_TOKENS * len(message.images))
        if message.role == "assistant":
            calls = "".join(call.name + call.arguments for call in message.calls)
            yield _Part("model_words", _size(message.text + calls))
            yield _Part("reasoning", _size(message.reasoning))
        elif message.role == "tool":
            call = self._calls.get((message.call_id, message.text))
            yield _Part("skills" if call and loads_skill(call) else "tool_results", _size(message.text), call)
        else:
            lengths: dict[str, float] = defaultdict(float)
            for line in message.text.splitlines(keepends=True):
                source = "model_words" if line.strip() in self._said else self._authors.source(line, message.role)
                lengths[source] += _size(line)
            yield from (_Part(source, length) for source, length in lengths.items())


def _size(text: str) -> float:
    """Estimate tokens by bytes, which is nearer than characters for other scripts than Latin."""
    return len(text.encode(errors="replace")) / 4


def _lines(texts: Iterable[str]) -> Iterator[str]:
    lines = (line.strip() for text in texts for line in text.splitlines())
    return (line for line in lines if len(line) >= SHORTEST_LINE)
