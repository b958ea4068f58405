"""What an arm spent on each question, and the ratios that papers quote. Costs are for one pass, priced alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Self

from leaderboard.entry import Entry, Question, Trial
from leaderboard.errors import LeaderboardError
from leaderboard.formats import UNKNOWN, dollars
from leaderboard.identity import group_by
from leaderboard.stats import Interval, Ratio, ratio_of_totals, score_interval
from leaderboard.summary import standalone_cost


@dataclass(frozen=True)
class Spent:
    """Each question's mean over its repeats, in the order of their ids. A list is None if any of it is unknown."""

    questions: list[Question]
    scores: list[float]
    costs: list[float] | None
    tokens: list[float] | None

    @classmethod
    def of_trials(cls, questions: Sequence[Question], trials: Sequence[Trial], unmetered: bool = False) -> Self:
        """`unmetered` says that a service made calls of its own, which the trials' tokens leave out."""
        ordered = sorted(questions, key=lambda question: question.id)
        by_question = group_by(trials, lambda trial: trial.question)
        repeats = [by_question[question.id] for question in ordered]
        scores = [fmean(trial.score for trial in some) for some in repeats]
        costs = _means([[trial.standalone_cost_usd for trial in some] for some in repeats])
        tokens = _means([list(map(total_tokens, some)) for some in repeats])
        return cls(ordered, scores, costs, None if unmetered else tokens)

    @classmethod
    def of_entry(cls, entry: Entry) -> Self:
        spent = cls.of_trials(entry.questions, entry.trials, bool(entry.index and entry.index.unmetered))
        by_question = group_by(entry.trials, lambda trial: trial.question)
        costs = _means([[standalone_cost(entry, by_question[question.id])] for question in spent.questions])
        return cls(spent.questions, spent.scores, costs, spent.tokens)

    @property
    def clusters(self) -> list[str]:
        return [question.cluster for question in self.questions]

    @property
    def per_question(self) -> Ratio | None:
        if self.costs is None:
            return None
        return ratio_of_totals(self.costs, [1] * len(self.costs), self.clusters)

    @property
    def per_right_answer(self) -> Ratio | None:
        """The cost of all answers over the sum of their scores. None if that sum is 0."""
        each = self.per_question
        ratio = ratio_of_totals(self.costs, self.scores, self.clusters) if self.costs else None
        if not (ratio and ratio.interval and each and each.interval):
            return ratio
        worst, best = score_interval(self.scores, self.clusters)
        # A jackknife sees no doubt in a score that is the same on every question.
        low = min(ratio.interval[0], each.value / best)
        high = max(ratio.interval[1], each.value / worst)
        # With few right answers, it reaches below what the lowest cost and the highest score would give together.
        return Ratio(ratio.value, (max(low, each.interval[0] / best), high))

    @property
    def pass_interval(self) -> Interval | None:
        """The 95% interval of the cost of as many further questions like these, on average."""
        each = self.per_question
        if not (each and each.interval):
            return None
        low, high = each.interval
        return low * len(self.questions), high * len(self.questions)


def cost_ratio(a: Spent, b: Spent) -> Ratio | None:
    return _ratio(a.costs, b.costs, _shared_clusters(a, b))


def tokens_ratio(a: Spent, b: Spent) -> Ratio | None:
    return _ratio(a.tokens, b.tokens, _shared_clusters(a, b))


def pair_figures(a: Spent, b: Spent) -> dict[str, Any]:
    """Give a pair's ratios, a over b, and each arm's own, as `compare --json` names them."""
    return {
        **figures("cost_ratio", cost_ratio(a, b)),
        **figures("tokens_ratio", tokens_ratio(a, b)),
        **figures("cost_per_question_usd_a", a.per_question),
        **figures("cost_per_question_usd_b", b.per_question),
        **figures("cost_per_right_answer_usd_a", a.per_right_answer),
        **figures("cost_per_right_answer_usd_b", b.per_right_answer),
    }


def figures(name: str, ratio: Ratio | None) -> dict[str, Any]:
    """Give a ratio and its interval as JSON."""
    return {
        name: ratio.value if ratio else None,
        f"{name}_ci": list(ratio.interval) if ratio and ratio.interval else None,
    }


def ratio_text(value: float | None, interval: Sequence[float] | None) -> str:
    return _with_interval(value, interval, lambda ratio: f"{ratio:.2f}" if ratio >= 0.1 else f"{ratio:.2g}")


def amount_text(value: float | None, interval: Sequence[float] | None) -> str:
    return _with_interval(value, interval, dollars)


def _with_interval(value: float | None, interval: Sequence[float] | None, write: Callable[[float], str]) -> str:
    if value is None:
        return UNKNOWN
    return f"{write(value)} ({' to '.join(map(write, interval))})" if interval else write(value)


def _ratio(a: Sequence[float] | None, b: Sequence[float] | None, clusters: Sequence[str]) -> Ratio | None:
    return None if a is None or b is None else ratio_of_totals(a, b, clusters)


def _shared_clusters(a: Spent, b: Spent) -> list[str]:
    if [question.id for question in a.questions] != [question.id for question in b.questions]:
        raise LeaderboardError("The arms were asked different questions. Run both on the same ones.")
    return a.clusters


def _means(rows: Sequence[Sequence[float | None]]) -> list[float] | None:
    if any(None in row for row in rows):
        return None
    return [fmean(value or 0 for value in row) for row in rows]


def total_tokens(trial: Trial) -> float | None:
    return trial.tokens.total if trial.tokens else None
