"""What is checked before an arm is asked, and measured of each attempt afterwards. Each is a probe."""

from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import anyio

from harness.cache import digest
from harness.gateway.server import Gateway
from harness.gateway.transcript import Reading, Transcript
from harness.planning.arms import Arm, Routes
from harness.planning.plan import Plan
from harness.running.arrival import Served, arrivals, own_tools
from harness.running.evidence import assess_evidence, has_seen_gold
from harness.running.own_views import OwnView
from harness.running.preflight import check_own_view, check_servers
from harness.running.product_use import count_uses, was_recalled_unasked
from harness.running.survival import GoldTracer
from harness.running.token_sources import Authors, trace_tokens
from harness.running.tool_results import tool_results
from harness.running.tuning import audit_arm
from harness.store.records import TokenSources
from harness.suites.base import Corpus, OpenView, Task
from harness.suites.tuning import Findings
from harness.systems.agents.workspace import SandboxedAgent, records_of
from harness.systems.base import Answer
from harness.systems.contents import Contents, contents_of
from harness.wire.messages import Message
from sgm_fs.decoding import decode

Fields = dict[str, Any]  # Of a stored trial.


@dataclass
class Attempt:
    """What is known of an attempt so far. Its ids are those that its view gives."""

    task: Task
    transcript: Transcript = field(default_factory=Transcript)
    prepared: object = None
    answer: Answer | None = None  # None if the timeout or a fault ended it.
    is_answered: bool = False
    was_rejected: bool = False  # The provider turned its last request down, for its size or content.
    excerpt: str = ""  # What the judge of support is shown.

    @property
    def messages(self) -> list[Message]:
        return [step.message for step in self.transcript.steps]

    @property
    def has_called_a_tool(self) -> bool:
        return any(message.calls for message in self.messages)


class Probe:
    """Follows one arm's attempts."""

    def __init__(self, arm: Arm, plan: Plan, routes: Routes, gateway: Gateway) -> None:
        self.arm = arm
        self.plan = plan
        self.routes = routes
        self.gateway = gateway
        self.lock = anyio.Lock()  # For what is worked out once.

    @property
    def has_checks(self) -> bool:
        """Whether the preflight should prepare its arm, so that `check` can fail before any trial is paid for."""
        return False

    async def check(self, attempt: Attempt) -> None:
        """Look at what was prepared. Raises `InputError` if the arm cannot work."""

    async def measure(self, attempt: Attempt) -> Fields:
        return {}

    def corpus(self, task: Task) -> Corpus:
        return self.arm.view.restrict(self.plan.suite.corpus(task.corpus))


class Evidence(Probe):
    """Which gold items the model saw, and which it cited."""

    def __init__(self, arm: Arm, plan: Plan, routes: Routes, gateway: Gateway) -> None:
        super().__init__(arm, plan, routes, gateway)
        self._own_views: dict[Path | None, OwnView] = {}

    @property
    def has_checks(self) -> bool:
        return self.arm.own_view and self.arm.info.sandboxed

    async def check(self, attempt: Attempt) -> None:
        folder = records_of(attempt.prepared)
        if not (self.arm.own_view and folder):
            return
        async with self.lock:
            if folder not in self._own_views:
                checked = await anyio.to_thread.run_sync(check_own_view, self.plan, attempt.task.corpus, folder)
                self._own_views[folder] = checked

    async def measure(self, attempt: Attempt) -> Fields:
        return await anyio.to_thread.run_sync(self._assess, attempt)

    def _assess(self, attempt: Attempt) -> Fields:
        task = attempt.task
        corpus = self.corpus(task)
        messages = attempt.messages
        answer = attempt.answer if attempt.answer and attempt.is_answered else Answer("")
        own_view = self._own_views.get(records_of(attempt.prepared))
        evidence = assess_evidence(task, corpus, self.plan.benchmark.id_pattern, messages, answer, own_view)
        attempt.excerpt = self.arm.view.aliases(corpus).swap(evidence.excerpt)
        can_be_judged = messages and task.evidence and attempt.is_answered
        excerpt_hash = digest(attempt.excerpt) if can_be_judged else None
        first_gold_call = self._first_gold_call(attempt, corpus, own_view) if evidence.seen else None
        found = evidence.model_dump(exclude={"excerpt"})
        return found | {"excerpt_hash": excerpt_hash, "first_gold_call": first_gold_call}

    def _first_gold_call(self, attempt: Attempt, corpus: Corpus, own_view: OwnView | None) -> str | None:
        """Name the first call that showed the model a gold item, given that one did."""
        readings = attempt.transcript.readings
        messages = attempt.messages

        def shows_gold(reading: Reading) -> bool:
            so_far = messages[: reading.steps]
            return has_seen_gold(attempt.task, corpus, self.plan.benchmark.id_pattern, so_far, own_view)

        if not readings:
            return None
        return readings[bisect_left(readings[:-1], True, key=shows_gold)].call.id


class Tools(Probe):
    """Which tools an agent offered its model, and how many of their results reached it."""

    async def measure(self, attempt: Attempt) -> Fields:
        if not self.arm.info.is_agent:
            return {}
        transcript = attempt.transcript
        results = tool_results(transcript)
        if not results and attempt.has_called_a_tool and attempt.was_rejected:
            results = None  # They were in the rejected request.
        return {"tools": own_tools(transcript, self.arm.additions), "tool_results": results}


class Tokens(Probe):
    """Which parts of its prompts and replies a trial's tokens were spent on."""

    async def measure(self, attempt: Attempt) -> Fields:
        if not attempt.transcript.readings:
            return {}
        return {"token_sources": await anyio.to_thread.run_sync(self._trace, attempt)}

    def _trace(self, attempt: Attempt) -> TokenSources:
        question = attempt.task.question
        system = self.arm.system
        additions = self.arm.additions
        if isinstance(system, SandboxedAgent) and isinstance(attempt.prepared, OpenView):
            instructions = [decode(path.read_bytes()) for path in additions.instructions.values()]
            authors = Authors.of_agent([system.prompt(question, attempt.prepared), *instructions], self._skills)
        else:
            authors = Authors.of_reader(question.text, not self.arm.record.floor)
        return trace_tokens(attempt.transcript.readings, attempt.messages, authors)

    @cached_property
    def _skills(self) -> list[str]:
        skills = self.arm.additions.folders.get("skills")
        return [decode(path.read_bytes()) for path in skills.folder().glob("*/SKILL.md")] if skills else []


class Arrivals(Probe):
    """Whether what the arm added works, reached the model and was used."""

    _served: Served | None = None

    @property
    def has_checks(self) -> bool:
        return bool(self.arm.additions.servers)

    async def check(self, attempt: Attempt) -> None:
        if not (self.has_checks and isinstance(attempt.prepared, OpenView)):
            return
        async with self.lock:
            if self._served is None:
                routes = self.routes.answering
                self._served = await check_servers(self.arm, attempt.task, attempt.prepared, routes, self.gateway)

    async def measure(self, attempt: Attempt) -> Fields:
        if not attempt.transcript.steps:
            return {}
        return {"added": arrivals(attempt.transcript, self.arm.additions, self._served or {})}


class Survival(Probe):
    """How much of the gold's wording a memory kept. It is traced here: a memory's worker is never told of it."""

    def __init__(self, arm: Arm, plan: Plan, routes: Routes, gateway: Gateway) -> None:
        super().__init__(arm, plan, routes, gateway)
        self._tracers: WeakKeyDictionary[Contents, dict[str, GoldTracer]] = WeakKeyDictionary()  # By corpus.

    async def measure(self, attempt: Attempt) -> Fields:
        task = attempt.task
        contents = contents_of(attempt.prepared)
        gold = self.plan.benchmark.items_to_keep(task)
        if not contents or not gold:
            return {}
        async with self.lock:
            tracers = self._tracers.setdefault(contents, {})
            if task.corpus not in tracers:
                tracers[task.corpus] = await anyio.to_thread.run_sync(self._tracer, task, contents)
        retrieved = attempt.answer.memories if attempt.answer else ()
        return {"survival": await anyio.to_thread.run_sync(tracers[task.corpus].measure, gold, retrieved)}

    def _tracer(self, task: Task, contents: Contents) -> GoldTracer:
        corpus = self.corpus(task)
        tasks = (other for other in self.plan.tasks if other.corpus == task.corpus)
        gold = {name for other in tasks for name in self.plan.benchmark.items_to_keep(other)}
        return GoldTracer(set(self.arm.view.aliases(corpus).swap_ids(gold)), corpus, self.arm.view, contents)


class ProductUse(Probe):
    """How a memory product's hooks and tools fared. A memory that comes unasked has no need of a tool's result."""

    async def measure(self, attempt: Attempt) -> Fields:
        contents = contents_of(attempt.prepared)
        if not (self.arm.info.is_agent and contents):
            return {}
        uses = count_uses(attempt.prepared, attempt.transcript)
        if attempt.answer and not attempt.has_called_a_tool and was_recalled_unasked(attempt.answer, uses, contents):
            return {"uses": uses, "tool_results": None}
        return {"uses": uses}


class Tuning(Probe):
    """Where the user's own prompt, skills, files and view hold the question's wording or its gold ids."""

    def __init__(self, arm: Arm, plan: Plan, routes: Routes, gateway: Gateway) -> None:
        super().__init__(arm, plan, routes, gateway)
        self._findings: dict[str, Findings] = {}  # By corpus.

    async def measure(self, attempt: Attempt) -> Fields:
        corpus = attempt.task.corpus
        if attempt.prepared is None and self.arm.own_view:
            return {}
        async with self.lock:
            if corpus not in self._findings:
                audit = partial(audit_arm, self.arm, self.plan, corpus, attempt.prepared)
                self._findings[corpus] = await anyio.to_thread.run_sync(audit)
        return {"tuning": self._findings[corpus].of(attempt.task.question.id)}


PROBES = (Evidence, Tools, ProductUse, Tokens, Arrivals, Survival, Tuning)
