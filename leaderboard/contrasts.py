"""Paired comparisons of two arms on the same questions."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import permutations
from statistics import fmean

from leaderboard.entry import Question, Trial
from leaderboard.errors import LeaderboardError
from leaderboard.identity import Identity, differences, group_by
from leaderboard.stats import Difference, paired_difference, paired_p_value

# (richer view, plainer view): what their difference measures.
CONTRASTS = {
    ("sgm", "raw"): "SGM on against off: captions, OCR and fields together",
    ("sgm", "descriptive"): "The fields",
    ("sgm-fs", "sgm"): "The index and its cleaning",
    ("sgm-hybrid", "sgm-fs"): "Search by meaning",
}
VIEWS = ("raw", "descriptive", "sgm", "sgm-fs", "sgm-hybrid")  # Plainest first.
VIEW_LABELS = {"raw": "raw (SGM off)", "sgm": "sgm (SGM on)"}


def usual_view_pairs(views: Collection[str]) -> list[tuple[str, str]]:
    """Choose the pairs of these views that are compared unasked, with the richer view first."""
    named = [pair for pair in CONTRASTS if set(pair) <= set(views)]
    ablations = [(a, b) for a, b in permutations(views, 2) if _has_more_fields(a, b)]
    return named + ablations


def only_view_differs(a: Identity, b: Identity) -> bool:
    """Tell whether their views are their only difference, and gave them different input."""
    return differences(a, b) == ["memory"] and not same_input(a, b)


def measured_contrast(a: Identity, b: Identity) -> str | None:
    """Say what a minus b measures, if only their views differ and that difference has a name."""
    if not only_view_differs(a, b):
        return None
    view_a, lacks_a = _view_and_missing(str(a.settings["memory"]))
    view_b, lacks_b = _view_and_missing(str(b.settings["memory"]))
    if view_a == view_b:
        return _field_contrast(only_a=lacks_b - lacks_a, only_b=lacks_a - lacks_b)
    named = CONTRASTS.get((view_a, view_b))
    if not named or lacks_a != lacks_b:
        return None
    return f"{named}, without {_fields(lacks_a)}" if lacks_a else named


def _field_contrast(only_a: set[str], only_b: set[str]) -> str | None:
    """Name the difference between two forms of one view, from the fields that only one of them has."""
    if only_a and only_b:
        return f"Having {_fields(only_a)} in place of {_fields(only_b)}"
    if only_a:
        return f"Having {_fields(only_a)}"
    return f"Leaving out {_fields(only_b)}" if only_b else None


def _has_more_fields(a: str, b: str) -> bool:
    view_a, lacks_a = _view_and_missing(a)
    view_b, lacks_b = _view_and_missing(b)
    return view_a == view_b and lacks_a < lacks_b


def _view_and_missing(name: str) -> tuple[str, set[str]]:
    """Split a name such as sgm:no-ocr into the view and the fields that it leaves out."""
    view, *words = name.split(":")
    return view, {word.removeprefix("no-") for word in words}


def _fields(names: set[str]) -> str:
    return " and ".join(sorted(names))


def same_input(a: Identity, b: Identity) -> bool:
    return a.settings["view"] is not None and a.settings["view"] == b.settings["view"]


def compare_scores(a: Iterable[Trial], b: Iterable[Trial], questions: Sequence[Question]) -> Difference:
    """Test a minus b. Repeats are averaged first, so the two arms need not have equally many."""
    return paired_difference(*_paired(a, b, questions, lambda trial: trial.score))


def compare_spending(
    a: Sequence[Trial], b: Sequence[Trial], questions: Sequence[Question], measure: Callable[[Trial], float | None]
) -> float | None:
    """Give the p-value of a difference in cost or tokens, unless a trial's are unknown."""
    if any(measure(trial) is None for trial in (*a, *b)):
        return None
    return paired_p_value(*_paired(a, b, questions, lambda trial: measure(trial) or 0))


def _paired(
    a: Iterable[Trial], b: Iterable[Trial], questions: Sequence[Question], measure: Callable[[Trial], float]
) -> tuple[list[float], list[str]]:
    """Give each question's difference, and its cluster."""
    first, second = (
        {name: fmean(map(measure, some)) for name, some in group_by(trials, lambda t: t.question).items()}
        for trials in (a, b)
    )
    if first.keys() != second.keys():
        raise LeaderboardError("The arms were asked different questions. Run both on the same ones.")
    ordered = sorted(questions, key=lambda question: question.id)
    return [first[q.id] - second[q.id] for q in ordered], [q.cluster for q in ordered]
