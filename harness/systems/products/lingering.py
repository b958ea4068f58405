"""Hooks and commands often leave their work to a process in the background, which would end with the sandbox."""

from dataclasses import replace

from harness.gateway.accounts import Account
from sandboxes import Command

IDLE_SECONDS = 120  # What is idle for so long is taken for a server that never ends.
TICK_SECONDS = 0.2
IDLE = "atm-harness: idle"
SCRIPT = """\
(
export ATM_INGESTING=$$
{shell}
)
status=$?
(( status == 0 )) || exit $status
while left=$(grep -lsxz "ATM_INGESTING=$$" /proc/[0-9]*/environ); [[ $left ]]; do
    grep -qs '^State:.[RD]' ${{left//environ/task/*/status}} || printf '\\n%s\\n' '{idle}'
    sleep {tick}
done"""


def with_its_background(command: Command, account: Account) -> Command:
    """Have a command last until the processes that it started have ended, or are idle."""
    shell = SCRIPT.format(shell=command.shell, idle=IDLE, tick=TICK_SECONDS)
    return replace(command, shell=shell, is_last_line=Patience(account).is_spent)


class Patience:
    """Counts idle time since the last model call. To the sandbox, a wait for the model looks like idleness."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._last_reply = account.last_reply
        self._idle_ticks = 0

    def is_spent(self, line: str) -> bool:
        account = self._account
        if account.clock.is_held or account.last_reply is not self._last_reply:
            self._last_reply = account.last_reply
            self._idle_ticks = 0
        elif line == IDLE:
            self._idle_ticks += 1
        return self._idle_ticks * TICK_SECONDS >= IDLE_SECONDS
