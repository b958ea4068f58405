"""A run's trials and arms with their scores and costs. Reports and entries take every figure from here."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

import judges
from harness.results.costs import NOTHING, Spend, total
from harness.results.repricing import Repricer
from harness.results.scores import Scores, without_support
from harness.results.standalone import Sent, price_alone
from harness.results.stores import Stores
from harness.store.folder import RunFolder
from harness.store.records import ArmRecord, Manifest, Trial
from harness.suites.base import Benchmark, Task, hash_tasks
from leaderboard import entry
from leaderboard.identity import Identity, group_by, identify, short_hash
from leaderboard.marks import Mark, marks_for
from leaderboard.summary import summarise

RECALL_DEPTHS = (1, 5, 10, 25, 50, 100)


@dataclass(frozen=True, slots=True)
class TrialResult:
    task: Task
    trial: Trial
    scores: Scores
    spend: Spend  # Of the attempt that stands.
    measures: dict[str, float | None] = field(default_factory=dict)
    sent: Sequence[Sent] = ()  # The calls that `spend` adds up.

    @property
    def score(self) -> float | None:
        return self.scores.score

    @property
    def evidence(self) -> entry.Evidence | None:
        """Shares and counts, without the ids that would give the gold away. None without gold or a finished attempt."""
        trial = self.trial
        gold = self.task.evidence
        support = self.scores.support
        if not gold or not trial.attempt or trial.status in (*entry.UNSCORED, "ranked"):
            return None
        precision, recall = judges.precision_recall(trial.cited, gold)
        return entry.Evidence(
            seen=None if trial.untraced else self._share_of_gold(trial.seen),
            cited_precision=precision,
            cited_recall=recall,
            invented=len(trial.invented),
            supported=support.value if support else None,
            diagnosis=None if self.scores.assumed or trial.untraced else judges.diagnose(self.score, trial.seen, gold),
        )

    @property
    def survival(self) -> entry.Survival | None:
        return None if self.trial.status in entry.UNSCORED else self.trial.survival

    def published(self, metered: bool, retrieves: bool, standalone_cost: float | None) -> entry.Trial:
        """Describe it as an entry does. A trial that failed retrieved nothing."""
        ranking = self.trial.ranking or ()
        depths = RECALL_DEPTHS if retrieves and self.task.evidence else ()
        return entry.Trial(
            **self.trial.model_dump(include={"question", "repeat", "status", "seconds"}),
            score=self.score or 0,
            score_strict=self.scores.strict or 0,
            tokens=self.spend.tokens if metered else None,
            cost_usd=self.spend.cost if metered else None,
            standalone_cost_usd=standalone_cost,
            recall={str(depth): self._share_of_gold(ranking[:depth]) for depth in depths},
            evidence=self.evidence,
            unscored=self.scores.assumed,
            fallback_judge=self.scores.fallback_judge,
            survival=self.survival,
        )

    def _share_of_gold(self, ids: Iterable[str]) -> float:
        gold = set(self.task.evidence)
        return len(gold.intersection(ids)) / len(gold)


@dataclass
class ArmResult:
    record: ArmRecord
    manifest: Manifest  # With its own questions alone.
    label: str
    cells: Sequence[str] = ()  # The breakdowns whose combinations its benchmark's board weighs alike.
    items_to_keep: Callable[[Task], Sequence[str]] = lambda task: task.evidence
    trials: list[TrialResult] = field(default_factory=list)
    wasted: Spend = NOTHING  # Attempts and calls that were thrown away.
    under_way: Spend = NOTHING  # Attempts and calls that a running run has yet to finish.
    judging: Spend = NOTHING
    preflight: Spend = NOTHING
    index: Spend | None = None  # Whichever run paid for it.
    index_reused: Spend = NOTHING  # The part of `index` that another arm or run paid for.
    index_seconds: float | None = None
    index_calls_model: bool = False  # A language model, not just an embedder, built it.
    stores: Stores = field(default_factory=Stores)
    lost_attempts: set[str] = field(default_factory=set)
    retried_calls: int = 0
    wire_models: set[str] = field(default_factory=set)  # As the provider named them.
    wire_efforts: set[str | None] = field(default_factory=set)
    translated: bool = False
    repricer: Repricer = field(default_factory=Repricer)

    @cached_property
    def identity(self) -> Identity:
        run = self.manifest
        asked = (task.question.id for task in self.manifest.tasks)
        identity = identify(self.record.published | {"tools": self.tools_hash})
        return identity.tested_on(run.data_hash, run.questions_hash, asked, run.published_judge)

    @cached_property
    def tools(self) -> list[str]:
        """The agent's own tools, as they crossed the wire."""
        return sorted({name for result in self.trials for name in result.trial.tools})

    @property
    def tools_hash(self) -> str | None:
        return short_hash(self.tools) if self.tools else None

    @cached_property
    def added(self) -> dict[str, dict[str, int]]:
        """How many trials were offered, and how many used, each tool, skill and instruction file that it added."""
        reported = (pair for result in self.trials for pair in result.trial.added.items())
        fates = group_by(reported, lambda pair: pair[0])
        return {
            name: {"offered": sum(fate != "absent" for _, fate in pairs), "used": pairs.count((name, "used"))}
            for name, pairs in fates.items()
        }

    @cached_property
    def questions(self) -> list[entry.Question]:
        return [entry.Question(id=t.question.id, cluster=t.cluster, groups=dict(t.groups)) for t in self.manifest.tasks]

    @cached_property
    def published_trials(self) -> list[entry.Trial]:
        retrieves = any(result.trial.ranking is not None for result in self.trials)
        trials = [result.published(self.record.metered, retrieves, self.cost_alone(result)) for result in self.trials]
        if any(result.scores.support_is_open for result in self.trials):
            trials = without_support(trials)
        # An earlier release recorded none, and a mean over the rest of a resumed run would pass for the whole.
        finished = (result for result in self.trials if result.trial.status not in entry.UNSCORED)
        lacks_some = any(not result.survival and self.items_to_keep(result.task) for result in finished)
        if lacks_some and any(trial.survival for trial in trials):
            return [trial.model_copy(update={"survival": None}) for trial in trials]
        return trials

    @cached_property
    def summary(self) -> entry.Summary:
        """Every total. Its scores count an unscored trial as 0, so show them only where `unscored` allows."""
        return summarise(self.questions, self.published_trials)

    @cached_property
    def unscored(self) -> list[TrialResult]:
        return [result for result in self.trials if result.score is None]

    @cached_property
    def spend(self) -> Spend:
        return total(result.spend for result in self.trials)

    @property
    def one_pass(self) -> Spend:
        """The standalone cost. It is unknown until every trial has finished."""
        return Spend(cost=self.summary.standalone_cost_usd, estimated=self.spend.estimated)

    def cost_alone(self, result: TrialResult) -> float | None:
        """Give a trial's share of the standalone cost of its pass."""
        is_to_come = not result.trial.is_charged and not result.scores.assumed
        if is_to_come or not self.record.metered or result.spend.cost is None:
            return None
        return self._costs_alone[result.trial.key]

    @cached_property
    def _costs_alone(self) -> dict[tuple[str, str, int], float | None]:
        """Each repeat is a pass. Its questions go by id, so that the order in which they ran makes no difference."""
        in_order = sorted(self.trials, key=lambda result: result.trial.question)
        costs: dict[tuple[str, str, int], float | None] = {}
        for results in group_by(in_order, lambda result: result.trial.repeat).values():
            priced = price_alone([result.sent for result in results], self.repricer)
            costs.update(zip((result.trial.key for result in results), priced, strict=True))
        return costs

    def only(self, questions: Collection[str]) -> "ArmResult":
        """Leave out the trials of every other question."""
        trials = [result for result in self.trials if result.trial.question in questions]
        return replace(self, manifest=_narrowed(self.manifest, questions), trials=trials)

    @property
    def ranks_only(self) -> bool:
        """Whether it ran with no model, and so has rankings but no answers."""
        return any(result.trial.status == "ranked" for result in self.trials)

    @property
    def complete(self) -> bool:
        needs_no_score = ("ranked",) if self.manifest.judge else ("ranked", "answered")
        return all(result.trial.status in needs_no_score for result in self.unscored)

    @property
    def qs(self) -> float | None:
        """None if any trial's score is, so that no mean is taken over survivors."""
        return None if self.unscored else self.summary.qs

    @property
    def partial_mean(self) -> float | None:
        """The mean over its scored trials, if some have no score."""
        known = [result.score for result in self.trials if result.score is not None]
        return fmean(known) if known and self.unscored and not self.ranks_only else None

    @property
    def effort_was_not_sent(self) -> bool:
        return bool(self.record.effort and self.wire_efforts - {self.record.effort})

    @property
    def doubts(self) -> list[str]:
        """For each 0 that the release which gave it did not trust, why not."""
        return [result.trial.doubt for result in self.trials if result.trial.doubt and not result.score]

    @property
    def is_estimated(self) -> bool:
        return self.spend.estimated or bool(self.index and self.index.estimated)

    @cached_property
    def marks(self) -> tuple[str, ...]:
        """What must be said wherever this arm's numbers are shown."""
        record = self.record
        run = self.manifest
        marks = marks_for(
            record.model,
            record.sandbox,
            run.published_judge,
            self.published_trials,
            run.split_size,
            self.is_estimated,
            record.official,
        )
        applies = {
            Mark.EFFORT_NOT_SENT: self.effort_was_not_sent,
            Mark.EARLIER_RELEASE.about("doubtful zeros"): self.doubts,
            Mark.TRANSLATED: self.translated,
        }
        marks += [mark for mark, holds in applies.items() if holds]
        marks += run.judge.marks if run.judge else ()
        marks += [*self.stores.marks, *record.marks, *run.marks]
        return tuple(dict.fromkeys(map(str, marks)))


@dataclass(frozen=True)
class Results:
    folder: RunFolder
    manifest: Manifest
    benchmark: Benchmark
    arms: Sequence[ArmResult]  # The current version of each.
    running: bool = False
    superseded: Sequence[ArmResult] = ()
    spent: float = 0  # All that counts against --max-cost.

    @property
    def every_arm(self) -> list[ArmResult]:
        return [*self.arms, *self.superseded]

    @property
    def complete(self) -> bool:
        return all(arm.complete for arm in self.arms)

    def only(self, questions: Collection[str]) -> "Results":
        """Leave out the trials of every other question."""
        narrowed = self._with_each(lambda arm: arm.only(questions))
        return replace(narrowed, manifest=_narrowed(self.manifest, questions))

    def lower_bound(self) -> "Results":
        """Count each trial that has no score as 0."""

        def counted(result: TrialResult) -> TrialResult:
            zero = replace(result.scores, score=0.0, strict=0.0, assumed=True)
            return replace(result, scores=zero) if result.score is None and result.trial.status != "ranked" else result

        return self._with_each(lambda arm: replace(arm, trials=list(map(counted, arm.trials))))

    def why_unscored(self, arm: ArmResult) -> str | None:
        """Say why an arm has no score, and how it can get one."""
        statuses = {result.trial.status for result in arm.unscored}
        if not statuses:
            return None
        if statuses == {"ranked"}:
            return f"{arm.label} ran with no model, so it has recall but no answers or score."
        refused = any(verdict and verdict.refused for result in arm.unscored for verdict in result.scores.verdicts)
        fallback = " --judge-fallback MODEL" if refused else ""
        fix = f"Run: atm-harness judge {self.folder.path}{fallback}"
        if self.running:
            fix = "The run is still running."
        elif arm.record.superseded and not all(result.trial.is_done for result in arm.unscored):
            fix = "It was superseded before it finished."
        elif "pending" in statuses and not arm.record.metered:
            fix = "Add the missing answers to the file, and run `atm-harness score` again with the same --out."
        elif not all(result.trial.is_charged for result in arm.unscored):
            fix = self._how_to_resume()
        elif "over_limit" in statuses:
            fix = "Their prompts did not fit: resume with another --context-window, or with a larger one at the server."
        state = f"{arm.label} is {'unjudged' if arm.complete else 'incomplete'}"
        return f"{state}: {len(arm.unscored)} of its {len(arm.trials)} trials have no score. {fix}"

    def _how_to_resume(self) -> str:
        cap = self.manifest.max_cost
        if cap is not None and round(self.spent, 12) >= cap:
            return f"The run has spent its cap of {cap:g} USD. To resume, run the command with a higher --max-cost."
        return "Run the same command again to resume."

    def _with_each(self, change: Callable[[ArmResult], ArmResult]) -> "Results":
        return replace(self, arms=list(map(change, self.arms)), superseded=list(map(change, self.superseded)))


def _narrowed(manifest: Manifest, questions: Collection[str]) -> Manifest:
    tasks = tuple(task for task in manifest.tasks if task.question.id in questions)
    content = hash_tasks(sorted(tasks, key=lambda task: task.question.id))
    return manifest.model_copy(update={"tasks": tasks, "questions_hash": content})
