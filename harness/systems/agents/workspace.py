"""What every sandboxed agent starts with: its view, its prompt, and whatever its arm adds."""

import shlex
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path

from harness.gateway.client import ModelClient
from harness.gateway.models import ModelInfo
from harness.suites.base import Corpus, OpenView, Question
from harness.systems.additions import PROGRAMS, McpServer
from harness.systems.agents.mcp_watch import run_watching
from harness.systems.agents.meaning import connect_search, embeds_queries
from harness.systems.agents.written_view import write_view
from harness.systems.base import Answer, Setup, SystemInfo
from harness.threads import in_thread
from sandboxes import Command, Result, Session, Spec


class EquippedView(OpenView):
    """A view that brings more to the sandbox than memory/."""

    @property
    def records(self) -> Path:
        """The folder with the text of all that its agent could find."""
        return self.folder

    @property
    def has_hooks(self) -> bool:
        """Whether it brings hooks that note their calls, as watched MCP servers do."""
        return False

    def equip(self, spec: Spec) -> Spec:
        return spec

    def wrap(self, command: Command, session: Session) -> Command:
        return command

    async def before_closing(self, session: Session) -> None:
        """Take what is wanted from a sandbox whose work has ended."""


class SandboxedAgent:
    """The part of a `System` that agents share."""

    setup: Setup
    info: SystemInfo
    calls_out = True  # Whether its model is called from inside the sandbox.

    def install(self) -> None:
        """Fetch its program, if it has one."""

    @asynccontextmanager
    async def prepare(self, corpus: Corpus, folder: Path, client: ModelClient) -> AsyncIterator[OpenView]:
        view = self.setup.view
        if view.uses_model:
            yield await write_view(view, corpus, folder, client)
        else:
            yield await in_thread(view.open, corpus)

    async def answer(self, question: Question, prepared: OpenView, client: ModelClient) -> Answer:
        raise NotImplementedError

    def prompt(self, question: Question, view: OpenView) -> str:
        return self.setup.asking.message(self.setup, question, view)

    def spec(self, view: OpenView, port: int | None) -> Spec:
        """Say what its sandbox mounts."""
        spec = Spec(view.folder, port, {kind: files.folder() for kind, files in self.setup.additions.folders.items()})
        return view.equip(spec) if isinstance(view, EquippedView) else spec

    @asynccontextmanager
    async def open_sandbox(self, question: Question, view: OpenView, client: ModelClient) -> AsyncIterator[Session]:
        """Open a fresh sandbox. Its own work, and waits for a CPU that others hold, are not the trial's time."""
        clock = client.account.clock
        spec = replace(
            self.spec(view, client.port if self.calls_out or embeds_queries(view) else None),
            labels={"atm-harness.arm": client.account.arm, "atm-harness.question": question.id},
            on_delay=clock.give_back,
        )
        with ExitStack() as closing:
            async with AsyncExitStack() as stack:
                with clock.paused():
                    session = await stack.enter_async_context(self.setup.sandbox.open(spec))
                    await connect_search(session, view, client.account)
                yield session
                closing.enter_context(clock.paused())
                if isinstance(view, EquippedView):
                    await view.before_closing(session)

    def command(self, session: Session, question: Question, view: OpenView, token: str) -> Command:
        """Say how its program is started, if it has one in the sandbox."""
        return Command("")

    async def run_program(self, question: Question, view: OpenView, client: ModelClient) -> Result:
        """Run its program in a fresh sandbox. What that prints is kept with the transcript."""
        async with self.open_sandbox(question, view, client) as session:
            command = self.command(session, question, view, client.token)
            command = replace(command, on_end=client.account.keep_output)
            login = client.account.login
            if login:
                login.require_valid()
                command = replace(command, env={**command.env, **login.env}, files={**command.files, **login.files})
            servers = self.setup.additions.servers
            if servers or (isinstance(view, EquippedView) and view.has_hooks):
                return await run_watching(session, command, servers, client.account)
            return await session.run(command)

    def furnished(self, command: Command, session: Session, question: Question, view: OpenView) -> Command:
        """Have a command first put the question, the prompt and the arm's files in its working directory."""
        files = {**command.files, **self.setup.asking.files(question), "prompt.txt": self.prompt(question, view)}
        copy = f"cp -Rn {shlex.quote(session.tools['files'])}/. .\n" if "files" in session.tools else ""
        command = replace(command, shell=copy + command.shell, files=files)
        return view.wrap(command, session) if isinstance(view, EquippedView) else command

    def servers(self, session: Session, token: str) -> dict[str, McpServer]:
        variables = gateway_variables(session.gateway_url, token, self.setup.model, self.setup.effort)
        variables["HOME"] = session.home
        variables[PROGRAMS] = session.tools.get("mcp", "")
        return {name: server.given(variables) for name, server in self.setup.additions.servers.items()}


def records_of(prepared: object) -> Path | None:
    """Give the folder in which the evidence that an agent saw is traced."""
    if isinstance(prepared, EquippedView):
        return prepared.records
    return prepared.folder if isinstance(prepared, OpenView) else None


def gateway_variables(url: str, token: str, model: ModelInfo | None, effort: str | None) -> dict[str, str]:
    """Say how a program in the sandbox reaches the gateway."""
    return {
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": token,
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": token,
        "ATM_MODEL": model.wire_name if model else "",
        "ATM_EFFORT": effort or "",
    }
