"""Which arms are compared, and what their difference is."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

from harness.errors import InputError
from harness.results.arms import ArmResult, Results
from harness.results.baselines import differ_in_ideas_alone, ideas_in
from harness.results.causes import what_moved
from harness.results.recall import compare_recalls, is_compared_by_recall
from harness.store.records import Manifest
from harness.wire.messages import Json
from leaderboard.contrasts import (
    VIEWS,
    compare_scores,
    compare_spending,
    measured_contrast,
    same_input,
    usual_view_pairs,
)
from leaderboard.entry import Trial
from leaderboard.identity import describe_difference, differences, group_by, labels
from leaderboard.spending import Spent, pair_figures, total_tokens
from leaderboard.stats import holm

CONFOUNDS = {"judge": "judges", "data": "data", "official_protocol": "protocols"}
CROSSED = ("agent", "model", "effort", "memory")  # A list of any of these makes several arms with one name.


@dataclass(frozen=True)
class Pair:
    a: ArmResult
    b: ArmResult

    @classmethod
    def of(cls, a: ArmResult, b: ArmResult) -> "Pair":
        """Pair two arms on the questions that both were asked."""
        ours, theirs = ({task.question.id for task in arm.manifest.tasks} for arm in (a, b))
        if ours == theirs:
            return cls(a, b)
        return cls(a.only(ours & theirs), b.only(ours & theirs))

    @property
    def differences(self) -> list[str]:
        return differences(self.a.identity, self.b.identity)

    @property
    def contrast(self) -> str | None:
        return measured_contrast(self.a.identity, self.b.identity)


@dataclass(frozen=True)
class Comparison:
    pairs: list[Json]
    warnings: list[str]
    complete: bool  # Whether every pair had scores.


def compare_runs(
    runs: Sequence[Results], baseline: str | None = None, every: bool = False, named: Sequence[Sequence[str]] = ()
) -> Comparison:
    """Pair the arms of these runs, and test each pair that has scores. `named` lists the pairs that the user chose."""
    if named and (baseline or every):
        raise InputError("--pair chooses the pairs itself. Leave out --baseline and --all.")
    shared = _shared_questions([run.manifest for run in runs])
    sizes = [len(run.manifest.tasks) for run in runs]
    narrowed = []
    if max(sizes) > len(shared):
        runs = [run.only(shared) for run in runs]
        narrowed = [
            f"The runs share {len(shared)} of their {' and '.join(map(str, sizes))} questions. Only those are compared."
        ]
    arms = [arm for run in runs for arm in run.every_arm]
    if len(arms) < 2:
        raise InputError(
            f"{runs[0].folder.path} has only one arm. Name a second run, or add an arm, as with --memory sgm,raw."
        )
    names = _labels(arms) if len(runs) > 1 else {id(arm.record): arm.label for arm in arms}

    def label(arm: ArmResult) -> str:
        return names[id(arm.record)]

    chosen = [pair for both in named for pair in _named_pairs(both, arms)] or _unnamed_pairs(runs, baseline, every)
    chosen = _each_once(chosen)
    run_of = {id(arm.record): run for run in runs for arm in run.every_arm}
    asked = {id(arm.record): len(arm.questions) for arm in arms}
    cautions = []
    faults = []
    by_recall = []
    for pair in chosen:
        both = f"{label(pair.a)} and {label(pair.b)}"
        if not pair.a.questions:
            faults.append(f"{both} share no question. Run both on the same ones.")
            continue
        if any(len(arm.questions) < asked[id(arm.record)] for arm in (pair.a, pair.b)):
            cautions.append(f"{both} are compared on the questions that both were asked: {len(pair.a.questions)}.")
        cautions += _cautions(pair, both)
        if is_compared_by_recall(pair.a, pair.b):
            by_recall.append((pair.a, pair.b))
        else:
            faults += filter(None, (run_of[id(arm.record)].why_unscored(arm) for arm in (pair.a, pair.b)))
    warnings = [*narrowed, *cautions, *(f"Not compared: {why}" for why in faults)]
    compared = compare_pairs(chosen, label) + compare_recalls(by_recall, label)
    return Comparison(compared, list(dict.fromkeys(warnings)), not faults)


def choose_pairs(arms: Sequence[ArmResult]) -> list[Pair]:
    """Pair like with like: two views of a system, or one system with and without an idea. Failing that, pair all."""
    crossed = _crossed_settings(arms)

    def is_like(pair: Pair) -> bool:
        tests_an_idea = differ_in_ideas_alone(pair.a.record, pair.b.record)
        if tests_an_idea and pair.differences == ["memory"]:
            return True
        return crossed.isdisjoint(pair.differences) if crossed else tests_an_idea

    pairs = every_pair(arms)
    return _each_once([*view_contrasts(arms), *filter(is_like, pairs)]) or pairs


def every_pair(arms: Sequence[ArmResult]) -> list[Pair]:
    """Pair each arm with each other. The richer view comes first, and then the arm with more of the user's own."""
    richness: dict[str | None, int] = {view: index for index, view in enumerate(VIEWS)}

    def rank(arm: ArmResult) -> tuple[int, int]:
        otherwise = -1 if ":no-" in str(arm.record.memory) else len(VIEWS)
        return richness.get(arm.record.memory, otherwise), len(ideas_in(arm.record))

    return [Pair.of(a, b) for a, b in combinations(sorted(arms, key=rank, reverse=True), 2)]


def view_contrasts(arms: Sequence[ArmResult]) -> list[Pair]:
    """Pair each system's arms in the usual pairs of views."""
    by_view = group_by(arms, lambda arm: str(arm.record.memory))
    candidates = (
        Pair.of(a, b)
        for richer, plainer in usual_view_pairs(by_view)
        for a, b in product(by_view[richer], by_view[plainer])
    )
    return [pair for pair in candidates if pair.differences == ["memory"]]


def compare_pairs(pairs: Sequence[Pair], label: Callable[[ArmResult], str] = lambda arm: arm.label) -> list[Json]:
    """Test the pairs that have scores. Changes in tokens and cost are for one pass, priced alone."""
    pairs = [pair for pair in pairs if pair.a.questions and not (pair.a.unscored or pair.b.unscored)]
    found = [compare_scores(p.a.published_trials, p.b.published_trials, p.a.questions) for p in pairs]
    corrected = holm([difference.p_value for difference in found])
    tokens = _spending_p_values(pairs, total_tokens)
    costs = _spending_p_values(pairs, lambda trial: trial.standalone_cost_usd)
    return [
        {
            "a": pair.a.record.id,
            "b": pair.b.record.id,
            "label_a": label(pair.a),
            "label_b": label(pair.b),
            "measure": "qs",
            "contrast": pair.contrast,
            "differences": pair.differences,
            "qs_a": pair.a.qs,
            "qs_b": pair.b.qs,
            "difference": difference.mean,
            "ci": list(difference.interval),
            "p_value": p_value,
            "p_value_uncorrected": difference.p_value,
            "questions": len(pair.a.questions),
            "won": difference.won,
            "lost": difference.lost,
            **what_moved(pair.a, pair.b),
            "detectable_difference": difference.detectable,
            "tokens_change": _change(pair, lambda arm: arm.summary.tokens_per_pass(arm.record.repeats)),
            "cost_usd_change": _change(pair, lambda arm: arm.summary.standalone_cost_usd),
            **pair_figures(_spent(pair.a), _spent(pair.b)),
            "tokens_p_value": tokens_p_value,
            "cost_p_value": cost_p_value,
            "evidence_seen_change": _change(
                pair, lambda arm: arm.summary.evidence.seen if arm.summary.evidence else None
            ),
            "estimated": pair.a.is_estimated or pair.b.is_estimated,
            "marks": list(dict.fromkeys(pair.a.marks + pair.b.marks)),
        }
        for pair, difference, p_value, tokens_p_value, cost_p_value in zip(
            pairs, found, corrected, tokens, costs, strict=True
        )
    ]


def _spent(arm: ArmResult) -> Spent:
    return Spent.of_trials(arm.questions, arm.published_trials, arm.stores.unmetered)


def _spending_p_values(pairs: Sequence[Pair], measure: Callable[[Trial], float | None]) -> list[float | None]:
    found = [compare_spending(p.a.published_trials, p.b.published_trials, p.a.questions, measure) for p in pairs]
    corrected = iter(holm([p_value for p_value in found if p_value is not None]))
    return [None if p_value is None else next(corrected) for p_value in found]


def _unnamed_pairs(runs: Sequence[Results], baseline: str | None, every: bool) -> list[Pair]:
    if baseline:
        return _against_baseline(runs, baseline)
    if len(runs) > 1:
        return _across_runs(runs, every)
    current = runs[0].arms
    if len(current) == 1:
        return [Pair.of(current[0], earlier) for earlier in runs[0].superseded]
    return every_pair(current) if every else choose_pairs(current)


def _against_baseline(runs: Sequence[Results], baseline: str) -> list[Pair]:
    bases = find_arms(baseline, [arm for run in runs for arm in run.every_arm])
    current = [arm for run in runs for arm in run.arms]
    pairs = []
    for arm in current:
        if not any(arm is base for base in bases):
            pairs += _nearest([Pair.of(arm, base) for base in bases])
    return pairs


def _across_runs(runs: Sequence[Results], every: bool) -> list[Pair]:
    pairs = []
    for earlier, later in combinations(runs, 2):
        crossed = [Pair.of(a, b) for a, b in product(earlier.arms, later.arms)]
        pairs += crossed if every else _nearest(crossed)
    return pairs


def _named_pairs(names: Sequence[str], arms: Sequence[ArmResult]) -> list[Pair]:
    """Pair two arms. Names that lists have crossed give a pair for each value."""
    if isinstance(names, str) or len(names) != 2:
        raise InputError(f'A pair cannot be {names!r}. Name two arms, as in pairs=[("skill", "base")].')
    first, second = (find_arms(name, arms) for name in names)
    if len(first) == len(second) == 1 and first[0] is second[0]:  # The first version's id is also the arm's name.
        by_id = group_by(arms, lambda arm: arm.record.id)
        first, second = (by_id.get(name, first) for name in names)
    pairs = [Pair.of(a, b) for a, b in product(first, second) if a is not b]
    if not pairs:
        raise InputError(f"{names[0]!r} and {names[1]!r} are the same arm. Name two.")
    return _nearest(pairs)


def _nearest(pairs: Sequence[Pair]) -> list[Pair]:
    """Keep the pairs that differ in the fewest settings."""
    fewest = min(len(pair.differences) for pair in pairs)
    return [pair for pair in pairs if len(pair.differences) == fewest]


def _each_once(pairs: Iterable[Pair]) -> list[Pair]:
    return list({(id(pair.a.record), id(pair.b.record)): pair for pair in pairs}.values())


def _crossed_settings(arms: Sequence[ArmResult]) -> set[str]:
    """Name the settings that tell apart arms with one name."""
    named = [arm.record for arm in arms if arm.record.name]
    crossed = set()
    for namesakes in group_by(named, lambda record: record.name).values():
        for setting in CROSSED:
            if len({getattr(record, setting) for record in namesakes}) > 1:
                crossed.add(setting)
    return crossed


def _labels(arms: Sequence[ArmResult]) -> dict[int, str]:
    """Label the arms of several runs, by the `id` of each one's record, which narrowing keeps."""
    identities = [replace(arm.identity, name=arm.label) if arm.record.superseded else arm.identity for arm in arms]
    return {id(arm.record): label for arm, label in zip(arms, labels(identities), strict=True)}


def find_arm(name: str, arms: Sequence[ArmResult]) -> ArmResult:
    """Find exactly one arm, as `find_arms` does."""
    found = find_arms(name, arms)
    if len(found) > 1:
        raise _not_one_arm(name, _by_label(found))
    return found[0]


def find_arms(name: str, arms: Sequence[ArmResult]) -> list[ArmResult]:
    """Find an arm by its label, name or id, or by a setting that it alone has.

    A name means the current version, and every arm that a list has made of it. NAME.v1 is the first version.
    """
    by_label = _by_label(arms)
    if name in by_label:
        return [by_label[name]]
    current = [arm for arm in arms if not arm.record.superseded]
    named = [arm for arm in current if name in (arm.record.name, arm.record.line)]
    if named and len({arm.record.id for arm in named}) == len(named):
        return named
    by_id = [arm for arm in arms if name in (arm.record.id, f"{arm.record.line}.v{arm.record.version_number}")]
    by_setting = [arm for arm in current if name in (getattr(arm.record, field) for field in CROSSED)]
    for found in (by_id, by_setting):
        if len(found) == 1 and not named:
            return found
    raise _not_one_arm(name, by_label)


def _by_label(arms: Sequence[ArmResult]) -> dict[str, ArmResult]:
    """Index arms by their labels in their own runs where those are unique, and by their labels among each other."""
    own = group_by(arms, lambda arm: arm.label)
    among = _labels(arms)
    unique = {label: found[0] for label, found in own.items() if len(found) == 1}
    return unique | {among[id(arm.record)]: arm for arm in arms}


def _not_one_arm(name: str, choices: Iterable[str]) -> InputError:
    return InputError(f"{name!r} is not exactly one arm. Choose from: {'; '.join(choices)}.")


def _cautions(pair: Pair, both: str) -> Iterable[str]:
    a = pair.a.identity
    b = pair.b.identity
    found = pair.differences
    yield from (
        f"The runs have different {CONFOUNDS[n]}, which may explain a difference." for n in found if n in CONFOUNDS
    )
    own = [name for name in found if name not in CONFOUNDS]
    if len(own) > 1:
        settings = ", ".join(describe_difference(name, a, b, " against ") for name in own)
        yield f"{both} differ in {settings}. Their difference is not the effect of any one of these."
    odd = sorted(set(pair.a.tools or ()) ^ set(pair.b.tools or ()))
    if pair.a.tools and pair.b.tools and odd:
        yield f"{both} were offered different tools, beside any that were added: only one had {', '.join(odd)}."
    if found == ["memory"] and same_input(a, b):
        yield f"{both} were given the same input, so their difference is only noise."


def _shared_questions(runs: Sequence[Manifest]) -> set[str]:
    asked = [{t.question.id: (t.question.text, t.gold, t.qtype) for t in run.tasks} for run in runs]
    shared = set(asked[0]).intersection(*asked)
    readings = {name: {run[name] for run in asked} for name in shared}
    odd = sorted(name for name in shared if len(readings[name]) > 1)
    if odd or not shared:
        why = f"{len(odd)} with one id differ in text or gold, such as {odd[0]!r}" if odd else "they share none"
        raise InputError(
            f"The runs were asked different questions ({why}), so they cannot be paired. Use one --data and --split."
        )
    return shared


def _change(pair: Pair, measure: Callable[[ArmResult], float | None]) -> float | None:
    a = measure(pair.a)
    b = measure(pair.b)
    return None if a is None or b is None else a - b
