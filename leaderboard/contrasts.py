"""Paired comparisons of two arms on the same questions."""

from collections.abc import Iterable, Mapping
from statistics import fmean

from leaderboard.entry import Entry
from leaderboard.errors import LeaderboardError
from leaderboard.stats import Difference, paired_difference

# (richer view, plainer view): what their difference measures.
CONTRASTS = {
    ("sgm", "raw"): "SGM on against off: captions, OCR and fields together",
    ("sgm", "descriptive"): "The fields",
    ("sgm-fs", "sgm"): "The index and its cleaning",
}
VIEWS = ("raw", "descriptive", "sgm", "sgm-fs")  # Plainest first.

Scores = Iterable[tuple[str, float]]  # (question, score) for every trial.


def compare_scores(a: Scores, b: Scores, clusters: Mapping[str, str]) -> Difference:
    """Repeats are averaged first, so the two arms need not have equally many."""
    first, second = _by_question(a), _by_question(b)
    if first.keys() != second.keys():
        raise LeaderboardError("The arms were asked different questions. Run both on the same ones.")
    questions = sorted(first)
    return paired_difference([first[q] - second[q] for q in questions], [clusters[q] for q in questions])


def compare_entries(a: Entry, b: Entry) -> Difference:
    first, second = ([(trial.question, trial.score) for trial in entry.trials] for entry in (a, b))
    return compare_scores(first, second, {question.id: question.cluster for question in a.questions})


def _by_question(scores: Scores) -> dict[str, float]:
    repeats: dict[str, list[float]] = {}
    for question, score in scores:
        repeats.setdefault(question, []).append(score)
    return {question: fmean(values) for question, values in repeats.items()}
