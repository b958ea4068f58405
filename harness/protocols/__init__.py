"""Ways of asking and judging: the harness's own, and a benchmark's official one. Callers treat both alike."""

from collections.abc import Mapping
from pathlib import Path

from harness.errors import InputError
from harness.protocols.own import Protocol
from harness.suites.base import Benchmark

__all__ = ["Protocol", "checkout_to_repeat", "choose_protocol", "flags_to_repeat"]


def choose_protocol(benchmark: Benchmark, checkout: Path | None) -> Protocol:
    """Give the harness's own protocol, or the one in the checkout that --official names."""
    if checkout is None:
        return Protocol(benchmark.rubric)
    if not benchmark.official:
        raise InputError("This benchmark has no official protocol. Leave out --official.")
    from harness.protocols.official import OfficialProtocol

    return OfficialProtocol(benchmark.official(checkout))


def checkout_to_repeat(recorded_files: Mapping[str, str] | None, offered: Path | None) -> Path | None:
    """Give the checkout with which to ask an arm again, if its protocol was read from files."""
    if not recorded_files:
        return None
    if offered is None:
        raise InputError("This run was made with --official. Add --official, and name a clone of the benchmark.")
    return offered


def flags_to_repeat(recorded_files: Mapping[str, str] | None) -> str:
    """Give what a reviewer adds to a command, to ask an arm in the same way."""
    return " --official CHECKOUT" if recorded_files else ""
