"""An arm's scores, and the judge that gave some of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

import judges
from harness.results.arms import ArmResult, TrialResult
from harness.results.report.section import Section, percentages
from harness.wire.messages import Json
from leaderboard.formats import percent
from leaderboard.identity import group_by
from leaderboard.rows import natural

MOST_LISTED = 20


@dataclass(frozen=True)
class Scoring(Section):
    qs: float | None
    qs_strict: float | None
    qs_ci: list[float] | None
    qs_cells: float | None
    qs_partial: float | None
    measures: dict[str, float | None]
    breakdowns: dict[str, dict[str, Json]]
    scores_differ: list[str]  # The questions on which the official rules and the strict ones disagree.

    @classmethod
    def of(cls, arm: ArmResult) -> Self:
        differing = (result.trial.question for result in arm.trials if result.scores.score != result.scores.strict)
        return cls(
            qs=arm.qs,
            qs_strict=None if arm.unscored else arm.summary.qs_strict,
            qs_ci=None if arm.unscored else list(arm.summary.qs_ci),
            qs_cells=_cell_mean(arm),
            qs_partial=arm.partial_mean,
            measures=_mean_measures(arm.trials),
            breakdowns=_breakdowns(arm),
            scores_differ=list(dict.fromkeys(differing)),
        )

    def lines(self, arm: ArmResult) -> Iterator[str]:
        if arm.ranks_only:
            return
        if arm.unscored:
            scored = len(arm.trials) - len(arm.unscored)
            yield f"Partial mean over {scored} scored trials: {percent(self.qs_partial)}."
        for name, groups in self.breakdowns.items():
            yield f"By {name}: " + percentages({value: group["qs"] for value, group in groups.items()})
        if self.qs_cells is not None:
            yield f"Mean over the cells of {' by '.join(arm.cells)}, as on its board: {percent(self.qs_cells)}"
        for measure, mean in self.measures.items():
            by_group = {
                value: group["measures"][measure]
                for groups in self.breakdowns.values()
                for value, group in groups.items()
            }
            parts = f" ({percentages(by_group)})" if by_group else ""
            yield f"{measure.capitalize()}: {percent(mean)}{parts}"
        if self.scores_differ:
            unlisted = len(self.scores_differ) - MOST_LISTED
            more = f" and {unlisted} more (see --json)" if unlisted > 0 else ""
            yield f"QS and strict differ on: {', '.join(self.scores_differ[:MOST_LISTED])}{more}"


@dataclass(frozen=True)
class Judging(Section):
    judge: Json | None
    judge_kappa: float | None

    @classmethod
    def of(cls, arm: ArmResult) -> Self:
        judge = arm.manifest.judge
        votes = [
            [verdict.value if verdict else None for verdict in result.scores.verdicts]
            for result in arm.trials
            if result.scores.verdicts
        ]
        return cls(
            judge=judge.published.model_dump() | {"files": judge.official} if judge else None,
            judge_kappa=judges.kappa(votes),
        )

    def lines(self, arm: ArmResult) -> Iterator[str]:
        if self.judge_kappa is not None:
            yield f"Agreement of the judges: kappa {self.judge_kappa:.2f}"

    def warnings(self, arm: ArmResult) -> Iterator[str]:
        judge = arm.manifest.judge
        if judge and not judge.suits(arm.record):
            yield "It answered under the official protocol, but the judge's prompt is not that one. Add --official."
        passed_on = sum(bool(result.scores.fallback_judge) for result in arm.trials)
        if passed_on:
            yield f"The judge refused {passed_on} of its answers, and the fallback judged them."
        asked = (verdict for result in arm.trials for verdict in (*result.scores.verdicts, result.scores.support))
        failed = [verdict for verdict in asked if verdict and verdict.value is None]
        if failed:
            yield f"The judge failed to give {len(failed)} of its verdicts. The last: {failed[-1].reason}"


def _cell_mean(arm: ArmResult) -> float | None:
    """Average the mean scores of each combination of its benchmark's `cells` that has questions."""
    if not arm.cells or arm.unscored:
        return None
    cells = group_by(arm.trials, lambda result: tuple(map(result.task.groups.get, arm.cells)))
    means = [fmean(result.score or 0 for result in cell) for cell in cells.values()]
    return fmean(means)


def _mean_measures(trials: Sequence[TrialResult]) -> dict[str, float | None]:
    """Average each of the benchmark's further scores, unless a trial lacks it."""
    means: dict[str, float | None] = {}
    for name in trials[0].measures if trials else ():
        values = [result.measures[name] for result in trials]
        means[name] = None if None in values else fmean(value or 0 for value in values)
    return means


def _breakdowns(arm: ArmResult) -> dict[str, dict[str, Json]]:
    """Score each group of questions, unless one of its trials has no score."""
    breakdowns: dict[str, dict[str, Json]] = {}
    for name, scores in arm.summary.breakdowns.items():
        breakdowns[name] = {}
        for value in sorted(scores, key=natural):
            trials = [result for result in arm.trials if result.task.groups.get(name) == value]
            group = scores[value].model_dump(mode="json") | {"measures": _mean_measures(trials)}
            if any(result.score is None for result in trials):
                group |= {"qs": None, "qs_ci": None}
            breakdowns[name][value] = group
    return breakdowns
