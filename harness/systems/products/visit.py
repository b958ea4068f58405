"""One sandbox that has a product installed and a copy of its store, for a batch of the history or a question."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from shlex import quote
from typing import IO

from harness.errors import HarnessError
from harness.gateway.accounts import Account
from harness.gateway.transcript import Transcript
from harness.suites.base import Question
from harness.systems.additions import fill
from harness.systems.agents.adapter import NEVER_MS
from harness.systems.agents.workspace import EquippedView, gateway_variables
from harness.systems.base import Setup
from harness.systems.contents import Contents, Use
from harness.systems.products.lingering import with_its_background
from harness.systems.products.native import NOTES, NativeMemory
from harness.systems.products.plugin import COPY, HOOK_ERRORS
from harness.systems.products.product import Product
from harness.systems.products.store import writer_of
from sandboxes import Command, Session, Spec

PACK = "chmod -R u+rX ~ 2>/dev/null; tar -C ~ -cf - ."


class Lesson(Question):
    """A batch of the history, in the place of a question. Its text is the whole prompt."""


@dataclass(frozen=True)
class Kit:
    """What all the sandboxes of one arm have."""

    product: Product
    setup: Setup
    native: NativeMemory | None

    @property
    def guide(self) -> str:
        return self.native.guide if self.native else self.product.guide

    @property
    def instruction_file(self) -> str | None:
        """The file of the working directory that is the agent's own memory, if one is."""
        return self.native.file if self.native else None

    def tools(self) -> dict[str, Path]:
        tools: dict[str, Path] = {}
        if self.product.packages:
            tools |= self.product.packages.tools(self.setup.sandbox.architecture())
        if self.product.plugin:
            tools["plugin"] = self.product.plugin.files.folder()
        return tools

    def gateway(self, session: Session, token: str) -> dict[str, str]:
        return gateway_variables(session.gateway_url, token, self.setup.model, self.setup.effort)

    def variables(self, session: Session, token: str) -> dict[str, str]:
        known = {"HOME": session.home, **self.gateway(session, token)}
        return {name: fill(value, known) for name, value in self.product.environment.items()}


@dataclass
class Harvest:
    """What is taken out of a sandbox that adds to the store."""

    account: Account
    archive: IO[bytes]  # Of the home folder, as tar writes it.
    own_files: set[str] = field(default_factory=set)  # Those in the home folder that the harness wrote.
    hook_error: str = ""


@dataclass(frozen=True)
class Visit(EquippedView):
    kit: Kit
    home: Path | None
    token: str = field(default="", repr=False)
    harvest: Harvest | None = None
    contents: Contents | None = None
    listing: Path | None = None  # A folder with the store's text, to trace evidence in.

    @property
    def records(self) -> Path:
        return self.listing or self.folder

    @property
    def has_hooks(self) -> bool:
        return bool(self.kit.product.hooks)

    def equip(self, spec: Spec) -> Spec:
        return replace(spec, tools={**spec.tools, **self.kit.tools()}, home=self.home)

    def wrap(self, command: Command, session: Session) -> Command:
        product = self.kit.product
        env = self.kit.variables(session, self.token)
        files = {}
        steps = [f"export PATH={folder}:$PATH" for folder in reversed(product.packages.path)]
        if product.plugin:
            gateway = self.kit.gateway(session, self.token)
            env |= {name: value for name, value in gateway.items() if not name.startswith("ANTHROPIC_")}
            env["CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS"] = str(NEVER_MS)  # A busy machine would lose their work.
            files = {f"~/{name}": text for name, text in product.plugin.rewritten.items()}
            steps.append(f'mkdir -p ~/{COPY} "$CLAUDE_PLUGIN_DATA"')
            steps.append(f"cp -Rn {quote(session.tools['plugin'])}/. ~/{COPY}")
        notes = self.kit.instruction_file
        if notes:
            steps.append(f"cat ~/{NOTES}/{notes} > {notes} 2>/dev/null")
        if self.harvest:
            self.harvest.own_files |= {name.removeprefix("~/") for name in command.files if name.startswith("~/")}
        if self.harvest and (product.plugin or not product.by_agent):
            command = with_its_background(command, self.harvest.account)
        shell = "\n".join([*steps, command.shell])
        return replace(command, shell=shell, env={**env, **command.env}, files={**command.files, **files})

    async def before_closing(self, session: Session) -> None:
        if not self.harvest:
            return
        if self.has_hooks:
            said = await session.run(Command(f"tail -c 400 ~/{HOOK_ERRORS}"))
            self.harvest.hook_error = said.stdout.strip()
        notes = self.kit.instruction_file
        keep_notes = f"mkdir -p ~/{NOTES}; cat {notes} > ~/{NOTES}/{notes}; " if notes else ""
        result = await session.run(Command(keep_notes + PACK, is_log=True, on_output=writer_of(self.harvest.archive)))
        if result.exit_status:
            raise HarnessError(f"The store could not be taken out of the sandbox: {result.stderr.strip()[-400:]}")

    def count_uses(self, transcript: Transcript) -> dict[str, Use]:
        """Count the calls of the product's hooks and tools. One that never ended has failed."""
        called = Counter[str]()
        worked = Counter[str]()
        for note in transcript.watched:
            if "hook" in note:
                name = f"hook {note['hook']}"
            elif note.get("server") in self.kit.product.servers:
                name = f"tool {note['server']}.{note.get('tool')}"
            else:
                continue
            if note.get("event") == "called":
                called[name] += 1
            elif note.get("event") == "worked":
                worked[name] += 1
        return {name: Use(worked[name], called[name] - worked[name]) for name in sorted(called)}
