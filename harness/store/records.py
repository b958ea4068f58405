"""What a run folder stores. docs/runs.md describes the files."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from harness.gateway.ledger import Call
from harness.gateway.prices import Price, with_announced_changes
from harness.gateway.transcript import Served, Step
from harness.journal import Stored
from harness.suites.base import Task
from harness.systems.contents import Census, Use
from judges import Request, Verbatim, Wording, answer_request, verbatim_request
from leaderboard.entry import UNSCORED, Judge, Status, Survival
from leaderboard.identity import Identity, identify, short_hash

# A judge with this wording is published with none, and rows are ranked together by what is published.
FIRST_WORDING = Wording(**json.loads(Path(__file__).with_name("format-1-wording.json").read_bytes()))
MODEL_OPTIONS = ("embedder", "reranker")
MODEL_NAME = re.compile(r"\w[\w.@+-]{0,60}(/[\w.:@+-]{1,60}){0,2}")
Arrival = Literal["absent", "offered", "used"]
KeptPath = Annotated[str, Field(pattern=r"^kept/[0-9a-f]{16}(/\.*[^/.][^/]*)?$")]  # It cannot lead out of the run.


class Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class Abilities(Part):
    """What an arm's system was told of a model. The fields are those of `ModelInfo`."""

    context_window: int
    window_known: bool
    window_published: bool
    max_output: int
    longest_reply: int | None
    vision: bool
    reasoning: bool
    chosen_protocol: Literal["responses", "messages", "chat"] | None = None


class ArmRecord(Part):
    """What an arm is, as its run recorded it."""

    id: str
    name: str | None = None
    agent: str
    version: str | None = None
    kind: str | None = None
    model: str | None = None
    effort: str | None = None
    memory: str | None = None
    options: dict[str, Any] = {}
    repeats: int = 1
    prompt_hash: str | None = None
    view: str | None = None  # A hash of the mounted view's guide and version, or which text of an item is read.
    server: str | None = None  # A hash of the addresses that stand in for the providers' own.
    additions: dict[str, str] = {}  # A hash of each of the prompt, files, skills and mcp that it was given.
    limits: dict[str, float | None] = {}
    sandbox: str | None = None  # None for a system that runs no command.
    environment: str | None = None  # The image, or whatever else identifies the sandbox.
    marks: tuple[str, ...] = ()
    metered: bool = True  # False for answers that were made elsewhere.
    floor: bool = False  # It is shown nothing but the question.
    settings: dict[str, Any] = {}  # Those that are recorded by their value, such as the temperature.
    official: dict[str, str] | None = None  # The hash of each file that the benchmark's own protocol was read from.
    abilities: dict[str, Abilities] = {}  # Of its `model` and its `index_model`, by those names.
    spec: dict[str, Any] = {}  # Its own settings, as a config file would give them, without any address.
    source: dict[str, Any] = {}  # The run's settings that plan it again, and the folder that it was started in.
    view_is_inferred: bool = False  # Its run recorded no view, so a resume accepts another.
    kept: dict[str, KeptPath] = {}  # By flag, the run's copy of each file or folder of the user's that it was given.
    questions: tuple[str, ...] | None = None  # Those that it was given, if not all of the run's.
    version_of: str | None = None  # The name that its versions share, if that is not its id.
    version_number: int = 1
    superseded: bool = False  # Another of its versions has taken its place.
    versions_on_test: tuple[str, ...] = ()  # A hash of each that its machine knew to have been asked test questions.

    @property
    def line(self) -> str:
        """The name that its versions share."""
        return self.version_of or self.id

    @property
    def place(self) -> dict[str, Any]:
        """The fields that say which arm of its run it is, and which version."""
        return self.model_dump(include={"id", "version_of", "version_number"})

    @property
    def index_model(self) -> str | None:
        return self.settings.get("index_model")

    @property
    def published(self) -> dict[str, Any]:
        """Its fields, fit to show: an option that may hold a key is a hash."""
        image = self.environment and hashlib.sha256(self.environment.encode()).hexdigest()
        fields = self.model_dump(exclude={"abilities", "spec", "source", "kept", "questions"})
        model = self.abilities.get("model")
        if model and model.chosen_protocol:  # Given or not, since the same agent translated is another system.
            fields["settings"]["protocol"] = model.chosen_protocol
        return fields | {"options": _public(self.options), "prompt": self.prompt_hash, "image": image}

    @property
    def identity(self) -> Identity:
        return identify(self.published)

    def marked(self, *marks: str, **changes: object) -> "ArmRecord":
        return self.model_copy(update=changes | {"marks": tuple(dict.fromkeys(self.marks + marks))})


class JudgeRecord(Part):
    """All that a verdict depends on beside its case."""

    models: dict[str, str | None]  # Each with its effort.
    base_url: str | None = None
    custom_endpoint: bool = False  # By that flag, or by a variable.
    servers: dict[str, str] = {}  # By model, a hash of its custom endpoint.
    rubric: str  # Its whole text.
    wording: Wording
    built_in_rubric: bool = True
    fallback: dict[str, str | None] = {}  # The model that takes what a judge refuses, with its effort.
    standard: str  # The standard judge at the time when this one was chosen.
    verbatim: Verbatim | None = None  # Set if `rubric` is the benchmark's own prompt, which is sent as it is.
    official: dict[str, str] = {}  # The hash of each file that it was read from.
    marks: tuple[str, ...] = ()  # Of that checkout.

    @property
    def efforts(self) -> dict[str, str | None]:
        """Every model that may be asked, with its effort."""
        return self.fallback | self.models

    @property
    def has_users_rubric(self) -> bool:
        return not (self.built_in_rubric or self.verbatim)

    @property
    def needs_facts(self) -> bool:
        """Whether it is told a task's `facts`."""
        return bool(self.verbatim and self.verbatim.context)

    def suits(self, arm: ArmRecord) -> bool:
        """Tell whether it judges by the protocol under which the arm answered, where that has a judge of its own."""
        return bool(self.verbatim) or not arm.official

    def request(self, question: str, gold: str, answer: str, facts: Mapping[str, str]) -> Request:
        """Make what it is sent about one answer."""
        if self.verbatim:
            return verbatim_request(self.rubric, self.verbatim, question, gold, answer, facts)
        return answer_request(self.rubric, question, gold, answer, facts.get("background", ""), self.wording)

    @property
    def published(self) -> Judge:
        own = None if self.wording == FIRST_WORDING else short_hash(vars(self.wording))
        servers = [self.servers[model] for model in self.models if model in self.servers]
        return Judge(
            **self.model_dump(include={"models", "built_in_rubric", "custom_endpoint", "standard"}),
            rubric=hashlib.sha256(self.rubric.encode()).hexdigest(),
            server=short_hash(servers) if servers else None,
            wording=short_hash(vars(self.verbatim)) if self.verbatim else own,
            official_model=self.verbatim.model if self.verbatim else None,
        )


class Manifest(Stored):
    """A run's run.json."""

    format: int = 3
    harness_version: str
    benchmark: str
    split: str
    part: Literal["dev", "test"] | None = None
    data_path: str | None = None
    data_hash: str | None = None
    questions_hash: str  # Of the whole split, with its gold.
    split_size: int  # Or that of its part.
    test_questions: tuple[str, ...] | None = None  # A hash of each in the split's test part. None if unrecorded.
    plugin: str  # What --benchmark would take.
    tasks: tuple[Task, ...]  # The ones asked.
    arms: tuple[ArmRecord, ...]
    judge: JudgeRecord | None = None
    prices: Annotated[dict[str, Price], AfterValidator(with_announced_changes)] = {}
    warnings: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()  # Of its questions.
    max_cost: float | None = None  # The cap that it was last started with.

    @property
    def split_label(self) -> str:
        return f"{self.split} ({self.part} part)" if self.part else self.split

    @model_serializer(mode="wrap")
    def _with_flags_apart(self, write: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Store each arm's flags in one place, as a config file has them. That is what a user reads before `trust`."""
        run: dict[str, Any] = write(self)
        flags = {arm["id"]: arm.pop("source") | {"arms": [arm.pop("spec")]} for arm in run.get("arms", ())}
        return run | {"flags": flags}

    @model_validator(mode="before")
    @classmethod
    def _with_flags_in_arms(cls, run: Any) -> Any:
        if not isinstance(run, dict) or "flags" not in run:
            return run
        run = dict(run)
        flags = run.pop("flags")
        try:
            return run | {"arms": [arm | _spec_and_source(flags.get(arm["id"], {})) for arm in run["arms"]]}
        except (LookupError, TypeError, ValueError, AttributeError):
            raise ValueError("its flags are not those of its arms") from None

    @property
    def published_judge(self) -> Judge | None:
        return self.judge.published if self.judge else None


class ToolUse(Part):
    calls: int
    failed: int
    tokens: int  # Of its results, in every request that held them.


class ToolOutput(Part):
    command: str
    tokens: int  # In one request.


class TokenSources(Part):
    by_source: dict[str, int]
    by_tool: dict[str, ToolUse]
    largest: tuple[ToolOutput, ...]


class Trial(Stored):
    """One attempt. The last one for an arm, question and repeat stands."""

    arm: str
    question: str
    repeat: int = 0
    status: Status
    attempt: str | None = None  # Its account in the ledger, and its transcript's name.
    answer: str = ""
    reason: str | None = None
    limit: str | None = None  # The limit on steps, memory or size that ended it in an error.
    seconds: float | None = None
    seen: tuple[str, ...] = ()
    cited: tuple[str, ...] = ()
    invented: tuple[str, ...] = ()
    unattributed_images: int = 0
    excerpt_hash: str | None = None  # None if there is nothing to judge its support by.
    excerpt_is_partial: bool = False  # The model was shown text or pictures that the judge of support is not.
    ranking: tuple[str, ...] | None = None
    doubt: str | None = None  # Why its 0 may not be the system's own doing. No new trial has one.
    tool_results: int | None = None  # Those that worked and reached the model. None if it had no chance of any.
    token_sources: TokenSources | None = None
    first_gold_call: str | None = None  # The ledger id of the call that first showed the model a gold item.
    must_pass: dict[str, float] = {}  # The old limits that its next attempt must pass to stand, once they are raised.
    untraced: str | None = None  # Why it is unknown which gold items were seen.
    tools: tuple[str, ...] = ()  # The agent's own, as the model was offered them.
    added: dict[str, Arrival] = {}  # What became of each tool, skill and instruction file that its arm added.
    refusals: tuple[str, ...] = ()  # What the gateway would not do for it.
    notes: dict[str, str | int | float] = {}
    survival: Survival | None = None  # Of its gold evidence, in a memory system.
    # Where its arm's own files hold its question's `wording` or `gold_ids`. None if they were not searched.
    tuning: dict[str, tuple[str, ...]] | None = None
    uses: dict[str, Use] = {}  # Of a memory product's hooks and tools.

    @property
    def key(self) -> tuple[str, str, int]:
        return self.arm, self.question, self.repeat

    @property
    def is_done(self) -> bool:
        """Whether it stands. Otherwise a resume runs it again."""
        return self.status not in UNSCORED

    @property
    def failed(self) -> bool:
        return self.status not in ("answered", "ranked", "pending")

    @property
    def is_charged(self) -> bool:
        """Whether its calls are its arm's cost. Otherwise they are waste."""
        return self.status not in ("infra_error", "pending")


class StoredTranscript(Stored):
    steps: tuple[Step, ...] = ()
    excerpt: str = ""  # What the support judge is shown.
    log: str = ""  # The end of the agent's standard output.
    stderr: str = ""
    replies: tuple[Served, ...] = ()  # As their callers got them, for a replay.
    bills: dict[str, str] | None = None  # The hash of each of its ledger rows. An earlier release kept none.


class StoredVerdict(Stored):
    key: str  # A hash of the question, gold, answer, rubric, model and effort.
    model: str
    value: bool | None
    reason: str
    raw: str
    refused: bool = False  # The judge was reached, and would not give a verdict on this case.


class IndexRecord(Stored):
    """What an arm's index of one corpus took to make, in this run or in an earlier one."""

    arm: str
    corpus: str
    seconds: float
    calls: tuple[Call, ...] = ()
    census: Census | None = None
    unmetered: bool = False  # A service built it, and no call of the service's came through the gateway.


def arm_slug(text: str) -> str:
    """Arm ids name exported files."""
    return re.sub(r"[^\w.@-]+", "-", text).strip(".-")


def trial_label(question: str, repeat: int) -> str:
    """How the ledger names a trial."""
    return f"{question}#{repeat}"


def _spec_and_source(flags: Mapping[str, Any]) -> dict[str, Any]:
    source = dict(flags)
    (spec,) = source.pop("arms", [{}])
    return {"spec": spec, "source": source}


def _public(options: Mapping[str, Any]) -> dict[str, Any]:
    def is_plain(name: str, value: Any) -> object:
        names_a_model = isinstance(value, str) and name in MODEL_OPTIONS and MODEL_NAME.fullmatch(value)
        return names_a_model or value in (None, "") or isinstance(value, int | float)

    return {name: value if is_plain(name, value) else short_hash(value) for name, value in options.items()}
