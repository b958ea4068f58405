"""Faults that the command line reports as a short message. Each message names the cause and the fix."""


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
