"""A whole run, from settings to a filled folder."""

import resource
import threading
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib.util import find_spec

import anyio

from harness.console import warn
from harness.errors import MissingExtraError
from harness.gateway.ledger import Ledger
from harness.gateway.routes import Route
from harness.gateway.server import open_gateway
from harness.planning.arms import Routes
from harness.planning.judge import find_judge_routes
from harness.planning.manifest import judge_to_ask, planned_manifest, warn_of_retirements
from harness.planning.parts import divide
from harness.planning.plan import Plan
from harness.planning.power import announce_design
from harness.planning.resume import reruns, with_image, withheld
from harness.planning.versions import announce_versions
from harness.running.attempts import open_runner
from harness.running.judging import Judging
from harness.running.loop import TrialLoop
from harness.running.preflight import check_judge, install_all
from harness.store.folder import RunFolder
from harness.store.kept import keep
from harness.store.records import Manifest
from harness.store.tested import with_tested
from harness.suites.base import JUDGED
from harness.systems.agents.capacity import choose_jobs
from harness.threads import in_thread


def execute(plan: Plan, cancelled: threading.Event | None = None) -> None:
    """Run a plan, until it ends or another thread sets `cancelled`. Every check comes before anything is spent."""
    folder = RunFolder(plan.settings.out)
    here = not plan.settings.cluster  # On a cluster, workers check themselves.
    if not (here or find_spec("distributed")):
        raise MissingExtraError("--cluster", "cluster")
    judge = judge_to_ask(plan, folder)
    warn_of_retirements(plan.models, judge)
    routes = {arm.record.id: arm.find_routes() for arm in plan.arms if here}
    judge_routes = find_judge_routes(judge)
    if here and plan.sandboxed:
        plan.sandbox.check()
    with folder.locked():
        manifest = planned_manifest(plan, folder)
        for warning in plan.suite.warnings:
            warn(warning)
        announce_design(plan)
        if plan.sandboxed and not plan.sandbox.isolated:
            warn("The local sandbox gives no isolation: agents can read and change your files. Results are marked.")
        has_service = any(arm.info.index and arm.info.index.is_remote for arm in plan.arms)
        if plan.settings.max_cost is not None and has_service:
            warn("--max-cost cannot limit what a memory service spends outside the gateway.")
        manifest = with_image(manifest, plan, install_all(plan) if here else None)
        manifest = with_tested(manifest, [arm.record for arm in plan.arms], plan.tasks, divide(plan.suite.tasks).test)
        manifest = manifest.model_copy(update={"max_cost": plan.settings.max_cost})
        stored = folder.started()
        announce_versions(plan, stored)
        again = reruns(stored, manifest, folder)
        for trial in [*withheld(folder), *again]:
            folder.append(trial)
        folder.write_manifest(manifest)
        for arm in plan.arms:
            for files in arm.own_files.values():
                keep(folder.path, files)
        _allow_many_files()
        work = partial(_run, plan, manifest, folder, routes, judge_routes)
        anyio.run(partial(_until_set, cancelled, work) if cancelled else work)


async def _until_set(cancelled: threading.Event, work: Callable[[], Awaitable[None]]) -> None:
    async def watch() -> None:
        await in_thread(cancelled.wait)
        group.cancel_scope.cancel()

    async with anyio.create_task_group() as group:
        group.start_soon(watch)
        await work()
        group.cancel_scope.cancel()


async def _run(
    plan: Plan,
    manifest: Manifest,
    folder: RunFolder,
    routes: Mapping[str, Routes],
    judge_routes: Mapping[str, Route],
) -> None:
    settings = plan.settings
    ledger = Ledger(folder.ledger_path, manifest.prices, settings.max_cost)
    loop = TrialLoop(plan, manifest, folder, ledger)
    async with open_gateway(ledger, manifest.prices, settings.retry_wait, settings.idle_timeout) as gateway:
        judging = Judging(folder, plan.benchmark, manifest.judge, judge_routes, gateway)

        async def preflight(check: Callable[[], Awaitable[None]]) -> None:
            if loop.to_do and not ledger.exhausted:
                await check()
                if manifest.judge:
                    needed = any(task.qtype == JUDGED for task in plan.tasks)
                    await check_judge(manifest.judge, judge_routes, judging, plan.arms[0].record.id, needed)

        if settings.cluster:
            from harness.running.cluster.coordinator import open_cluster

            async with open_cluster(plan, manifest, folder, ledger, gateway) as cluster:
                await preflight(cluster.check)
                folder.write_manifest(with_image(cluster.with_plans_marked(manifest), plan, cluster.environment))
                jobs = settings.jobs if "jobs" in settings.model_fields_set else sum(cluster.threads.values())
                await loop.run(cluster.attempt, judging, gateway, jobs)
        else:
            async with open_runner(plan, routes, gateway, folder.append) as runner:
                await preflight(runner.check)
                jobs = settings.jobs
                if plan.sandboxed:
                    jobs = choose_jobs(plan.sandbox, jobs, is_default="jobs" not in settings.model_fields_set)
                await loop.run(runner.attempt, judging, gateway, jobs)
    if gateway.stop_reason:
        warn(f"The run stopped. {gateway.stop_reason}")
    elif ledger.exhausted:
        warn(f"The run has spent its cap of {settings.max_cost:g} USD. Raise --max-cost to go on.")


def _allow_many_files() -> None:
    """Raise the limit on open files. Each trial holds about a dozen descriptors, and macOS starts with 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 8192) if hard > 0 else 8192), hard))
