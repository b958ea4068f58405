"""Replies that are saved as they arrive, so that work which has to start again is not paid for again."""

import shutil
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from harness import journal
from harness.cache import digest
from harness.gateway.downstream import WholeReply
from harness.gateway.upstream import Request

if TYPE_CHECKING:
    from harness.gateway.accounts import Account, Fault


class SavedReply(journal.Stored):
    body: str
    streamed: bool


class SavedReplies:
    """Serves one run of a program. A request that an earlier run made gets the reply that it got then."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._times_asked = Counter[str]()
        self._last_given: Path | None = None
        self._known_fault: Fault | None = None
        self.refused: set[str] = set()  # The requests that the provider would not take, for their content.

    async def serve(self, account: "Account", asked: Request, ask: Callable[[], Awaitable[WholeReply]]) -> WholeReply:
        wording = digest(asked.route.model.name, asked.wire.path, asked.body)[:32]
        self._times_asked[wording] += 1  # A program may ask twice in order to get two replies.
        file = self._folder / f"{wording}-{self._times_asked[wording]}.json"
        if file.exists():
            saved = journal.parse(file.read_bytes(), SavedReply, str(file))
            self._last_given = file
            return WholeReply(saved.body.encode(), streamed=saved.streamed)
        reply = await ask()
        fault = self._new_fault(account)
        if fault and fault.kind == "refused":
            self.refused.add(wording)
        if reply.status == 200 and not fault:
            self.refused.discard(wording)
            saved = SavedReply(body=reply.body.decode(errors="replace"), streamed=reply.streamed)
            self._folder.mkdir(exist_ok=True)
            journal.replace(file, saved.model_dump_json().encode())
            self._last_given = file
        return reply

    def forget_last(self) -> None:
        """Have the last request asked again. If the program could not read its reply, every run would fail on it."""
        if self._last_given:
            self._last_given.unlink(missing_ok=True)

    def forget_all(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _new_fault(self, account: "Account") -> "Fault | None":
        """Give the fault of the request that has just ended. It stays on the account while others end well."""
        if account.fault is self._known_fault:
            return None
        self._known_fault = account.fault
        return account.fault
