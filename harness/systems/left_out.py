"""A record that the provider will not take is left out of an index. Many such records leave the arm with no score."""

import time

from harness.errors import HarnessError
from harness.gateway.accounts import Account, Fault
from harness.gateway.client import ModelCallError, ModelClient

ONE_IN = 10  # Of the records, the most that may be left out.
EARLY = 10  # So many may be left out before the share is judged, since like records come together.
FIXES = {
    "refused": "Ask the provider why, or choose another model to build it.",
    "over_limit": "Give the model a larger window, or choose another model to build it.",
    "no_answer": "Lower the effort, or choose another model to build it.",
}
GREETING = [{"role": "user", "content": "Good morning. Reply with one word."}]


def is_of_one_record(fault: Fault | None) -> bool:
    """Tell whether a fault may be the doing of the record that was sent. A limit of the account's is not."""
    return fault is not None and fault.kind in FIXES and not fault.final and not fault.limit


def forget_fault(account: Account) -> None:
    """Clear a fault that is not final, so that the next call is judged by itself."""
    recovers = account.recovers
    account.recovers = True
    account.recover(time.monotonic())
    account.recovers = recovers


async def excuse(client: ModelClient) -> str:
    """Take the account's fault for that of one record, and give its cause and fix. Raises if it is not."""
    fault = client.account.fault
    if fault is None or not is_of_one_record(fault):
        raise ModelCallError(fault.reason if fault else "The model call failed.")
    forget_fault(client.account)
    if fault.kind == "refused" and not client.account.login:  # The harness makes no call of its own on a login.
        await _check_not_blocked(client)
    return f"{fault.reason} {FIXES[fault.kind]}"


def most_left_out(total: int) -> int:
    """Give how many of a corpus's records may be left out. One may, unless it is a large part of a tiny corpus."""
    return max(total // ONE_IN, 1 if total > 2 else 0)


def are_many(left_out: int, tried: int, total: int) -> bool:
    """Tell whether the fault is the account's or the window's. It is known early, so that no more is paid for."""
    return left_out > min(most_left_out(total), max(EARLY, tried // ONE_IN))


def too_many(left_out: int, tried: int, cause: str) -> HarnessError:
    return HarnessError(
        f"The index cannot be built: the provider would not take {left_out:,} of {tried:,} records, which is too many"
        f" to leave out. The last: {cause} A resume asks for them again."
    )


async def _check_not_blocked(client: ModelClient) -> None:
    """A blocked account is refused in the same words as a record, but is refused everything."""
    try:
        await client.chat(GREETING)
    except ModelCallError as error:
        fault = client.account.fault
        if fault is None or fault.kind != "refused":
            raise
        forget_fault(client.account)
        raise HarnessError(
            f"The index cannot be built: even a greeting is refused, so the account is blocked. {error}"
            " Ask the provider, and then resume."
        ) from error
