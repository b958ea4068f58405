"""A coding agent's own program, run once per question in a fresh sandbox."""

import json
import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from harness.cache import digest
from harness.errors import HarnessError, InputError
from harness.gateway.client import ModelClient
from harness.gateway.logins import ONLY_THE_AGENT
from harness.gateway.transcript import Transcript
from harness.plugins import find_plugin
from harness.suites.base import OpenView, Question
from harness.systems.agents.adapter import EXACT_VERSION, UNFINISHED, Adapter, Launch, Package
from harness.systems.agents.failures import failure, replies_in
from harness.systems.agents.install import Installation
from harness.systems.agents.lock import lock_path
from harness.systems.agents.mcp_watch import watched, with_watcher
from harness.systems.agents.workspace import SandboxedAgent
from harness.systems.base import Answer, Options, Setup, SystemInfo
from leaderboard.marks import Mark
from sandboxes import Command, Result, SandboxError, Session, Spec


class CliAgent(SandboxedAgent):
    options_type: ClassVar[type[Options]] = Options

    def __init__(self, setup: Setup, options: Options) -> None:
        self.setup = setup
        self.adapter = find_adapter(setup.name)
        self.package = _choose_version(self.adapter.package, setup)
        if not setup.model:
            raise InputError(f"The agent {setup.name} needs a model. Pass --model PROVIDER/NAME.")
        if self.package and not setup.sandbox.isolated:
            raise InputError(
                f"{setup.name} runs with its own safeguards off, so it needs an isolated sandbox. "
                "Pass --sandbox docker or --sandbox bubblewrap, or use --agent shell."
            )
        shared = [protocol for protocol in setup.model.protocols if protocol in self.adapter.protocols]
        protocol = (shared or self.adapter.protocols)[0]
        # What differs from trial to trial stands as a placeholder, so that the rest can be hashed.
        version = self.package.version if self.package else ""
        launch = Launch("PROGRAM", version, setup.model, setup.effort, protocol, "URL", "TOKEN", "WORKSPACE", "HOME")
        self.launch = setup.asking.launch(replace(launch, login="login" in setup.settings))
        settings = _describe(self.adapter.command(self.launch))
        narrower = replace(setup.model, context_window=setup.model.context_window // 2)
        self.info = SystemInfo(
            "Agent",
            version or digest(settings)[:12],
            f"{setup.asking.wording}\n\n{settings}",
            sandboxed=True,
            marks=(Mark.UNLOCKED.value,) if self.package and not lock_path(self.package).is_file() else (),
            protocol=protocol,
            takes=("prompt", "files", *self.adapter.takes),
            uses_window=_describe(self.adapter.command(replace(self.launch, model=narrower))) != settings,
        )

    @cached_property
    def _installation(self) -> Installation | None:
        return Installation(self.package, self.setup.sandbox.architecture()) if self.package else None

    def install(self) -> None:
        if self._installation:
            self._installation.ensure()

    async def answer(self, question: Question, prepared: OpenView, client: ModelClient) -> Answer:
        result = await self.run_program(question, prepared, client)
        if ONLY_THE_AGENT in client.account.refusals and (self.setup.additions.servers or self.launch.plugin):
            raise HarnessError(ONLY_THE_AGENT)  # A server or a hook went without the model, which would skew the score.
        hide = client.account.hide_login
        result = replace(result, stdout=hide(result.stdout), stderr=hide(result.stderr))
        answer = self._conclude(result, client.account.transcript)
        return replace(answer, text=self.setup.asking.read_message(answer.text))

    def spec(self, view: OpenView, port: int | None) -> Spec:
        spec = super().spec(view, port)
        return replace(spec, tools={**spec.tools, **(self._installation.tools if self._installation else {})})

    def command(self, session: Session, question: Question, view: OpenView, token: str) -> Command:
        servers = self.servers(session, token)
        launch = replace(
            self.launch,
            program=self._installation.program(session.tools) if self._installation else "",
            url=session.gateway_url,
            token=token,
            workspace=session.workspace,
            home=session.home,
            instructions=(*self.launch.instructions, *self.setup.additions.instructions),
            skills=session.tools.get("skills"),
            skill_names=tuple(self.setup.additions.skills),
            servers={name: watched(name, server, session.home) for name, server in servers.items()},
        )
        command = self.adapter.command(launch)
        if servers:
            command = with_watcher(command)
        return self.furnished(command, session, question, view)

    def _conclude(self, result: Result, transcript: Transcript | None) -> Answer:
        answer = self.adapter.answer(result.stdout)
        last_words = _last_words(transcript)
        text = answer.text.strip()
        if self.adapter.joins_replies and last_words and text.endswith(last_words):
            text = last_words
        is_final = self.adapter.is_final(result.stdout)
        if text and is_final and not answer.error:
            return replace(answer, text=text)

        read_nothing = answer is UNFINISHED or (is_final and not text and not answer.error)
        if read_nothing and last_words and result.exit_status == 0:
            raise SandboxError(
                f"The model gave a final message and {self.setup.name} ended normally, but the harness found no "
                "answer in its log. If it happens again, use the agent's pinned version and its own output format."
            )
        # A program that broke off says more through its exit status and standard error.
        reported = None if answer is UNFINISHED and result.exit_status else answer.error
        return failure(result, transcript, reported) or replace(answer, text=text)


def _last_words(transcript: Transcript | None) -> str:
    """Give the text of the model's last reply, unless that asked for a tool."""
    replies = replies_in(transcript)
    if not replies or replies[-1].calls:
        return ""
    return replies[-1].text.strip()


def find_adapter(name: str) -> Adapter:
    if name.lower().endswith(".toml"):
        from harness.systems.agents.declared import read_adapter

        return read_adapter(Path(name).expanduser())
    adapter: Adapter = find_plugin(name, "agents").load(Adapter)
    return adapter


def is_installed(name: str, architecture: str) -> bool:
    """Tell whether the pinned version is ready for a sandbox of that architecture."""
    package = find_adapter(name).package
    return package is None or Installation(package, architecture).exists()


def install_agent(name: str, architecture: str) -> None:
    package = find_adapter(name).package
    if package:
        Installation(package, architecture).ensure()


def _choose_version(package: Package | None, setup: Setup) -> Package | None:
    if setup.version is None:
        return package
    if not package:
        raise InputError(f"{setup.name} installs no package, so it has no versions. Remove '@{setup.version}'.")
    if not re.fullmatch(EXACT_VERSION, setup.version):
        raise InputError(
            f"{setup.name}@{setup.version} is not an exact version, and a tag or a range changes over time. "
            f"Write one such as {setup.name}@{package.version}."
        )
    return package.at(setup.version)


def _describe(command: Command) -> str:
    """List what bears on the model's input. It is hashed, so any change refuses the resume of stored runs."""
    parts = {"shell": command.shell, "env": dict(command.env), "files": dict(command.files)}
    return json.dumps(parts | {"stdin": command.stdin}, indent=1, sort_keys=True)
