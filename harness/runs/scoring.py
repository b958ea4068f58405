"""A trial's scores, derived from its answer and the stored verdicts."""

from collections.abc import Mapping
from dataclasses import dataclass

import judges
from harness.cache import digest
from harness.runs.records import SCORED_ZERO, JudgeRecord, StoredVerdict, Trial
from harness.suites.base import Task


@dataclass(frozen=True, slots=True)
class Scores:
    score: float | None = None
    strict: float | None = None
    verdicts: tuple[StoredVerdict | None, ...] = ()  # One for each judge; None where it has given none.
    support: StoredVerdict | None = None


def needs_verdict(task: Task, trial: Trial) -> bool:
    return trial.status == "answered" and task.qtype == "open_end" and bool(trial.answer.strip())


def answer_request(judge: JudgeRecord, task: Task, trial: Trial) -> judges.Request:
    return judges.answer_request(judge.rubric, task.question.text, task.gold, trial.answer, task.background)


def verdict_key(judge: JudgeRecord, model: str, request: judges.Request) -> str:
    """Another server's verdict must never stand for the provider's own."""
    return digest(request.key(model), judge.models[model], judge.custom_endpoint)


def support_key(judge: JudgeRecord, task: Task, trial: Trial) -> str:
    """The first judge decides support. The excerpt's hash stands in for it, so that no transcript is opened."""
    request = judges.support_request(task.question.text, trial.answer, trial.excerpt_hash or "")
    return verdict_key(judge, next(iter(judge.models)), request)


def score_trial(task: Task, trial: Trial, judge: JudgeRecord | None, known: Mapping[str, StoredVerdict]) -> Scores:
    if trial.status != "answered":
        return Scores(0.0, 0.0) if trial.status in SCORED_ZERO else Scores()
    support = known.get(support_key(judge, task, trial)) if judge and trial.excerpt_hash else None
    if task.qtype != "open_end":
        pair = (task.qtype, task.question.text, task.gold, trial.answer)
        return Scores(judges.official_score(*pair), judges.strict_score(*pair), support=support)
    if not needs_verdict(task, trial):
        return Scores(0.0, 0.0)
    if judge is None:
        return Scores()
    request = answer_request(judge, task, trial)
    verdicts = tuple(known.get(verdict_key(judge, model, request)) for model in judge.models)
    values = [verdict.value if verdict else None for verdict in verdicts]
    score = None if None in values else float(judges.majority(values))
    return Scores(score, score, verdicts, support)
