"""Planning a recorded arm again, with no key, and without running on the host what the reviewer has not asked for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.console import warn
from harness.errors import InputError
from harness.gateway.models import describe_model
from harness.gateway.routes import Route
from harness.planning.arms import Arm, Routes, make_arm
from harness.planning.declare import Refers, validated
from harness.planning.plan import Plan, make_plan
from harness.planning.settings import Settings
from harness.planning.spec import ArmSpec
from harness.planning.windows import with_recorded_windows
from harness.plugins import FILE_NAME, list_plugins
from harness.protocols import checkout_to_repeat
from harness.replay.source import Source
from harness.results.arms import ArmResult
from harness.store.kept import kept_spec
from harness.store.records import ArmRecord
from harness.suites.choose_view import NAMED
from harness.systems.agents.adapter import EXACT_VERSION
from harness.systems.agents.declared import base_name
from leaderboard.identity import differences
from sandboxes import SandboxError, create_sandbox

ASK = "Read it, and add --run-plugins if you trust it."


@dataclass(frozen=True)
class Choices:
    """The flags of `replay`."""

    data: Path
    arm: str | None = None
    ids: tuple[str, ...] = ()
    sample: int | None = None
    seed: int = 0
    questions: Path | None = None
    official: Path | None = None
    sandbox: str | None = None
    image: str | None = None
    jobs: int = 4
    run_plugins: bool = False


class CannotReplayError(Exception):
    """Says why an arm cannot be replayed."""


def plan_ground(source: Source, record: ArmRecord, choices: Choices) -> Plan:
    """Load the questions, the protocol and the sandbox that an arm had. The plan has no arms yet."""
    stored = record.source
    checkout = checkout_to_repeat(record.official, choices.official or _recorded_path(record, "official"))
    questions = choices.questions or _recorded_path(record, "questions")
    given = {
        "data": choices.data,
        "out": source.path,
        "benchmark": source.benchmark(choices.run_plugins),
        "split": stored.get("split"),
        "questions": questions,
        "official": checkout,
        "sandbox": choices.sandbox or _sandbox(source, record),
        "image": choices.image or (stored.get("image") if source.is_own(record) else None),
    }
    return make_plan(validated(Settings, {name: value for name, value in given.items() if value is not None}))


def plan_arm(source: Source, stored: ArmResult, ground: Plan, choices: Choices) -> Plan:
    """Give a plan of that one arm. Raises `CannotReplayError`."""
    record = stored.record
    if not record.metered:
        raise CannotReplayError("Its answers were made elsewhere, and only scored here.")
    if stored.stores.unmetered or (stored.index and stored.index.calls):
        raise CannotReplayError("A model or a service built its memory, and a run does not keep those replies.")
    is_trusted = source.is_own(record) or choices.run_plugins
    try:
        spec = validated(ArmSpec, _spec(source, record), "Its setting ")
        if not is_trusted:
            _refuse_host_code(_host_code(spec))
        known = ground.protocol.system(spec.system, ground.suite).options_type.model_fields
        spec = spec.model_copy(update={"option": {name: value for name, value in spec.option.items() if name in known}})
        if not is_trusted:
            defaults = {name: field.default for name, field in known.items()}
            _refuse_host_code(_loaded_options(spec, defaults))
        plan = with_recorded_windows(replace(ground, arms=[make_arm(spec, ground)]), [record])
    except InputError as error:
        raise CannotReplayError(str(error)) from None
    (arm,) = plan.arms
    index = arm.info.index
    if arm.view.uses_model or (index and (index.by_model or index.is_remote)):
        raise CannotReplayError("A model or a service built its memory, and a run does not keep those replies.")
    changed = differences(record.identity.without("image"), arm.record.identity)
    changed = [name for name in changed if name not in ("server", "sandbox")]
    if changed and not record.view_is_inferred:
        warn(f"{stored.label} now differs from its record in: {', '.join(changed)}.")
    limits = arm.record.limits | {"timeout": record.limits.get("timeout"), "max_trial_cost": None}
    return replace(plan, arms=[arm.with_record(limits=limits)])


def keyless_routes(arm: Arm) -> Routes:
    if arm.model is None:
        return Routes()
    routes = tuple(Route(model, "offline") for model in (arm.model, *map(describe_model, arm.models[1:])))
    return Routes(routes, routes)


def placed_spec(run: Path, record: ArmRecord) -> dict[str, Any]:
    """Give an arm's settings, with the run's copies of its files, or else the places where those were."""
    return _as_given(record) | {flag: value for flag, value in kept_spec(run, record).items() if flag in record.kept}


def at_recorded_version(spec: dict[str, Any], record: ArmRecord) -> dict[str, Any]:
    """Name the version of an arm's agent, since a later release may pin another."""
    if spec.get("agent") in list_plugins("agents") and re.fullmatch(EXACT_VERSION, record.version or ""):
        return spec | {"agent": f"{spec['agent']}@{record.version}"}
    return spec


def _spec(source: Source, record: ArmRecord) -> dict[str, Any]:
    spec = placed_spec(source.path, record)
    given = _as_given(record)
    if not source.is_own(record):
        outside = [str(spec[flag]) for flag in _paths(record.spec) if flag not in record.kept]
        if outside:
            raise CannotReplayError(
                f"It names {outside[0]}, of which it has no copy. If this is a run of your own, `atm-harness trust` it."
            )
    elif "memory" in record.kept and not record.superseded and _paths(given)["memory"].exists():
        spec["memory"] = given["memory"]  # A view is taken as it is today, as the harness's own are.
    private = {name for name, setting in ArmSpec.declared().items() if setting.private}
    return {name: value for name, value in at_recorded_version(spec, record).items() if name not in private}


def _as_given(record: ArmRecord) -> dict[str, Any]:
    """Give an arm's settings, with each path taken from the folder that its run was started in."""
    spec = dict(record.spec)
    for flag, path in _paths(spec).items():
        name, equals, _ = spec[flag].partition("=") if flag == "memory" else ("", "", "")
        plugin = FILE_NAME.fullmatch(spec[flag])
        placed = Path(record.source.get("started_in", ""), path.expanduser())
        spec[flag] = (f"{name}=" if equals else "") + str(placed) + (f":{plugin[2]}" if plugin else "")
    return spec


def _paths(spec: dict[str, Any]) -> dict[str, Path]:
    """Give the file or the folder that each setting names, if it names one."""
    found = {}
    for flag, setting in ArmSpec.declared().items():
        text = spec.get(flag)
        if not (setting.refers and isinstance(text, str)):
            continue
        named = NAMED.fullmatch(text) if flag == "memory" else None
        text = named[2] if named else text
        plugin = FILE_NAME.fullmatch(text)
        if plugin or named or setting.refers is Refers.PATH or text.lower().endswith(".toml"):
            found[flag] = Path(plugin[1] if plugin else text)
    return found


def _recorded_path(record: ArmRecord, flag: str) -> Path | None:
    if not record.source.get(flag):
        return None
    path = Path(record.source.get("started_in", ""), record.source[flag])
    return path if path.exists() else None


def _sandbox(source: Source, record: ArmRecord) -> str:
    """Choose the recorded sandbox, unless that would run someone else's commands with no isolation."""
    recorded = record.sandbox or "docker"
    if recorded != "local" or source.is_own(record):
        return recorded
    try:
        create_sandbox("docker").check()
    except SandboxError:
        return "bubblewrap"
    return "docker"


def _host_code(spec: ArmSpec) -> Iterator[str]:
    yield from (name for name in (spec.agent, spec.memory) if FILE_NAME.fullmatch(name))
    if spec.memory.lower().endswith(".toml"):  # A product's packages are installed here.
        yield spec.memory
    base = base_name(spec.system)
    if FILE_NAME.fullmatch(base):
        yield base


def _loaded_options(spec: ArmSpec, defaults: dict[str, Any]) -> Iterator[str]:
    """List the options that may name a model, a file or an address, which this process would load or call."""
    for name, value in spec.option.items():
        if name != "command" and value != defaults[name] and re.search(r"[/\\]|\.py\b", str(value)):
            yield f"what its option {name} names ({value})"


def _refuse_host_code(named: Iterator[str]) -> None:
    first = next(named, None)
    if first:
        raise CannotReplayError(f"It needs {first}, which would run outside the sandbox. {ASK}")
