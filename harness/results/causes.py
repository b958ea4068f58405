"""Why a trial lost points, and where one arm gained on another, from their records alone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import judges
from harness.results.arms import ArmResult, TrialResult
from leaderboard.identity import group_by
from leaderboard.stats import won_and_lost

# In the order in which they are tried. A trial has the first that fits.
CAUSES = {
    "unscored": "counted as 0 without a score",
    "limit": "met a limit",
    "failed": "gave no answer",
    "official_rule": "right by value, but failed by the official rule",
    "wrong_unknown": "wrongly said Unknown",
    "too_many_ids": "listed too many ids",
    "never_found": "evidence never found",
    "found_in_part": "evidence found in part",
    "too_few_ids": "listed too few ids",
    "seen_but_wrong": "evidence seen, but wrong",
    "wrong": "wrong, with no record of the evidence",
}


@dataclass(frozen=True)
class Tally:
    """The questions on which one arm scored more, and less, than another."""

    id: str  # The other arm's.
    label: str
    questions: int  # Those that both have a score for.
    won: list[str]
    lost: list[str]

    @classmethod
    def of(cls, arm: ArmResult, other: ArmResult) -> "Tally":
        theirs = _scores(other)
        gains = {question: score - theirs[question] for question, score in _scores(arm).items() if question in theirs}
        won, lost = won_and_lost(gains)
        return cls(other.record.id, other.label, len(gains), won, lost)


def cause_of(result: TrialResult) -> str | None:
    """Name the cause, or give None for a trial that has full marks or no score."""
    trial = result.trial
    if result.score in (None, 1):
        return None
    if result.scores.assumed:
        return "unscored"
    if trial.status != "answered":
        return "limit" if trial.status in ("timeout", "over_budget") or trial.limit else "failed"
    if result.scores.strict == 1:
        return "official_rule"
    if not result.score and judges.abstains(trial.answer) and not judges.abstains(result.task.gold):
        return "wrong_unknown"
    return _cause_of_wrong_answer(result)


def points_lost(arm: ArmResult) -> dict[str, float] | None:
    """Give the share of the whole score that each cause lost, largest first. They sum to 1 minus the score."""
    if arm.qs is None:
        return None
    return _lost(arm.trials)


def what_moved(a: ArmResult, b: ArmResult) -> dict[str, object]:
    """Describe a pair: the questions that a won and lost, and the causes whose losses changed."""
    tally = Tally.of(a, b)
    return {
        "won_questions": tally.won,
        "lost_questions": tally.lost,
        "points_lost_change": causes_moved(a.trials, b.trials),
    }


def causes_moved(a: Sequence[TrialResult], b: Sequence[TrialResult]) -> dict[str, float]:
    """Give what each cause lost in one arm's trials, minus what it lost in another's on the same questions."""
    lost_a = _lost(a)
    lost_b = _lost(b)
    moved = {cause: lost_a.get(cause, 0) - lost_b.get(cause, 0) for cause in CAUSES}
    in_order = sorted(moved.items(), key=lambda pair: -abs(pair[1]))
    return {cause: change for cause, change in in_order if round(change, 12)}


def _scores(arm: ArmResult) -> dict[str, float]:
    """Give the mean over the repeats of each question whose trials all have a score."""
    unscored = {result.trial.question for result in arm.unscored}
    scored = (result for result in arm.trials if result.trial.question not in unscored)
    by_question = group_by(scored, lambda result: result.trial.question)
    return {question: fmean(result.score or 0 for result in results) for question, results in by_question.items()}


def _lost(results: Sequence[TrialResult]) -> dict[str, float]:
    lost: dict[str, float] = defaultdict(float)
    for result in results:
        cause = cause_of(result)
        if cause:
            lost[cause] += (1 - (result.score or 0)) / len(results)
    return {cause: min(share, 1.0) for cause, share in sorted(lost.items(), key=lambda pair: -pair[1])}


def _cause_of_wrong_answer(result: TrialResult) -> str:
    wanted: set[str] = set()
    given: set[str] = set()
    if result.task.qtype == "list_recall":
        wanted, given = judges.listed_items(result.task.gold, result.trial.answer)
    if wanted and wanted < given:
        return "too_many_ids"
    seen = result.evidence.seen if result.evidence else None
    if seen == 0 and not wanted & given:
        return "never_found"
    if seen is not None and seen < 1:
        return "found_in_part"
    if wanted & given:
        return "too_many_ids" if len(given - wanted) > len(wanted - given) else "too_few_ids"
    return "wrong" if seen is None else "seen_but_wrong"
