"""What an arm's tokens cost."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from harness.results.arms import ArmResult
from harness.results.costs import Spend
from harness.results.report.section import Section
from harness.systems.base import SHARED_CALL
from leaderboard.entry import Tokens


@dataclass(frozen=True)
class Bill:
    """What the attempts that stand were billed. It is unknown for answers that were made elsewhere."""

    cost_usd: float | None
    tokens: dict[str, int | None]
    calls: int | None
    estimated: bool

    @staticmethod
    def of_spend(arm: ArmResult, spend: Spend) -> "Bill":
        if not arm.record.metered:
            return Bill(None, dict.fromkeys(Tokens.model_fields), None, spend.estimated)
        return Bill(in_dollars(spend.cost), spend.tokens.model_dump(), spend.calls, spend.estimated)


@dataclass(frozen=True)
class Spending(Bill, Section):
    standalone_cost_usd: float | None
    judge_cost_usd: float | None
    wasted_cost_usd: float | None
    running_cost_usd: float | None
    preflight_cost_usd: float | None
    index_cost_usd: float | None
    index_reused_cost_usd: float | None
    index_seconds: float | None
    index_calls_model: bool
    estimated_costs: list[str]

    @classmethod
    def of(cls, arm: ArmResult) -> Self:
        apart = {
            "judge_cost_usd": arm.judging,
            "wasted_cost_usd": arm.wasted if arm.record.metered else None,
            "running_cost_usd": arm.under_way,
            "preflight_cost_usd": arm.preflight,
            "index_cost_usd": arm.index,
            "index_reused_cost_usd": arm.index_reused if arm.index else None,
        }
        costs: dict[str, Any] = {name: in_dollars(spend.cost) if spend else None for name, spend in apart.items()}
        every = {"cost_usd": arm.spend} | apart
        return cls(
            **vars(Bill.of_spend(arm, arm.spend)),
            **costs,
            standalone_cost_usd=in_dollars(arm.one_pass.cost),
            index_seconds=arm.index_seconds,
            index_calls_model=arm.index_calls_model,
            estimated_costs=[name for name, spend in every.items() if spend and spend.estimated],
        )

    def lines(self, arm: ArmResult) -> Iterator[str]:
        if arm.index:
            took = "unfinished" if self.index_seconds is None else f"{self.index_seconds:.1f} s"
            reused = f", of which another arm or run paid {arm.index_reused}" if arm.index_reused.cost else ""
            yield f"Index: {took}, {arm.index}{reused}"
        bills = {
            "answers": arm.spend,
            "judge": arm.judging,
            "wasted": arm.wasted,
            "preflight": arm.preflight,
            "still running": arm.under_way,
        }
        billed = [f"{name} {spend}" for name, spend in bills.items() if spend.cost != 0]
        if billed:
            yield f"Cost of all repeats: {', '.join(billed)}"

    def warnings(self, arm: ArmResult) -> Iterator[str]:
        answered = [result for result in arm.trials if result.trial.status == "answered"]
        unpaid = [result for result in answered if not result.spend.calls and not result.trial.notes.get(SHARED_CALL)]
        if arm.record.metered and unpaid:
            yield f"{len(unpaid)} of its answers came with no metered model call."
        if arm.stores.unmetered:
            yield "Its cost is unknown, and its tokens are the reader's alone: the service did not call the gateway."
        if self.estimated:
            yield "Tokens and cost include estimates, for calls whose usage the provider did not report."
        unsettled = (arm.spend + arm.wasted + arm.judging + arm.preflight).unsettled
        if unsettled:
            yield f"{unsettled} of its calls were cut off. They are in the ledger as unsettled, with an estimate."


def in_dollars(cost: float | None) -> float | None:
    """Drop what adding floats leaves in the last places."""
    return None if cost is None else round(cost, 10)
