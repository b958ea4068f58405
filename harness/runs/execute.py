"""A whole run, from settings to a filled folder."""

import resource
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec

import anyio

from harness.console import warn
from harness.errors import MissingExtraError
from harness.gateway.ledger import Ledger
from harness.gateway.routes import Route
from harness.gateway.server import open_gateway
from harness.runs.attempts import open_bench
from harness.runs.folder import RunFolder
from harness.runs.judging import Panel, choose_judge, find_judge_routes
from harness.runs.loop import TrialLoop
from harness.runs.plan import Plan
from harness.runs.preflight import equip, prove_judge
from harness.runs.pricing import with_prices
from harness.runs.records import Manifest, Trial
from harness.runs.resume import extend


def planned_manifest(plan: Plan, folder: RunFolder) -> Manifest:
    """What the folder will describe. Raises `InputError` if it holds another run."""
    settings = plan.settings
    manifest = plan.manifest().model_copy(update={"judge": choose_judge(settings, plan.suite.rubric)})
    if folder.exists:
        stored = folder.manifest()
        # With no trial and no charge, it was a start that failed: the user may be correcting a model's name.
        if any(folder.rows(Trial)) or any(call.purpose != "preflight" for call in folder.calls()):
            manifest = extend(stored, manifest, folder.path)
    models = (model for arm in plan.arms for model in arm.models)
    return with_prices(manifest, settings, models, settings.max_trial_cost)


def execute(plan: Plan) -> None:
    """Every check comes before anything is written or spent. On a cluster, the workers check themselves."""
    folder, here = RunFolder(plan.settings.out), not plan.settings.cluster
    if not (here or find_spec("distributed")):
        raise MissingExtraError("--cluster", "cluster")
    routes = {arm.record.id: arm.find_routes() for arm in plan.arms if here}
    judge_routes = find_judge_routes(choose_judge(plan.settings, plan.suite.rubric))
    if here and plan.sandboxed:
        plan.sandbox.check()
    with folder.locked():
        manifest = planned_manifest(plan, folder)
        for warning in plan.suite.warnings:
            warn(warning)
        if any("no isolation" in arm.record.marks for arm in plan.arms):
            warn("The local sandbox gives no isolation: agents can read and change your files. Results are marked.")
        manifest = _with_environment(manifest, equip(plan) if here else None)
        folder.write_manifest(manifest)
        _allow_many_files()
        anyio.run(_run, plan, manifest, folder, routes, judge_routes)


async def _run(
    plan: Plan,
    manifest: Manifest,
    folder: RunFolder,
    routes: Mapping[str, Sequence[Route]],
    judge_routes: Mapping[str, Route],
) -> None:
    settings = plan.settings
    ledger = Ledger(folder.ledger_path, manifest.prices, settings.max_cost)
    loop = TrialLoop(plan, manifest, folder, ledger)
    async with open_gateway(ledger, manifest.prices, settings.retry_wait) as gateway:
        panel = Panel(folder, manifest.judge, judge_routes, gateway)

        async def preflight(prove: Callable[[], Awaitable[None]]) -> None:
            if loop.to_do and not ledger.exhausted:
                await prove()
                if manifest.judge:
                    await prove_judge(manifest.judge, judge_routes, panel, plan.arms[0].record.id)

        if settings.cluster:
            from harness.cluster.coordinator import open_cluster

            async with open_cluster(plan, manifest, folder, ledger, gateway) as cluster:
                await preflight(cluster.prove)
                folder.write_manifest(_with_environment(manifest, cluster.environment))
                jobs = settings.jobs if "jobs" in settings.model_fields_set else sum(cluster.threads.values())
                await loop.run(cluster.attempt, panel, gateway, jobs)
        else:
            async with open_bench(plan, routes, gateway, folder.append) as bench:
                await preflight(bench.prove)
                await loop.run(bench.attempt, panel, gateway, settings.jobs)
    if gateway.stop_reason:
        warn(f"The run stopped. {gateway.stop_reason}")
    elif ledger.exhausted:
        warn(f"The run has spent its cap of {settings.max_cost:g} USD. Raise --max-cost to go on.")


def _with_environment(manifest: Manifest, environment: str | None) -> Manifest:
    arms = [
        arm.model_copy(update={"environment": arm.environment or environment}) if arm.sandbox else arm
        for arm in manifest.arms
    ]
    return manifest.model_copy(update={"arms": tuple(arms)})


def _allow_many_files() -> None:
    """Each trial holds about a dozen descriptors, and macOS starts with 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 8192) if hard > 0 else 8192), hard))
