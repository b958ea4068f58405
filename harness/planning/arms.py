"""From an arm's settings to its system, and to the record that a run keeps of it."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from harness.cache import digest
from harness.errors import InputError
from harness.gateway.models import OFFLINE_MODEL, ModelInfo, describe_model
from harness.gateway.routes import Route, custom_url, find_login_route, find_route
from harness.planning.declare import Part, underscored, validated
from harness.planning.own_files import find_own_files, refuse_run_inside
from harness.planning.settings import Settings
from harness.planning.spec import ArmSpec
from harness.protocols import Protocol
from harness.store.kept import OwnFiles
from harness.store.records import ArmRecord, arm_slug
from harness.suites.base import Benchmark, Suite, View
from harness.suites.choose_view import ChosenView
from harness.suites.leaks import refuse_gold
from harness.systems.additions import Additions, read_additions
from harness.systems.base import IndexSpec, Options, Setup, System, SystemInfo
from harness.systems.baselines.reader import require_text
from harness.systems.choose import SystemChoice
from harness.systems.products.system import choose_memory, make_system, with_product
from leaderboard.identity import short_hash
from leaderboard.marks import Mark
from sandboxes import Limits, Sandbox

LONGEST_ID = 180


@dataclass(frozen=True)
class Ground:
    """What all the arms of a run share."""

    settings: Settings
    benchmark: Benchmark
    suite: Suite
    sandbox: Sandbox
    protocol: Protocol
    uncapped: frozenset[tuple[str, str | None]]  # The agents and models that a protocol's own cap on cost passes over.


@dataclass(frozen=True)
class Routes:
    """Where an arm's models are served. Each list begins with the one that its calls go to unless they name another."""

    answering: tuple[Route, ...] = ()
    indexing: tuple[Route, ...] = ()


@dataclass(frozen=True)
class Arm:
    """One arm, ready to run."""

    spec: ArmSpec
    record: ArmRecord
    setup: Setup
    choice: SystemChoice
    system: System
    info: SystemInfo
    own_view: bool
    own_files: Mapping[str, OwnFiles]  # By flag.

    @property
    def model(self) -> ModelInfo | None:
        return self.setup.model

    @property
    def indexer(self) -> ModelInfo | None:
        """The model that builds its index, if that is not its own."""
        return self.setup.index_model if self.record.index_model else None

    @property
    def view(self) -> View:
        return self.setup.view

    @property
    def additions(self) -> Additions:
        return self.setup.additions

    @property
    def models(self) -> tuple[str, ...]:
        if not self.model:
            return self.info.side_models
        own = (self.model.name, *self.info.side_models)
        return (*own, self.indexer.name) if self.indexer else own

    @property
    def timeout(self) -> float:
        return self.record.limits.get("timeout") or math.inf

    def with_record(self, **changes: object) -> "Arm":
        return replace(self, record=self.record.model_copy(update=changes))

    def find_routes(self) -> Routes:
        """Find where its models are served. Raises `InputError` if a key is missing."""
        if self.model is None:
            alone = tuple(find_route(name, self.info.side_server) for name in self.info.side_models)
            return Routes(alone, alone)
        if self.spec.login:
            own = find_login_route(self.spec.system, self.model, self.spec.base_url)
        else:
            own = find_route(self.model, self.spec.base_url, self.spec.api_key_env)
        sides = [self._side_route(name, own) for name in self.info.side_models]
        if not self.indexer:
            return Routes((own, *sides), (own, *sides))
        indexer = find_route(self.indexer, *self.spec.index_access)
        return Routes((own, *sides, indexer), (indexer, *sides))

    def _side_route(self, name: str, own: Route) -> Route:
        if name.startswith(f"{own.model.provider}/") and not (self.info.side_server or own.login):
            return replace(own, model=describe_model(name))
        return find_route(name, self.info.side_server)


def make_arm(spec: ArmSpec, ground: Ground, model: ModelInfo | None = None, indexer: ModelInfo | None = None) -> Arm:
    """Build an arm's system, and describe it. Its models are as the table has them, unless they are given."""
    choice = ground.protocol.system(spec.system, ground.suite)
    chosen = choose_memory(spec.memory, ground.benchmark)
    setup = _set_up(spec, ground, chosen, model or _listed_model(spec, choice), indexer)
    own_files = find_own_files(spec, setup.additions)
    refuse_run_inside(ground.settings.out, own_files)
    setup = with_product(setup)
    options = _options(spec, choice, ground.settings.shared_options)
    system = make_system(choice, setup, options)
    info = _with_written_view(system.info, setup)
    _check_fit(setup, info, chosen, ground.suite)
    record = _describe(spec, ground, choice, setup, info, options.model_copy(update=info.recorded_options))
    kept = {flag: files.kept_path for flag, files in own_files.items()}
    return Arm(spec, record.marked(kept=kept), setup, choice, system, info, chosen.is_own, own_files)


def _listed_model(spec: ArmSpec, choice: SystemChoice) -> ModelInfo | None:
    if spec.model is None:
        if choice.ranks_alone and (spec.base_url or spec.effort):
            raise InputError("--base-url and --effort need --model. For an embedder, use --option embedding_base_url.")
        if spec.agent_command or spec.system == "command" or choice.ranks_alone:
            return None
        raise InputError(
            f"{spec.system} needs a model. Add --model provider/name, or --model {OFFLINE_MODEL} to try it free."
        )
    model = describe_model(spec.model)
    return model.with_window(spec.context_window) if spec.context_window else model


def _set_up(
    spec: ArmSpec, ground: Ground, chosen: ChosenView, model: ModelInfo | None, indexer: ModelInfo | None
) -> Setup:
    suite = ground.suite
    additions = read_additions(spec.prompt, spec.files, spec.skills, spec.mcp)
    default_effort = ground.protocol.defaults(spec.system).effort if model and model.reasoning else None
    if model and spec.index_model:
        indexer = indexer or describe_model(spec.index_model)
    return Setup(
        name=spec.system,
        version=spec.version,
        model=model,
        effort=spec.effort or default_effort,
        memory=chosen.name,
        instructions=chosen.view.aliases(next(suite.corpora())).swap(suite.instructions),  # They give example ids.
        sandbox=ground.sandbox,
        server=custom_url(model, spec.base_url) if model else None,
        additions=additions,
        view=chosen.view,
        find_view=lambda name: choose_memory(name, ground.benchmark).view,
        asking=ground.protocol.asking(spec.system, chosen.name),
        settings=spec.chosen(),
        index_model=indexer,
        index_server=custom_url(indexer, spec.index_access[0]) if indexer else None,
    )


def _options(spec: ArmSpec, choice: SystemChoice, shared: Mapping[str, Any]) -> Options:
    given = {name: value for name, value in shared.items() if name in choice.options_type.model_fields}
    given |= underscored(spec.option)
    if spec.agent_command:
        given["command"] = spec.agent_command
    return validated(choice.options_type, given, f"{spec.system}'s option ")


def _with_written_view(info: SystemInfo, setup: Setup) -> SystemInfo:
    """Make a view that a model writes the agent's index, which any agent may share."""
    view = setup.view
    if not (view.uses_model and info.is_agent and setup.model):
        return info
    writer = digest(view.guide, view.version, setup.model.name, setup.server, setup.effort)
    return replace(info, index=IndexSpec(writer, family="views"))


def _check_fit(setup: Setup, info: SystemInfo, chosen: ChosenView, suite: Suite) -> None:
    name = setup.name
    if setup.version and setup.version != info.version:
        raise InputError(f"{name} has only one version here, {info.version}. Leave out @{setup.version}.")
    for kind in setup.additions.hashes:
        if kind not in info.takes:
            raise InputError(f"{name} cannot take --{kind}. Drop it, or give it only to other agents, in [[arms]].")
    if chosen.files and len({task.corpus for task in suite.tasks}) > 1:
        raise InputError(
            f"The view {chosen.name} is one folder, and each question here has its own corpus. Use a plug-in."
        )
    if chosen.view.uses_model and not setup.model:
        raise InputError(f"The view {chosen.name} is written by the arm's model. Add --model provider/name.")
    if info.scope == "gold" and not any(task.evidence for task in suite.tasks):
        raise InputError(f"{name} needs questions with evidence_ids, and these have none. Choose another agent.")
    if info.ranks_only and not any(task.evidence for task in suite.tasks):
        raise InputError(f"{name} needs a model here: the questions have no evidence_ids to recall. Add --model.")
    if info.scope == "pool" and not all(task.pool for task in suite.tasks):
        raise InputError(f"{name} needs a pool for each question. Add --split niah25 (or 50, 100, 200).")
    if not info.is_agent and info.scope != "none" and not setup.view.reads:
        raise InputError(f"The view {setup.memory} is files for an agent, and {name} opens none. Use --memory sgm.")
    if info.text_only:
        require_text(name, setup.view, suite.corpus(suite.tasks[0].corpus))
    refuse_gold([*setup.additions.sources, *chosen.files.values()], suite.tasks, suite.corpus)


def _describe(
    spec: ArmSpec, ground: Ground, choice: SystemChoice, setup: Setup, info: SystemInfo, options: Options
) -> ArmRecord:
    added = setup.additions.hashes
    settings = spec.chosen()
    if not (info.index and info.index.by_model):
        settings.pop("index_model", None)
    index_server = setup.index_server if "index_model" in settings else None
    addresses = [address.rstrip("/") for address in (setup.server, info.side_server, index_server) if address]
    recorded_options = options.model_dump(mode="json")
    return ArmRecord(
        id=arm_slug(spec.name or _title(choice, setup, ground.protocol, settings, options))[:LONGEST_ID] or "arm",
        name=spec.name or (" + ".join([choice.name, *added]) if added else None),
        version_of=spec.name,
        agent=choice.name,
        version=info.version if info.version.endswith(choice.revision) else f"{info.version}+{choice.revision}",
        kind=info.kind,
        floor=info.scope == "none",
        model=spec.model,
        effort=setup.effort,
        memory=setup.memory,
        options=recorded_options,
        settings=settings,
        repeats=ground.settings.repeats,
        prompt_hash=digest(info.prompt, ground.protocol.instructions_sent(ground.suite)),
        additions=added,
        view=_view_given(setup, info, ground.suite),
        server=short_hash(addresses) if addresses else None,
        limits=_limits(spec, ground, info),
        sandbox=ground.sandbox.name if info.sandboxed else None,
        marks=_marks(setup, info, ground.protocol),
        official=ground.protocol.files,
        spec=spec.stored() | {"option": recorded_options},
        source=ground.settings.source(),
    )


def _view_given(setup: Setup, info: SystemInfo, suite: Suite) -> str | None:
    if info.searches:
        return info.searches.fingerprint(suite, mounted=True)
    return "nothing" if info.scope == "none" else setup.view.fingerprint(suite, mounted=info.is_agent)


def _title(
    choice: SystemChoice, setup: Setup, protocol: Protocol, settings: Mapping[str, Any], options: Options
) -> str:
    """Name an arm by all that tells it from the usual one. Stored runs find their arms by this."""
    agent = f"{choice.name}@{setup.version}" if setup.version else choice.name
    model = setup.model.name if setup.model else None
    declared = ArmSpec.declared()
    shown = [declared[name].in_id.format(name=name, value=settings[name]) for name in sorted(settings)]
    changed = options.model_dump(mode="json", exclude_defaults=True) | setup.additions.hashes
    variant = digest(changed)[:6] if changed else None
    return "_".join(filter(None, (agent, model, setup.effort, setup.memory, protocol.name, *shown, variant)))


def _limits(spec: ArmSpec, ground: Ground, info: SystemInfo) -> dict[str, float | None]:
    defaults = asdict(ground.protocol.defaults(spec.system))
    if (spec.system, spec.model) in ground.uncapped:
        defaults["max_trial_cost"] = None
    limits = {name: value or defaults.get(name) for name, value in spec.values(Part.LIMIT).items()}
    return limits | asdict(Limits()) if info.sandboxed else limits


def _marks(setup: Setup, info: SystemInfo, protocol: Protocol) -> tuple[str, ...]:
    marks: list[str] = [Mark.CUSTOM_ENDPOINT] if setup.server else []
    marks += [*info.marks, *setup.view.marks]
    if setup.additions.hashes:
        marks.append(Mark.MODIFIED)
    return tuple(dict.fromkeys([*marks, *protocol.marks(setup)]))
