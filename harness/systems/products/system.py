"""An agent with a memory product, or with its own memory: the same agent, given a store in place of the archive."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness.cache import digest
from harness.errors import InputError
from harness.gateway.client import ModelClient
from harness.gateway.transcript import Transcript
from harness.suites.base import Benchmark, Corpus, OpenView, Question, View
from harness.suites.choose_view import ChosenView, choose_view
from harness.systems.additions import Additions
from harness.systems.agents.workspace import SandboxedAgent
from harness.systems.base import Answer, IndexSpec, Setup, System, SystemInfo
from harness.systems.choose import SystemChoice
from harness.systems.contents import Forecast, Remembered, Work, tokens_in
from harness.systems.products.asking import MemoryAsking
from harness.systems.products.ingestion import Ingester, batches_of, longest_lesson
from harness.systems.products.native import native_memory
from harness.systems.products.product import Product, find_product, merged
from harness.systems.products.store import Checkpoints
from harness.systems.products.visit import Kit, Visit
from sandboxes import Command, Session, Spec

FORMAT = 1
# For --dry-run: an agent looks at its memory, writes to it and says that it is done.
CALLS_PER_BATCH = 3
AGENT_PROMPT_TOKENS = 12_000
SAVED_SHARE = 0.5


@dataclass(frozen=True, kw_only=True)
class ProductView(View):
    """To the trial loop a product is a view. The folder that it opens is the archive, which only ingestion is given."""

    product: Product
    archive: View

    def restrict(self, corpus: Corpus) -> Corpus:
        return self.archive.restrict(corpus)

    def open(self, corpus: Corpus) -> OpenView:
        return self.archive.open(corpus)


@dataclass(frozen=True)
class _WithProduct(Additions):
    """An arm's additions and its product's. The product is named as the arm's memory, so only the others are hashed."""

    own: Additions = field(default_factory=Additions)

    @property
    def hashes(self) -> dict[str, str]:
        return self.own.hashes


def choose_memory(text: str, benchmark: Benchmark) -> ChosenView:
    """Find what `--memory` names: a product, `native` or a view."""
    product = find_product(text)
    if product is None:
        return choose_view(text, benchmark)
    archive = choose_view("sgm", benchmark).view
    version = digest(FORMAT, product.hash, archive.guide, archive.version)
    view = ProductView(product.guide, archive.write, version, name=product.name, product=product, archive=archive)
    return ChosenView(product.name, view, is_own=True)


def with_product(setup: Setup) -> Setup:
    """Give an arm what its product brings, if it has one."""
    if not isinstance(setup.view, ProductView):
        return setup
    product = setup.view.product.for_agent(setup.name)
    own = setup.additions
    shared = own.servers.keys() & product.servers.keys()
    if shared:
        raise InputError(f"{product.name} has an MCP server called {min(shared)}. Rename the one in --mcp.")
    folders = merged(product.additions.folders, own.folders)
    sources = (*own.sources, *product.sources)
    # Some agents pass a server none of their own variables.
    servers = {name: server.given(product.environment) for name, server in product.servers.items()}
    additions = _WithProduct(own.prompt, folders, {**own.servers, **servers}, sources, own)
    native = native_memory(setup.name) if product.is_native else None
    return replace(setup, additions=additions, asking=MemoryAsking(product, native))


def make_system(choice: SystemChoice, setup: Setup, options: Any) -> System:
    """Make an arm's system, with the memory that its set-up names."""
    system = choice.make(setup, options)
    if not isinstance(setup.asking, MemoryAsking):
        return system
    if not isinstance(system, SandboxedAgent):
        raise InputError(
            f"--memory {setup.memory} is a memory for an agent in the sandbox, and {setup.name} is none. "
            "Use an agent such as claude-code, or give that memory only to other agents, in [[arms]]."
        )
    return ProductAgent(system, Kit(setup.asking.product, setup, setup.asking.native))


class ProductAgent(SandboxedAgent):
    def __init__(self, agent: SandboxedAgent, kit: Kit) -> None:
        self.setup = kit.setup
        self._agent = agent
        self._kit = kit
        self._check_fit(agent.info)
        embedder = kit.product.file.embedder
        index = IndexSpec(self._store_key(agent.info), family="products", forecast=self._forecast)
        self.info = replace(agent.info, index=index, side_models=(embedder,) if embedder else ())

    def install(self) -> None:
        self._agent.install()
        packages = self._kit.product.packages
        if packages:
            packages.install(self._kit.product.name, self.setup.sandbox)

    @asynccontextmanager
    async def prepare(self, corpus: Corpus, folder: Path, client: ModelClient) -> AsyncIterator[Visit]:
        visit = await Ingester(self._agent, self._kit, corpus, folder, client).finish()
        assert visit.home
        async with self.setup.sandbox.sharing(visit.home):
            yield visit

    async def answer(self, question: Question, prepared: OpenView, client: ModelClient) -> Answer:
        assert isinstance(prepared, Visit)
        visit = replace(prepared, token=client.token)
        answer = await self._agent.answer(question, visit, client)
        shown = _shown(client.account.transcript, self.prompt(question, visit))
        return replace(answer, memories=list(shown))

    def spec(self, view: OpenView, port: int | None) -> Spec:
        return self._agent.spec(view, port)

    def command(self, session: Session, question: Question, view: OpenView, token: str) -> Command:
        assert isinstance(view, Visit)
        return self._agent.command(session, question, replace(view, token=token), token)

    def _check_fit(self, info: SystemInfo) -> None:
        setup = self.setup
        product = self._kit.product
        needs = {"mcp": product.servers, "skills": product.additions.skills}
        for kind, needed in needs.items():
            if needed and kind not in info.takes:
                raise InputError(f"{product.name} needs `{kind}`, which {setup.name} cannot take. Use another agent.")
        if product.packages and not setup.sandbox.isolated:
            raise InputError(
                f"{product.name} installs packages, which must not run on this machine. "
                "Pass --sandbox docker or --sandbox bubblewrap."
            )
        if product.file.embedder and not setup.model:
            raise InputError(f"{product.name} calls an embedder, so its arm needs a model. Add --model provider/name.")
        file = self._kit.instruction_file
        given = setup.additions.folders.get("files")
        if given and file in given.files:
            raise InputError(f"With --memory native, {file} is the memory of {setup.name}. Take it out of --files.")

    def _store_key(self, info: SystemInfo) -> str:
        setup = self.setup
        product = self._kit.product
        assert isinstance(setup.view, ProductView)
        archive = [setup.view.archive.guide, setup.view.archive.version]
        added = {kind: content for kind, content in setup.additions.hashes.items() if kind != "prompt"}
        agent = [setup.name, info.version, added]
        model = [setup.model.name, setup.server, setup.effort] if setup.model else None
        lessons = [info.prompt, self._kit.guide, longest_lesson(self._kit)] if product.by_agent else None
        return digest(FORMAT, product.store_hash, archive, agent, model, lessons, setup.sandbox.isolated)

    def _forecast(self, corpus: Corpus, folder: Path) -> Forecast:
        product = self._kit.product
        left = batches_of(corpus, self._kit)[Checkpoints(folder).progress.batches :]
        if not (left and self.setup.model and product.file.calls_models):
            return Forecast(Work(), Work())
        if not product.by_agent:
            return Forecast(None, Work())
        calls = CALLS_PER_BATCH * len(left)
        history = sum(tokens_in(part.text) for batch in left for part in batch)
        work = Work(calls, calls * AGENT_PROMPT_TOKENS + CALLS_PER_BATCH * history, SAVED_SHARE * history)
        return Forecast(work, Work())


def _shown(transcript: Transcript | None, prompt: str) -> Iterator[Remembered]:
    """Give all that the model was shown beside the prompt. A memory may come from a tool, a hook or a loaded file."""
    for step in transcript.steps if transcript else ():
        if step.message.role != "assistant":
            lines = step.message.text.replace(prompt, "").split("\n")
            yield from (Remembered(line) for line in lines if line.strip())
