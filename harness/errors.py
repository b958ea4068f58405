"""Faults that the command line reports as a short message. Each message names the cause and the fix."""

import errno


class HarnessError(Exception):
    """Something failed that was not the input's fault."""

    exit_status = 1


class InputError(HarnessError):
    """A flag, file, key or prerequisite is wrong or missing."""

    exit_status = 2


class MissingExtraError(InputError):
    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the '{extra}' extra. In the atm-harness checkout, run: pip install '.[{extra}]'"
        )


def sole_error(error: BaseException) -> BaseException:
    """The first fault inside a task group's bundle."""
    return sole_error(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def is_disk_full(error: BaseException) -> bool:
    cause = sole_error(error)
    return isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def describe(error: BaseException) -> str:
    cause = sole_error(error)
    return str(cause) if isinstance(cause, HarnessError) else f"{type(cause).__name__}: {cause}"


def refuse_newer(file: object, version: object, known: int) -> None:
    if isinstance(version, int) and version > known:
        raise InputError(f"{file} has format {version}, and this atm-harness reads up to {known}. Upgrade it.")
