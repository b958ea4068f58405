"""Judging a stored run, with no agent."""

from collections.abc import Iterator, Mapping

import anyio

from harness.console import progress, warn
from harness.errors import InputError
from harness.gateway.ledger import Ledger
from harness.gateway.routes import Route
from harness.gateway.server import open_gateway
from harness.planning.judge import find_judge_routes
from harness.planning.manifest import warn_of_retirements, with_prices
from harness.planning.settings import JudgeSettings
from harness.results.load import benchmark_of
from harness.running.judging import Judging
from harness.running.preflight import check_judge
from harness.store.folder import RunFolder
from harness.store.records import JudgeRecord, Manifest, Trial


def judge_run(folder: RunFolder, judge: JudgeRecord | None, settings: JudgeSettings) -> None:
    """Make this the run's judge, and obtain its verdicts. The caller holds the folder's lock."""
    if judge and judge.needs_facts and not all(task.facts for task in folder.manifest().tasks):
        raise InputError(
            f"{folder.path} is from a release that did not store all that the official judge is told. Export it with "
            "--format csv, and grade those answers with `atm-harness score --official`."
        )
    warn_of_retirements((), judge)
    routes = find_judge_routes(judge)
    manifest = with_prices(folder.manifest().model_copy(update={"judge": judge}), settings, ())
    anyio.run(_judge_all, folder, manifest, routes, settings)


async def _judge_all(
    folder: RunFolder, manifest: Manifest, routes: Mapping[str, Route], settings: JudgeSettings
) -> None:
    tasks = {task.question.id: task for task in manifest.tasks}
    trials = folder.standing_trials()
    ledger = Ledger(folder.ledger_path, manifest.prices, settings.max_cost)
    done = 0

    async def work(queue: Iterator[Trial]) -> None:
        nonlocal done
        for trial in queue:
            await judging.score(tasks[trial.question], trial)
            done = done + 1
            report(done, len(trials))

    async with open_gateway(ledger, manifest.prices, settings.retry_wait, settings.idle_timeout) as gateway:
        judging = Judging(folder, benchmark_of(folder, manifest), manifest.judge, routes, gateway)
        queue = iter(trials)
        old = folder.manifest().judge
        new = manifest.judge
        if old and new:  # A typing error must not displace a good judge.
            added = {
                model: route
                for model, route in routes.items()
                if model not in old.efforts or old.servers.get(model) != new.servers.get(model)
            }
            await check_judge(new, added, judging, manifest.arms[0].id)
        folder.write_manifest(manifest)
        with progress("Judging") as report:
            async with anyio.create_task_group() as group:
                for _ in range(settings.jobs):
                    group.start_soon(work, queue)
    if gateway.stop_reason or ledger.exhausted:
        warn(gateway.stop_reason or "The run has spent --max-cost. Raise it to judge the rest.")
