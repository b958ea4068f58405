"""The steps of ingestion, each in a fresh sandbox: one of a product's commands, or a lesson for the agent."""

import math
from functools import cached_property
from pathlib import Path

from harness.cache import built_once
from harness.errors import HarnessError
from harness.gateway.client import ModelCallError, ModelClient
from harness.gateway.transcript import Transcript
from harness.suites.base import Corpus
from harness.systems.agents.mcp_check import list_tools
from harness.systems.agents.workspace import SandboxedAgent
from harness.systems.contents import Uses
from harness.systems.left_out import excuse
from harness.systems.products.asking import lesson
from harness.systems.products.history import COMMAND_BATCH, Part
from harness.systems.products.visit import Harvest, Kit, Lesson, Visit
from sandboxes import Command

BATCH_SECONDS = 3600
NO_PROMPT = Lesson("ingestion", "")


class ProductError(HarnessError):
    """The product failed, or stored nothing."""


class Steps:
    def __init__(self, agent: SandboxedAgent, kit: Kit, corpus: Corpus, folder: Path, client: ModelClient) -> None:
        self._agent = agent
        self._kit = kit
        self._product = kit.product
        self._corpus = corpus
        self._folder = folder
        self._client = client
        self.hook_error = ""  # What the last hook to fail said.

    @cached_property
    def _nothing(self) -> Path:
        """An empty folder, for memory/."""
        return built_once(self._folder / "nothing", lambda empty: empty.chmod(0o755))

    @cached_property
    def _timeout(self) -> float:
        """The seconds for one step. A command that takes the whole archive has those of all its batches."""
        file = self._product.file
        if file.timeout:
            return file.timeout
        if self._product.by_agent or file.in_batches:
            return BATCH_SECONDS
        return BATCH_SECONDS * max(1, math.ceil(len(self._corpus.items) / COMMAND_BATCH))

    def visit(self, home: Path | None, harvest: Harvest | None = None) -> Visit:
        return Visit(self._nothing, self._kit.guide, self._kit, home, self._client.token, harvest)

    async def check_servers(self, visit: Visit) -> None:
        """Start each MCP server once. Raises `InputError` if one has no tools to give."""
        await list_tools(self._agent, NO_PROMPT, visit, self._client)

    async def teach(self, part: Part, visit: Visit) -> Uses:
        """Have the agent read a part of the history, and give how the product's hooks and tools fared."""
        account = self._client.account
        account.transcript = Transcript()
        account.last_reply = None
        answer = None
        with account.clock.limit(self._timeout):
            answer = await self._agent.answer(lesson(part, visit.guide), visit, self._client)
        step = f"reading the history of {part.day}"
        self._check_ending(step, has_ended=answer is not None)
        if answer and answer.error:
            raise self.error(f"{self._kit.setup.name} failed while {step}. {answer.error}")
        if visit.harvest and visit.harvest.hook_error:
            self.hook_error = visit.harvest.hook_error
        return visit.count_uses(account.transcript)

    async def run(self, key: str, shell: str, visit: Visit) -> str:
        """Run one of the commands in the product's file, and give its output."""
        may_call_models = key != "export" and self._product.file.calls_models
        spec = self._agent.spec(visit, self._client.port if may_call_models else None)
        result = None
        with self._client.account.clock.limit(self._timeout):
            async with self._kit.setup.sandbox.open(spec) as session:
                command = Command(shell, self._kit.gateway(session, self._client.token), is_log=key != "export")
                ended = await session.run(self._agent.furnished(command, session, NO_PROMPT, visit))
                if not ended.exit_status:
                    await visit.before_closing(session)
                result = ended
        fault = self._client.account.fault
        has_succeeded = result is not None and not result.exit_status
        if key == "ingest" and has_succeeded and fault and fault.kind == "refused":
            await excuse(self._client)  # It did without that record, which is counted.
        self._check_ending(f"running its `{key}` command", has_ended=result is not None)
        assert result
        if result.exceeded:
            raise self.error(f"Its `{key}` command met the sandbox's limit on {result.exceeded}.")
        if result.exit_status:
            said = (result.stderr.strip() or result.stdout.strip())[-600:]
            raise self.error(f"Its `{key}` command exited with status {result.exit_status}. {said}")
        return result.stdout

    def _check_ending(self, step: str, has_ended: bool) -> None:
        """A program may go on after a failed call, and leave a hole in the store."""
        account = self._client.account
        if account.fault:
            raise ModelCallError(account.fault.reason)
        if not has_ended:
            raise self.error(f"It was still {step} after {self._timeout:g} s. Raise `timeout` in its file.")
        if account.refusals and not self._product.is_native:
            raise self.error(f"The gateway refused a request while it was {step}: {min(account.refusals)}")

    def error(self, cause: str) -> ProductError:
        return ProductError(f"The memory of {self._product.name} cannot be built. {cause}")

    def last_tool_result(self) -> str:
        transcript = self._client.account.transcript
        steps = reversed(transcript.steps) if transcript else ()
        return next((step.message.text[-400:] for step in steps if step.message.role == "tool"), "")
