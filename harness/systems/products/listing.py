"""What a store holds, as text: the proof that the history reached it, and what the report measures."""

from pathlib import Path

from anyio import to_thread

from harness.cache import built_once, digest
from harness.console import say
from harness.systems.contents import Census, Contents, Ingestion, Remembered, Use, add_uses, never_worked
from harness.systems.products.steps import ProductError, Steps
from harness.systems.products.store import Checkpoints, Holdings, files_in, read_holdings
from harness.systems.products.visit import Kit


class Listing:
    """Each `export` command has its own, so that a change to it does not build the store again."""

    def __init__(self, kit: Kit, steps: Steps, saved: Checkpoints, index: Path) -> None:
        self._kit = kit
        self._product = kit.product
        self._steps = steps
        self._saved = saved
        self.folder = index / "listings" / digest(kit.product.file.export)[:16]

    async def write(self) -> None:
        held = await self.read_unless_empty()

        def fill(folder: Path) -> None:
            (folder / "memories.txt").write_text("\n".join(held.lines), encoding="utf-8", errors="replace")
            if held.unread:
                (folder / "partial").touch()

        built_once(self.folder, fill)

    async def read_unless_empty(self) -> Holdings:
        """Read the store, and refuse one that the history did not reach."""
        held = await self._read(self._saved.home)
        cause = self._why_unused(has_grown=held.has_more_than(await self._read_blank()))
        if not cause:
            return held
        if not self.folder.parent.exists():  # Otherwise another `export` has shown the store to be sound.
            self._saved.note(refused_by=self.folder.name)
        if self._saved.home:
            say(f"What {self._product.name} left in its home folder, any logs included, is in {self._saved.home}")
        raise self._steps.error(f"{cause.strip()} That was after {self._saved.progress.batches} of its batches.")

    async def _read(self, home: Path | None) -> Holdings:
        export = self._product.file.export
        if export:
            return Holdings.of([await self._steps.run("export", export, self._steps.visit(home))])
        return await to_thread.run_sync(read_holdings, home)

    async def _read_blank(self) -> Holdings:
        """Read the store as it was before any history. It may have had settings, or a heading for an empty list."""
        try:
            return await self._read(self._saved.blank)
        except ProductError:  # An `export` may fail where there is no store yet.
            return Holdings.of([])

    def _why_unused(self, has_grown: bool) -> str | None:
        product = self._product
        uses = self._saved.progress.uses
        broken = never_worked(uses)
        if broken:
            said = self._steps.hook_error if broken.startswith("hook") else self._steps.last_tool_result()
            return f"Every call failed of {broken}. {said}"
        was_ignored = product.by_agent and (product.servers or product.hooks) and not uses
        if was_ignored and not has_grown:
            return "Nothing was stored: none of its hooks fired, and the model called none of its tools."
        if was_ignored and not product.file.export:  # A server's log would pass for a memory.
            return (
                "Nothing was stored through it: none of its hooks fired, and the model called none of its tools. "
                "If it saves in another way, give its file an `export` command."
            )
        if has_grown:
            return None
        if product.file.export:
            return "Nothing was stored, or its `export` command does not print what was."
        return "Nothing was stored in the home folder."

    def contents(self) -> Contents:
        progress = self._saved.progress
        native = self._kit.native
        size = sum(path.stat().st_size for path in files_in(self._saved.home))
        hooks = {f"hook {event}": Use() for event in self._product.hooks}  # Some may never have fired.
        keeper = native.label if native else self._product.name
        ingestion = Ingestion(keeper, progress.batches, size, add_uses(hooks, progress.uses))
        census = Census(left_out=progress.left_out, ingestion=ingestion)
        if (self.folder / "partial").exists():
            return Contents(census, None, "its store has files that are not text, and its file has no `export`")
        lines = (self.folder / "memories.txt").read_text("utf-8").split("\n")
        return Contents(census, [Remembered(line) for line in lines])
