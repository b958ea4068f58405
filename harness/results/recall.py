"""Recall@10 with its interval, and the paired comparison of two arms by it. No answer or judge is needed."""

from collections.abc import Callable, Sequence
from statistics import fmean

from harness.results.arms import ArmResult
from harness.wire.messages import Json
from leaderboard.contrasts import measured_contrast
from leaderboard.identity import differences, group_by
from leaderboard.rows import HEADLINE_DEPTH
from leaderboard.stats import holm, paired_difference, score_interval, won_and_lost

MEASURE = f"recall_at_{HEADLINE_DEPTH}"


def is_measured(arm: ArmResult) -> bool:
    """Tell whether it ranks, and every question with gold evidence has been tried."""
    is_waiting = any(result.task.evidence and not result.trial.is_done for result in arm.trials)
    return bool(arm.summary.recall_at) and not is_waiting


def recall_by_question(arm: ArmResult) -> dict[str, float]:
    """Give the recall of each question that has gold evidence, with its repeats averaged."""
    trials = group_by((trial for trial in arm.published_trials if trial.recall), lambda trial: trial.question)
    return {name: fmean(trial.recall[HEADLINE_DEPTH] for trial in repeats) for name, repeats in trials.items()}


def recall_interval(arm: ArmResult) -> list[float]:
    recalls = recall_by_question(arm)
    clusters = {question.id: question.cluster for question in arm.questions}
    return list(score_interval(list(recalls.values()), [clusters[name] for name in recalls]))


def recall_by_group(arm: ArmResult) -> dict[str, dict[str, float]]:
    """Give the mean recall by breakdown, then by value."""
    recalls = recall_by_question(arm)
    shares: dict[str, dict[str, list[float]]] = {}
    for question in arm.questions:
        for name, value in question.groups.items() if question.id in recalls else ():
            shares.setdefault(name, {}).setdefault(value, []).append(recalls[question.id])
    return {name: {value: fmean(groups[value]) for value in sorted(groups)} for name, groups in shares.items()}


def is_compared_by_recall(a: ArmResult, b: ArmResult) -> bool:
    """Tell whether two arms have no scores to compare, but have rankings of the same questions."""
    if not (a.ranks_only or b.ranks_only):
        return False
    return is_measured(a) and is_measured(b) and not recall_by_question(a).keys().isdisjoint(recall_by_question(b))


def compare_recalls(pairs: Sequence[tuple[ArmResult, ArmResult]], label: Callable[[ArmResult], str]) -> list[Json]:
    """Test a minus b for each pair. The keys are those of a comparison of scores, where they apply."""
    found = [_compare(a, b, label) for a, b in pairs]
    corrected = holm([pair["p_value_uncorrected"] for pair in found])
    return [pair | {"p_value": p_value} for pair, p_value in zip(found, corrected, strict=True)]


def _compare(a: ArmResult, b: ArmResult, label: Callable[[ArmResult], str]) -> Json:
    first = recall_by_question(a)
    second = recall_by_question(b)
    shared = [question for question in a.questions if question.id in first and question.id in second]
    gains = {question.id: round(first[question.id] - second[question.id], 12) for question in shared}
    difference = paired_difference(list(gains.values()), [question.cluster for question in shared])
    won, lost = won_and_lost(gains)
    return {
        "a": a.record.id,
        "b": b.record.id,
        "label_a": label(a),
        "label_b": label(b),
        "measure": MEASURE,
        "contrast": measured_contrast(a.identity, b.identity),
        "differences": differences(a.identity, b.identity),
        "qs_a": a.qs,
        "qs_b": b.qs,
        "recall_a": fmean(first[question.id] for question in shared),
        "recall_b": fmean(second[question.id] for question in shared),
        "difference": difference.mean,
        "ci": list(difference.interval),
        "p_value_uncorrected": difference.p_value,
        "questions": len(shared),
        "won": difference.won,
        "lost": difference.lost,
        "won_questions": won,
        "lost_questions": lost,
        "points_lost_change": {},
        "detectable_difference": difference.detectable,
        "marks": list(dict.fromkeys(a.marks + b.marks)),
    }
