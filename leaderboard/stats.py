"""Intervals and tests for scores between 0 and 1, and for ratios. The methods are set out in docs/statistics.md."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import exp, fsum, log, sqrt
from statistics import NormalDist, StatisticsError, correlation, fmean

Interval = tuple[float, float]

ALPHA = 0.05
POWER = 0.8
FEWEST_TO_REJECT = 6  # Five clusters that all agree still give p = 0.0625.
FEWEST_FOR_A_RATIO = 3
EXACT_UP_TO = 32  # Clusters that differ; beyond it sign patterns are sampled.
SAMPLED_PATTERNS = 20_000
KAPPA_DRAWS = 4000
TIE = 1e-9


@dataclass(frozen=True)
class Difference:
    """A minus B on the same questions."""

    mean: float
    interval: Interval
    p_value: float
    won: int
    lost: int
    detectable: float | None  # None when there are too few clusters for any result to be significant.


@dataclass(frozen=True)
class Ratio:
    value: float
    interval: Interval | None


def score_interval(scores: Sequence[float], clusters: Sequence[str]) -> Interval:
    """The 95% Wilson interval of the mean, at the sample size that the clusters are worth."""
    means, weights = _clustered(scores, clusters, lowest=0)
    mean = fsum(scores) / len(scores)
    # One imagined right and one wrong cluster stand for the rare extremes that a small sample misses.
    centre, variance = _moments([*means, 0, 1], [*weights, 1, 1])
    size = fsum(weights) * centre * (1 - centre) / variance
    spread = critical_value(fsum(weights) + 1) ** 2 / size
    middle = (mean + spread / 2) / (1 + spread)
    half = sqrt(spread * mean * (1 - mean) + spread**2 / 4) / (1 + spread)
    return max(0.0, min(mean, middle - half)), min(1.0, max(mean, middle + half))


def paired_difference(differences: Sequence[float], clusters: Sequence[str]) -> Difference:
    """Test the mean of one difference in score per question."""
    means, weights = _clustered(differences, clusters, lowest=-1)
    mean = fsum(differences) / len(differences)
    count = fsum(weights)
    # Agresti and Min's two imagined pairs: half a win, half a loss and a tie.
    _, variance = _moments([*means, 1, -1, 0], [*weights, 0.5, 0.5, 1])
    error = sqrt(variance / (count + 2))
    critical = critical_value(count + 1)
    middle = mean * count / (count + 2)
    low = middle - critical * error
    high = middle + critical * error
    return Difference(
        mean=mean,
        interval=(max(-1.0, min(mean, low)), min(1.0, max(mean, high))),
        p_value=paired_p_value(differences, clusters),
        won=sum(difference > TIE for difference in differences),
        lost=sum(difference < -TIE for difference in differences),
        detectable=_detectable(means, weights, len(differences)),
    )


def won_and_lost(gains: Mapping[str, float]) -> tuple[list[str], list[str]]:
    """Name the questions on which one arm scored more than another, and those on which it scored less."""
    won = [question for question, gain in gains.items() if gain > TIE]
    lost = [question for question, gain in gains.items() if gain < -TIE]
    return won, lost


def paired_p_value(differences: Sequence[float], clusters: Sequence[str]) -> float:
    """Test whether differences in any unit, one for each question, are centred on 0."""
    return _sign_flip_p([fsum(group) for group in _grouped(differences, clusters)])


def is_no_worse(interval: Sequence[float], margin: float) -> bool:
    """Tell whether the interval of a difference in score rules out a loss of `margin` points."""
    return interval[0] > -margin / 100


def ratio_of_totals(above: Sequence[float], below: Sequence[float], clusters: Sequence[str]) -> Ratio | None:
    """Divide two totals over the same questions. The 95% interval is a jackknife of the logarithm, by cluster.

    None if the divisor is 0. It has no interval if there are too few clusters, or one holds all of a total.
    """
    tops = [fsum(group) for group in _grouped(above, clusters)]
    bottoms = [fsum(group) for group in _grouped(below, clusters)]
    top = fsum(tops)
    bottom = fsum(bottoms)
    if bottom <= 0:
        return None
    value = top / bottom
    count = len(tops)
    if count < FEWEST_FOR_A_RATIO or max(tops) >= top or max(bottoms) >= bottom:
        return Ratio(value, None)
    without_each = [log((top - a) / (bottom - b)) for a, b in zip(tops, bottoms, strict=True)]
    centre = fmean(without_each)
    squares = [(one - centre) ** 2 for one in without_each]
    error = sqrt(fsum(squares) * (count - 1) / count)
    if error < TIE:
        return Ratio(value, (value, value))
    # Costs have long tails. A spread that comes from a few clusters is itself uncertain (Satterthwaite).
    contributors = fsum(squares) ** 2 / fsum(square**2 for square in squares)
    factor = exp(critical_value(min(count - 1, contributors + 1)) * error)
    return Ratio(value, (value / factor, value * factor))


def kappa_interval(verdicts: Sequence[tuple[bool, bool]], clusters: Sequence[str]) -> Interval:
    """The 95% interval of Cohen's kappa, by a Bayesian bootstrap of the clusters.

    The low end imagines one more disagreement and the high end one more agreement, so that it never closes up.
    """
    import numpy as np

    cells = _grouped([2 * first + second for first, second in verdicts], clusters)
    counts = np.array([[group.count(cell) for cell in range(4)] for group in cells])
    kinds, copies = np.unique(counts, axis=0, return_counts=True)  # Like clusters' weights add up to one gamma.
    random = np.random.default_rng(0)
    drawn = random.gamma(copies, size=(KAPPA_DRAWS, len(kinds))) @ kinds
    imagined = random.gamma(0.5, size=(KAPPA_DRAWS, 4))

    def kappas(added_to: list[int]) -> np.ndarray:
        neither, second, first, both = (drawn + imagined * added_to).T
        beyond_chance = 2 * (both * neither - first * second)
        return np.array(beyond_chance / ((both + first) * (first + neither) + (both + second) * (second + neither)))

    low = np.quantile(kappas([0, 1, 1, 0]), ALPHA / 2)
    high = np.quantile(kappas([1, 0, 0, 1]), 1 - ALPHA / 2)
    return float(low), float(high)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction, in the order given."""
    corrected = [1.0] * len(p_values)
    floor = 0.0
    for step, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = corrected[index] = min(1.0, max(floor, p_values[index] * (len(p_values) - step)))
    return corrected


def rank_ranges(intervals: Sequence[Interval]) -> list[tuple[int, int]]:
    """Each row's best and worst rank, taking rows whose intervals overlap to be in either order."""
    return [
        (1 + sum(other[0] > high for other in intervals), sum(other[1] >= low for other in intervals))
        for low, high in intervals
    ]


def rank_correlation(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Spearman's rho; None for fewer than three pairs, or when either side is constant."""
    if len(first) < 3:
        return None
    try:
        return correlation(_ranks(first), _ranks(second))
    except StatisticsError:
        return None


def _ranks(values: Sequence[float]) -> list[float]:
    return [sum((other < value) + (other == value) / 2 for other in values) for value in values]


def _grouped(values: Sequence[float], clusters: Sequence[str]) -> list[list[float]]:
    groups = defaultdict(list)
    for value, cluster in zip(values, clusters, strict=True):
        groups[cluster].append(value)
    return list(groups.values())


def _clustered(values: Sequence[float], clusters: Sequence[str], lowest: int) -> tuple[list[float], list[float]]:
    """Cluster means, and their shares of the variance scaled to sum to Kish's effective count."""
    if len(values) == 0 or len(values) != len(clusters):
        raise ValueError("Give at least one value, and one cluster for each value.")
    if not all(lowest <= value <= 1 for value in values):
        raise ValueError(f"Every value must lie between {lowest} and 1.")
    groups = _grouped(values, clusters)
    scale = len(values) / sum(len(group) ** 2 for group in groups)
    return [fsum(group) / len(group) for group in groups], [(len(group) * scale) ** 2 for group in groups]


def _moments(values: Sequence[float], weights: Sequence[float]) -> tuple[float, float]:
    pairs = list(zip(values, weights, strict=True))
    total = fsum(weights)
    mean = fsum(weight * value for value, weight in pairs) / total
    return mean, fsum(weight * (value - mean) ** 2 for value, weight in pairs) / total


def critical_value(degrees: float) -> float:
    """Student's two-sided point by Fisher's series, which spares every report the import of scipy."""
    z = NormalDist().inv_cdf(1 - ALPHA / 2)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return fsum(term / degrees**power for power, term in enumerate(terms))


def _detectable(means: Sequence[float], weights: Sequence[float], questions: int) -> float | None:
    """The usual power formula, corrected for a test that moves in steps of one cluster."""
    if len(means) < FEWEST_TO_REJECT:
        return None
    count = fsum(weights)
    extreme = sqrt(len(means) / questions)  # A mean of many questions strays less far than one question.
    _, variance = _moments([*means, extreme, -extreme, 0], [*weights, 0.5, 0.5, 1])
    moves = [abs(mean) for mean in means if abs(mean) > TIE]
    step = fmean(moves or [extreme]) / len(means)
    smooth = (critical_value(count + 1) + NormalDist().inv_cdf(POWER)) * sqrt(variance / (count + 2))
    return min(1.0, max(smooth + 1.5 * step, FEWEST_TO_REJECT * step))


def _sign_flip_p(totals: Sequence[float]) -> float:
    """The share of sign patterns whose sum is at least as far from zero as the one observed."""
    import numpy as np

    observed = abs(fsum(totals)) - TIE
    if observed <= 0:
        return 1.0
    sizes = np.sort([abs(total) for total in totals if abs(total) > TIE])
    if len(sizes) > EXACT_UP_TO:
        random = np.random.default_rng(0)
        signs = (random.integers(0, 2, (1000, len(sizes)), np.int8) * 2 - 1 for _ in range(SAMPLED_PATTERNS // 1000))
        sums = (np.einsum("ij,j->i", batch, sizes) for batch in signs)  # `@` would first copy a batch as floats.
        extreme = sum(int((abs(batch) >= observed).sum()) for batch in sums)
        return (extreme + 1) / (SAMPLED_PATTERNS + 1)
    # Meet in the middle: two lists of 2^16 sums stand for 2^32 patterns.
    halves = [np.zeros(1), np.zeros(1)]
    for index, size in enumerate(sizes):
        halves[index % 2] = np.concatenate([halves[index % 2] - size, halves[index % 2] + size])
    left, right = map(np.sort, halves)
    below = int(np.searchsorted(left, right - observed, side="right").sum())
    return min(1.0, 2 * below / (len(left) * len(right)))
