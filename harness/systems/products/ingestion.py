"""The ingestion phase. Each batch has a fresh sandbox, and the home folder that it leaves is saved for the next."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from anyio import to_thread

from harness.cache import built_once
from harness.console import console, progress, say, warn
from harness.gateway.client import ModelCallError, ModelClient
from harness.gateway.saved_replies import SavedReplies
from harness.suites.base import Corpus
from harness.systems.agents.mcp_watch import FOLDER
from harness.systems.agents.workspace import SandboxedAgent
from harness.systems.contents import Uses
from harness.systems.left_out import FIXES, excuse, most_left_out, too_many
from harness.systems.products.history import LONGEST_PART, Part, in_batches, parts_of
from harness.systems.products.listing import Listing
from harness.systems.products.native import SESSION_RECORDS
from harness.systems.products.steps import ProductError, Steps
from harness.systems.products.store import Checkpoints, blank_out
from harness.systems.products.visit import Harvest, Kit, Visit
from sandboxes import SandboxError

REFUSED = f"The provider refused a request for its content. {FIXES['refused']}"
TRIAL_BATCHES = 5  # A store that is still empty after so many is given no more, since each is paid for.


def batches_of(corpus: Corpus, kit: Kit) -> list[list[Part]]:
    if kit.product.by_agent:
        return [[part] for part in parts_of(corpus, longest_lesson(kit))]
    if kit.product.file.in_batches:
        return in_batches(parts_of(corpus))
    return [parts_of(corpus)]


def longest_lesson(kit: Kit) -> int:
    """Give it in characters. As many as a small window has tokens fill about a quarter of it."""
    model = kit.setup.model
    return min(LONGEST_PART, model.context_window) if model else LONGEST_PART


class Ingester:
    """Builds one store, or goes on from its last whole batch."""

    def __init__(self, agent: SandboxedAgent, kit: Kit, corpus: Corpus, folder: Path, client: ModelClient) -> None:
        self._kit = kit
        self._product = kit.product
        self._corpus = corpus
        self._folder = folder
        self._client = client
        self._saved = Checkpoints(folder)
        self._steps = Steps(agent, kit, corpus, folder, client)
        self._listing = Listing(kit, self._steps, self._saved, folder)

    async def finish(self) -> Visit:
        """Give what a trial starts from."""
        if not self._listing.folder.is_dir():
            self._saved.reconsider(self._listing.folder.name)
            await self._set_up()
            if self._product.by_agent and self._kit.setup.additions.servers:
                await self._steps.check_servers(self._visit())
            await self._ingest()
            await self._listing.write()
        contents = await to_thread.run_sync(self._listing.contents)
        return replace(self._visit(), contents=contents, listing=self._listing.folder)

    def _visit(self, harvest: Harvest | None = None) -> Visit:
        return self._steps.visit(self._saved.home, harvest)

    @contextmanager
    def _harvesting(self) -> Iterator[Harvest]:
        with tempfile.TemporaryFile(dir=self._folder) as archive:
            yield Harvest(self._client.account, archive)

    async def _set_up(self) -> None:
        shell = self._product.file.setup
        if not shell or self._saved.home:
            return
        with self._harvesting() as harvest:
            await self._steps.run("setup", shell, self._visit(harvest))
            await self._hide_secrets(harvest)
            await to_thread.run_sync(self._saved.save_blank, harvest.archive, self._keeps(harvest))

    async def _ingest(self) -> None:
        batches = await to_thread.run_sync(batches_of, self._corpus, self._kit)
        label = f"Building the memory of {self._product.name}"
        with progress(label) as show:
            for done in range(self._saved.progress.batches, len(batches)):
                show(done, len(batches))
                if done == TRIAL_BATCHES:
                    await self._listing.read_unless_empty()
                if not console.is_terminal:
                    say(f"{label}: batch {done + 1} of {len(batches)}")
                try:
                    await self._take_in_or_retry(batches[done])
                except ModelCallError:
                    await self._leave_out(batches[done])

    async def _take_in_or_retry(self, batch: Sequence[Part]) -> None:
        try:
            await self._take_in(batch)
        except SandboxError as error:  # The machine's doing, such as a server that it was too busy to start in time.
            warn(f"A batch for {self._product.name} failed, and is tried once more. {error}")
            await self._take_in(batch)

    async def _take_in(self, batch: Sequence[Part]) -> None:
        with self._harvesting() as harvest:
            if self._product.by_agent:
                await self._keep(harvest, await self._steps.teach(batch[0], self._visit(harvest)))
                return
            memory = await to_thread.run_sync(self._lay_out, batch)
            with self._paying_once() as replies:
                await self._steps.run("ingest", self._product.file.ingest, replace(self._visit(harvest), folder=memory))
                self._check_left_out(len(replies.refused), REFUSED)
                await self._keep(harvest, {}, left_out=len(replies.refused))

    @contextmanager
    def _paying_once(self) -> Iterator[SavedReplies]:
        """Save the replies to a command. After a stop it starts again, since half of its work is no sound store."""
        account = self._client.account
        replies = SavedReplies(self._folder / "replies")
        account.saved_replies = replies
        try:
            yield replies
        except ProductError:
            replies.forget_last()
            raise
        finally:
            account.saved_replies = None
        replies.forget_all()

    async def _keep(self, harvest: Harvest, uses: Uses, left_out: int = 0) -> None:
        await self._hide_secrets(harvest)
        await to_thread.run_sync(self._saved.save_batch, harvest.archive, self._keeps(harvest), uses, left_out)

    async def _hide_secrets(self, harvest: Harvest) -> None:
        """Take out what a program may have logged or saved. With this token, a trial would spend as the index."""
        secrets = [self._client.token]
        login = self._client.account.login
        if login:
            secrets += [login.token, *login.other_secrets]
        await to_thread.run_sync(blank_out, harvest.archive, secrets)

    def _keeps(self, harvest: Harvest) -> Callable[[str], bool]:
        """Give a test of whether a path in the home folder belongs to the store."""
        if self._kit.native:
            return partial(_matches, self._kit.native.kept)
        dropped = [f"{FOLDER}*"]
        if self._product.by_agent:
            dropped += SESSION_RECORDS
        return lambda name: name not in harvest.own_files and not _matches(dropped, name)

    async def _leave_out(self, batch: Sequence[Part]) -> None:
        """Pass over a batch that the provider will not take, unless too much would be lost."""
        cause = await excuse(self._client)
        items = sum(len(part.items) for part in batch)
        self._check_left_out(items, cause)
        before = self._saved.progress
        self._saved.note(batches=before.batches + 1, left_out=before.left_out + items)

    def _check_left_out(self, more: int, cause: str) -> None:
        left_out = self._saved.progress.left_out + more
        if left_out > most_left_out(len(self._corpus.items)):
            raise too_many(left_out, len(self._corpus.items), cause)

    def _lay_out(self, batch: Sequence[Part]) -> Path:
        """Give the folder that the product's own command finds at memory/."""
        if not self._product.file.in_batches:
            return self._kit.setup.view.open(self._corpus).folder

        def write(folder: Path) -> None:
            for part in batch:
                (folder / part.file_name).write_text(f"{part.text}\n", encoding="utf-8", errors="replace")

        return built_once(self._folder / "batches" / str(batch[0].number), write)


def _matches(patterns: Sequence[str], name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
