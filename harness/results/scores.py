"""A trial's scores, derived from its answer and the stored verdicts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import judges
from harness.cache import digest
from harness.errors import InputError
from harness.store.records import JudgeRecord, StoredVerdict, Trial
from harness.suites.base import JUDGED, Benchmark, Task
from harness.suites.questions import in_golds_spelling
from leaderboard import entry


@dataclass(frozen=True, slots=True)
class Scores:
    score: float | None = None
    strict: float | None = None
    verdicts: tuple[StoredVerdict | None, ...] = ()  # One for each judge; None where it has given none.
    support: StoredVerdict | None = None
    fallback_judge: str | None = None  # Set if it gave one of `verdicts`.
    support_is_open: bool = False  # The judge found none, in less than the model was shown.
    assumed: bool = False  # There is no score, and 0 stands for it.


def needs_verdict(task: Task, trial: Trial) -> bool:
    return trial.status == "answered" and task.qtype == JUDGED and bool(trial.answer.strip())


def answer_request(judge: JudgeRecord, task: Task, trial: Trial) -> judges.Request:
    facts = {**task.facts, "background": task.background}
    return judge.request(task.question.text, task.gold, trial.answer, facts)


def support_case(judge: JudgeRecord, task: Task, trial: Trial) -> judges.Request:
    """Make what identifies a support verdict. The excerpt's hash stands for it, so that no transcript is opened."""
    return judges.support_request(task.question.text, trial.answer, trial.excerpt_hash or "", judge.wording)


def verdict_key(judge: JudgeRecord, model: str, case: judges.Request) -> str:
    """Hash all that a verdict depends on. One server's verdict must never stand for another's."""
    server = [judge.servers[model]] if model in judge.servers else []
    return digest(case.key(model), judge.efforts[model], judge.custom_endpoint, *server)


def find_verdict(
    judge: JudgeRecord, model: str, case: judges.Request, known: Mapping[str, StoredVerdict]
) -> StoredVerdict | None:
    """Find a judge's verdict, or its fallback's if it refused."""
    verdict = known.get(verdict_key(judge, model, case))
    for fallback in judge.fallback if verdict and verdict.refused else ():
        verdict = known.get(verdict_key(judge, fallback, case), verdict)
    return verdict


def score_trial(
    benchmark: Benchmark, task: Task, trial: Trial, judge: JudgeRecord | None, known: Mapping[str, StoredVerdict]
) -> Scores:
    if trial.status != "answered":
        return Scores(0.0, 0.0) if trial.is_done and trial.failed else Scores()
    scores = _score_answer(benchmark, task, trial, judge, known)
    if not (judge and trial.excerpt_hash):
        return scores
    first_judge = next(iter(judge.models))
    support = find_verdict(judge, first_judge, support_case(judge, task, trial), known)
    if support and support.value is False and trial.excerpt_is_partial:
        return replace(scores, support_is_open=True)
    return replace(scores, support=support)


def _score_answer(
    benchmark: Benchmark, task: Task, trial: Trial, judge: JudgeRecord | None, known: Mapping[str, StoredVerdict]
) -> Scores:
    if task.qtype != JUDGED:
        given = tuple(map(float, benchmark.score(task, in_golds_spelling(task, trial.answer))))
        if len(given) != 2 or not all(0 <= score <= 1 for score in given):
            raise InputError(
                f"The benchmark scored {task.question.id} as {given}. It must give two numbers from 0 to 1."
            )
        return Scores(given[0], given[1])
    if not needs_verdict(task, trial):
        return Scores(0.0, 0.0)
    if judge is None:
        return Scores()
    request = answer_request(judge, task, trial)
    verdicts = tuple(find_verdict(judge, model, request, known) for model in judge.models)
    values = [verdict.value if verdict else None for verdict in verdicts]
    score = None if None in values else float(judges.majority(values))
    fallbacks = (v.model for v in verdicts if v and v.value is not None and v.model not in judge.models)
    return Scores(score, score, verdicts, fallback_judge=next(fallbacks, None))


def without_support(trials: Iterable[entry.Trial]) -> list[entry.Trial]:
    """Withhold every verdict on support. Where some are open, a mean of the others would be too high."""
    withheld = []
    for trial in trials:
        evidence = trial.evidence and trial.evidence.model_copy(update={"supported": None})
        withheld.append(trial.model_copy(update={"evidence": evidence}))
    return withheld


def measure_trial(benchmark: Benchmark, task: Task, trial: Trial) -> dict[str, float | None]:
    """Give the benchmark's further scores, which need no judge."""
    if trial.status != "answered":
        return dict.fromkeys(benchmark.measures, 0.0 if trial.is_done and trial.failed else None)
    return {name: float(measure(task, trial.answer)) for name, measure in benchmark.measures.items()}
