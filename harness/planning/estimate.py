"""--dry-run: the plan, and what it may cost."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean

from harness.console import print_table, print_wrapped
from harness.gateway.prices import Price, has_cost
from harness.planning.access import is_on_flat_fee
from harness.planning.arms import Arm
from harness.planning.manifest import planned_manifest, warn_of_retirements
from harness.planning.memory_estimate import MemoryWork, cost_of, describe_work, forecast_memories
from harness.planning.plan import Plan
from harness.planning.power import design_lines, forecast_power
from harness.planning.prompt_estimate import forecast_prompts
from harness.planning.resume import reruns
from harness.results.arms import ArmResult, TrialResult
from harness.results.costs import Spend
from harness.results.load import load_results
from harness.store.folder import RunFolder
from harness.store.records import ArmRecord, Manifest
from harness.suites.base import JUDGED, Task
from harness.systems.contents import Work
from harness.wire.messages import Json
from harness.wire.reply import Usage
from leaderboard.identity import differences, labels

# Millions of tokens for the 31 Hard questions: the least and the most in ATM-Bench's README at commit ef4e5df.
PUBLISHED: dict[tuple[str, ...], tuple[float, float]] = {
    ("codex", "sgm"): (15.5, 16.1),
    ("codex", "sgm", "xhigh"): (22.9, 22.9),
    ("codex", "raw"): (22.2, 22.2),
    ("claude-code", "sgm"): (4.4, 5.0),
    ("claude-code", "sgm", "max"): (6.9, 6.9),
    ("claude-code", "raw"): (17.0, 17.0),
    ("opencode", "sgm"): (8.5, 16.9),
    ("opencode", "raw"): (21.4, 21.4),
    ("pi", "sgm"): (7.1, 18.2),
    ("pi", "raw"): (20.8, 20.8),
    ("openclaw", "sgm"): (9.6, 9.6),
}
ANY_AGENT = (4.4, 22.9)
PUBLISHED_QUESTIONS = 31
# Their costs depend on how much was cached, which is not published. These are a call with 90% cached, and with 75%.
AGENT_CALLS = Usage(input=1_800, cache_read=18_000, output=200), Usage(input=4_600, cache_read=15_000, output=400)
ANSWER_TOKENS = 1_000
VERDICT = Usage(input=2_000, output=100)

Range = tuple[float, float]


@dataclass(frozen=True)
class Part:
    """One row of an estimate: an arm's trials, a memory's ingestion or searches, or a judge."""

    label: str
    to_run: int | None  # Trials or calls.
    cost_usd: Range | None
    basis: str


@dataclass(frozen=True)
class Estimate:
    trials: int
    to_run: int
    parts: list[Part]

    @property
    def known_cost(self) -> Range | None:
        known = [part.cost_usd for part in self.parts if part.cost_usd]
        if not known:
            return None
        return sum(low for low, _ in known), sum(high for _, high in known)

    @property
    def cost_usd(self) -> Range | None:
        """The least and the most. It is unknown if any part's is."""
        return self.known_cost if all(part.cost_usd for part in self.parts) else None


def dry_run(plan: Plan) -> Json:
    """Print what a plan may cost and could detect, and return the figures."""
    manifest = planned_manifest(plan, RunFolder(plan.settings.out))
    warn_of_retirements(plan.models, manifest.judge)
    estimate = _estimate(plan, manifest)
    _print(estimate, plan, manifest)
    detectable = forecast_power(plan).detectable
    return asdict(estimate) | {"cost_usd": estimate.cost_usd, "detectable_difference": detectable}


def _estimate(plan: Plan, manifest: Manifest) -> Estimate:
    folder = RunFolder(plan.settings.out)
    prices = {model: price.at(time.time()) for model, price in manifest.prices.items()}
    stored = load_results(folder.path).every_arm if folder.exists else []
    trials = {arm.record.id: arm.trials for arm in stored}
    again = {trial.key for trial in reruns(folder.started(), manifest, folder)}
    done = {
        arm.record.id: [r for r in trials.get(arm.record.id, ()) if r.trial.is_done and r.trial.key not in again]
        for arm in plan.arms
    }
    left = {name: _trials_left(plan, results) for name, results in done.items()}
    parts: list[Part] = []
    memories = forecast_memories(plan, left)
    for arm, label in zip(plan.arms, labels([arm.record.identity for arm in plan.arms]), strict=True):
        name = arm.record.id
        if arm.record.version_number > 1:
            label += f" v{arm.record.version_number}"
        cost, basis = _trial_cost(plan, arm, done[name], left[name], prices, stored)
        cap = arm.record.limits.get("max_trial_cost") or math.inf
        count = len(left[name])
        parts.append(Part(label, count, cost and (count * min(cost[0], cap), count * min(cost[1], cap)), basis))
        if name in memories:
            parts += _memory_parts(arm, label, memories[name], _is_measured(arm, done[name], prices), prices)
    to_run = sum(map(len, left.values()))
    parts += _judge_parts(plan, manifest, to_run, prices)
    return Estimate(len(plan.tasks) * plan.settings.repeats * len(plan.arms), to_run, parts)


def _print(estimate: Estimate, plan: Plan, manifest: Manifest) -> None:
    total = _about(estimate.cost_usd)
    if estimate.known_cost and not estimate.cost_usd:
        total += f" (the known parts: {_about(estimate.known_cost)})"
    embeds = any(arm.info.side_models for arm in plan.arms)
    print_wrapped(
        f"{manifest.benchmark}, {manifest.split_label}: {len(plan.arms)} arms x {len(plan.tasks)} questions x"
        f" {plan.settings.repeats} repeats = {estimate.trials} trials, {estimate.to_run} still to run."
    )
    print_wrapped(f"Estimated cost: {total}, without embeddings." if embeds else f"Estimated cost: {total}.")
    if any(map(is_on_flat_fee, plan.arms)):
        print_wrapped("For an arm on a subscription or a plan, that is what the API would have charged.")
    cells = (
        (part.label, "unknown" if part.to_run is None else str(part.to_run), _about(part.cost_usd))
        for part in estimate.parts
    )
    print_table(("Arm", "To run", "Cost, all repeats"), cells, 1)
    for part in estimate.parts:
        print_wrapped(f"{part.label}: {part.basis}")
    print_wrapped(
        "An estimate can be out by a factor of several. Run with --sample 3 first, and this uses what it cost."
    )
    for line in design_lines(plan):
        print_wrapped(line)
    print("Nothing was run or spent.")


def _judge_parts(plan: Plan, manifest: Manifest, to_run: int, prices: Mapping[str, Price]) -> Iterator[Part]:
    """Every judge scores the open answers. The first also checks each answer against its evidence."""
    open_share = fmean(task.qtype == JUDGED for task in plan.tasks)
    evidence_share = fmean(bool(task.evidence) for task in plan.tasks)
    for position, model in enumerate(manifest.judge.models if manifest.judge else ()):
        share = open_share + evidence_share if position == 0 else open_share
        verdicts = round(to_run * share)
        cost = _exactly(verdicts * prices[model].cost(VERDICT)) if model in prices else None
        yield Part(f"judge {model}", verdicts, cost, f"assumed {VERDICT.total:,} tokens a verdict")


def _trials_left(plan: Plan, done: list[TrialResult]) -> list[Task]:
    finished = {(result.trial.question, result.trial.repeat) for result in done}
    return [t for t in plan.tasks for repeat in range(plan.settings.repeats) if (t.question.id, repeat) not in finished]


def _memory_parts(
    arm: Arm, label: str, work: MemoryWork, measured: bool, prices: Mapping[str, Price]
) -> Iterator[Part]:
    """The mean of finished trials already holds their searches."""
    reader = arm.record.model or ""
    indexer = arm.record.index_model or reader
    stores = f", for {work.stores} {'store' if work.stores == 1 else 'stores'}"
    if work.shared:
        stores += f", of which {work.shared} already counted for another arm"
    parts = [("ingestion", work.ingestion, indexer, stores)]
    if work.searches != Work() and not measured:
        parts.append(("searches", work.searches, reader if work.reader_searches else indexer, ""))
    for name, part, model, note in parts:
        cost = cost_of(part, prices.get(model))
        unpriced = ", which has no known price" if cost is None else ""
        paid = f", by {model}{unpriced}" if part and part.calls else ""
        calls = None if part is None else math.ceil(round(part.calls, 6))
        basis = describe_work(part) + paid + note
        yield Part(f"{label} {name}", calls, None if cost is None else _exactly(cost), basis)


def _is_measured(arm: Arm, done: list[TrialResult], prices: Mapping[str, Price]) -> bool:
    priced = arm.model and has_cost(arm.model.name, prices)
    return bool(done and priced) and all(result.spend.cost is not None for result in done)


def _trial_cost(
    plan: Plan,
    arm: Arm,
    done: list[TrialResult],
    left: list[Task],
    prices: Mapping[str, Price],
    stored: Sequence[ArmResult],
) -> tuple[Range | None, str]:
    if arm.model is None:
        return (0, 0), "no model"
    if _is_measured(arm, done, prices):
        return _mean_cost(done), f"mean of its {len(done)} finished trials"
    sibling = _sibling(arm, stored, prices) if arm.info.is_agent else None
    if sibling:
        paid = _paid_trials(sibling)
        return _mean_cost(paid), f"mean of the {len(paid)} finished trials of {sibling.label}"
    price = prices.get(arm.model.name)
    if price is None:
        return None, "no known price"
    if arm.info.is_agent:
        return _agent_cost(arm.record, price)
    return _reading_cost(plan, arm, left or list(plan.tasks), price)


def _sibling(arm: Arm, stored: Sequence[ArmResult], prices: Mapping[str, Price]) -> ArmResult | None:
    """Find the most similar agent that has run on the same model. An arm's own latest version is the best."""
    record = arm.record
    agents = [other for other in stored if other.record.kind == record.kind and other.record.model == record.model]
    measured = [other for other in agents if _is_measured(arm, _paid_trials(other), prices)]

    def distance(other: ArmResult) -> tuple[bool, bool, int, int]:
        known = other.record
        found = differences(known.identity, record.identity)
        return known.agent != record.agent, known.line != record.line, len(found), -known.version_number

    return min(measured, key=distance, default=None)


def _paid_trials(arm: ArmResult) -> list[TrialResult]:
    return [result for result in arm.trials if result.trial.is_done and result.spend.calls]


def _mean_cost(trials: Sequence[TrialResult]) -> Range:
    return _exactly(fmean(result.spend.cost or 0 for result in trials))


def _exactly(cost: float) -> Range:
    return cost, cost


def _reading_cost(plan: Plan, arm: Arm, left: list[Task], price: Price) -> tuple[Range, str]:
    """Price each prompt alone, since a price's tiers depend on one request's length."""
    prompts, how = forecast_prompts(plan, arm, left)
    costs = (prompt.trials * price.cost(Usage(input=prompt.tokens, output=ANSWER_TOKENS)) for prompt in prompts)
    cost = sum(costs) / len(left)
    tokens = sum(prompt.trials * prompt.tokens for prompt in prompts) / len(left)
    basis = f"{tokens:,.0f} tokens in a trial, {how}, none of them cached, and {ANSWER_TOKENS:,} out a call"
    return _exactly(cost), basis


def _agent_cost(arm: ArmRecord, price: Price) -> tuple[Range, str]:
    view = "raw" if arm.memory == "raw" else "sgm"
    key = next((key for key in ((arm.agent, view, str(arm.effort)), (arm.agent, view)) if key in PUBLISHED), None)
    tokens = [millions * 1e6 / PUBLISHED_QUESTIONS for millions in (PUBLISHED[key] if key else ANY_AGENT)]
    low, high = (count / call.total * price.cost(call) for count, call in zip(tokens, AGENT_CALLS, strict=True))
    counts = " to ".join(dict.fromkeys(f"{round(count, -3):,.0f}" for count in tokens))
    basis = f"{counts} tokens a trial, as published for {', '.join(key or ['other agents'])} on ATM-Bench Hard"
    return (low, high), basis


def _about(cost: Range | None) -> str:
    return " to ".join(dict.fromkeys(str(Spend(cost=end, estimated=True)) for end in cost or [None]))
