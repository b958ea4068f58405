"""The one Protocol behind which every agent, baseline and memory system runs."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from pydantic import BaseModel, ConfigDict

from harness.gateway.client import ModelClient
from harness.gateway.models import ModelInfo, WireName
from harness.suites.base import Corpus, Question, View
from harness.systems.additions import Addition, Additions
from harness.systems.asking import Asking
from harness.systems.contents import Forecast, Remembered
from sandboxes import Sandbox

Kind = Literal["Agent", "Oracle", "NIAH", "RAG", "Memory"]
Scope = Literal["all", "gold", "pool", "none"]
SHARED_CALL = "shared_call"  # A note that is 1 if another trial made, and paid for, the call that gave this answer.


class Options(BaseModel):
    """A system's own settings, from `--option KEY=VALUE`. Subclasses add fields with defaults."""

    model_config = ConfigDict(extra="forbid", frozen=True)


@dataclass(frozen=True)
class Setup:
    """An arm, as its system sees it."""

    name: str
    version: str | None  # From NAME@VERSION.
    model: ModelInfo | None  # None for --agent-command, and for a system that only ranks.
    effort: str | None
    memory: str  # The view's name.
    instructions: str  # The suite's.
    sandbox: Sandbox  # Ready for use only if the system's `info` says `sandboxed`.
    server: str | None = None  # The model's address, if not its provider's own. An index made by a model depends on it.
    view: View = field(kw_only=True)
    additions: Additions = field(default_factory=Additions)
    asking: Asking = field(default_factory=Asking, kw_only=True)
    settings: Mapping[str, Any] = field(default_factory=dict, kw_only=True)  # Those that are recorded by their value.
    index_model: ModelInfo | None = field(default=None, kw_only=True)  # In place of `model`, to build a memory.
    index_server: str | None = field(default=None, kw_only=True)
    find_view: Callable[[str], View] | None = field(default=None, kw_only=True)  # Gives the view of another name.

    @property
    def indexer(self) -> tuple[ModelInfo, str | None, str | None]:
        """The model that builds a memory, with its server and effort."""
        assert self.model
        if self.index_model:
            return self.index_model, self.index_server, None
        return self.model, self.server, self.effort


@dataclass(frozen=True)
class IndexSpec:
    """What a system prepares once for a corpus, and keeps across runs."""

    key: str  # All that it depends on beside the corpus.
    family: str | None = None  # Keeps its keys from other systems'. By default, the name of the system's module.
    is_owned: bool = False  # The system writes to it while answering, so no other run may use it meanwhile.
    by_model: bool = False  # A model builds it: the one that `Setup.indexer` names.
    of_pictures: bool = False  # Then it also depends on which media files are at hand.
    is_remote: bool = False  # A service keeps it. Unless that calls the gateway, its spend is unknown.
    # What is left to pay for it, given its folder.
    forecast: Callable[[Corpus, Path], Forecast] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class SystemInfo:
    """What the trial loop and the leaderboard need to know of a system."""

    kind: Kind
    version: str
    prompt: str  # All of its own wording. A change in it refuses a resume.
    scope: Scope = "all"  # Otherwise each question's corpus holds those items alone, after any briefing.
    sandboxed: bool = False
    text_only: bool = False  # Then `raw` is refused on a corpus with photos or videos.
    side_models: tuple[str, ...] = ()  # Others that the gateway may serve it, as provider/name.
    index: IndexSpec | None = None
    marks: tuple[str, ...] = ()  # Shown wherever its results are, such as "our implementation".
    protocol: WireName | None = "chat"  # The one that it calls its model in; None if that is unknown.
    side_server: str | None = None  # Their address, if it was given apart from the model's.
    takes: tuple[Addition, ...] = ()  # What an arm may add to it.
    recorded_options: Mapping[str, Any] | None = None  # What stands for some options in its arm's identity.
    uses_window: bool = False  # It is told its model's context window, or cuts by it. Then that is never guessed.
    can_rehearse: bool = False  # It makes its prompts with no model, download or index, so --dry-run can count them.
    ranks_only: bool = False  # It has no model, so it gives a ranking and no answer.
    searches: View | None = None  # A view whose files it searches, although it is no agent.

    @property
    def is_agent(self) -> bool:
        """Whether it finds its own way through a view, with tools, where other systems are given items."""
        return self.kind == "Agent"


@dataclass(frozen=True)
class Answer:
    text: str
    cited: tuple[str, ...] = ()  # Ids given apart from the text.
    ranking: tuple[str, ...] | None = None  # Retrieved ids, best first.
    error: str | None = None  # Why the system itself failed: the trial is then an `agent_error`.
    notes: Mapping[str, str | int | float] = field(default_factory=dict)  # Stored and reported.
    limit: str | None = None  # Which of the harness's own limits caused `error`, such as "memory".
    memories: Sequence[Remembered] = ()  # What the model was shown of the `Contents` that `prepare` gave.


class System(Protocol):
    """Timeouts, retries, budgets and provider faults are the trial loop's: let `ModelCallError` pass.

    The class also names its `Options` as `options_type`. With `ranks_alone = True`, it may be given no model.
    """

    info: SystemInfo

    def __init__(self, setup: Setup, options: Any) -> None:
        """Quick and without side effects; raises `InputError` for an arm that cannot work."""

    def install(self) -> None:
        """Fetch programs or models, once per machine. Called in a thread before anything is spent."""

    def prepare(self, corpus: Corpus, folder: Path, client: ModelClient) -> AbstractAsyncContextManager[Any]:
        """Make or reopen what trials on this corpus share.

        With an `index`, `folder` is kept across runs for that key and corpus, is locked while this is
        entered, and may hold an interrupted earlier attempt. Time and calls until then are the index's cost.
        """

    async def answer(self, question: Question, prepared: Any, client: ModelClient) -> Answer:
        """Called concurrently, and cancelled at the timeout."""
