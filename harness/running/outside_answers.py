"""Answers that were made elsewhere, stored as a run so that they are scored and reported like any other."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import judges
from harness import journal
from harness.cache import digest, private_cache
from harness.console import warn
from harness.errors import InputError
from harness.planning.consent import permit_judge, remember_suite
from harness.planning.plan import describe_run
from harness.planning.settings import JudgeSettings
from harness.plugins import find_plugin
from harness.results.arms import Results
from harness.results.load import load_results
from harness.results.scores import needs_verdict
from harness.store.folder import JOURNALS, RunFolder
from harness.store.records import ArmRecord, Manifest, Trial, arm_slug
from harness.suites.base import Benchmark, Task
from harness.suites.questions import ID_SPELLINGS, QUESTION_SPELLINGS, SIZE_LIMIT, WRITTEN, has_id, id_from_text
from harness.userfiles import DateColumn, Record, as_text, is_null, read_records, require_readable, squash

IDS_NAMED = 50

# Beside a prediction, a column called "answer" is the gold.
_PREDICTIONS = (
    "prediction", "predicted_answer", "predicted", "pred", "pred_answer", "model_prediction", "model_answer",
    "generated_answer", "candidate_answer", "agent_answer", "llm_answer", "model_response", "model_output",
    "llm_response", "llm_output", "response", "output", "completion", "generation", "hypothesis",
    "actual_answer", "given_answer", "ai_answer",
)  # fmt: skip
_COLUMNS = {"id": ID_SPELLINGS, "question": QUESTION_SPELLINGS, "answer": (*_PREDICTIONS, "answer")}
_LISTS = ("answers", "predictions", "results", "qas", "data")


@dataclass(frozen=True)
class Submission:
    source: str  # The answers file.
    benchmark: Benchmark
    manifest: Manifest
    trials: Sequence[Trial]  # One for each task, in their order.


def read_submission(benchmark_name: str, questions: Path, answers: Path, name: str | None = None) -> Submission:
    plugin = find_plugin(benchmark_name, "benchmarks")
    benchmark: Benchmark = plugin.load(Benchmark)
    suite = benchmark.load_questions(questions) if benchmark.load_questions else benchmark.load(questions, None, None)
    remember_suite(plugin.address, suite)
    tasks = suite.tasks
    ids = {task.question.id for task in tasks}
    records = read_records(answers, _COLUMNS, required=("id", "answer"), under=_LISTS, ids=ids, limit=SIZE_LIMIT)
    given = _answers(records, tasks)
    name = as_text(name or answers.name.removesuffix(".gz").rpartition(".")[0] or answers.name)
    slug = arm_slug(name)[:60] or "answers"
    # Most files are called answers.jsonl, and `compare` must tell two of them apart.
    arm = ArmRecord(id=f"{slug}_{digest(given)[:6]}", agent=name, metered=False)
    warnings = (*suite.warnings, *_chosen_columns(records), *_mismatches(tasks, given))
    for warning in warnings:
        warn(warning)
    manifest = describe_run(plugin.address, replace(suite, warnings=warnings), tasks, [arm])
    trials = [_trial(arm, task, given.get(task.question.id), benchmark.id_pattern) for task in tasks]
    return Submission(str(answers.absolute()), benchmark, manifest, trials)


def score_submission(submission: Submission, settings: JudgeSettings, out: Path | None) -> Results:
    if out is None and settings.judge == ("none",):
        with TemporaryDirectory() as scratch:
            results = score_submission(submission, settings, Path(scratch))
        return replace(results, folder=RunFolder(Path("RUN (after scoring with --out RUN)")))
    if out is None:  # Verdicts cost money, so they are kept even so.
        scored = private_cache("scored")
        out = scored / digest(submission.manifest.questions_hash, submission.source, settings.judge_base_url)[:16]
    _store_and_judge(submission, RunFolder(out), settings)
    return load_results(out)


def _store_and_judge(submission: Submission, folder: RunFolder, settings: JudgeSettings) -> None:
    """Replace answers that were stored there before, and keep their verdicts and the judge's ledger."""
    if settings.judge == ("none",):
        with folder.locked():
            _store(submission, folder)
        return

    from harness.planning.judge import choose_judge, find_judge_routes
    from harness.protocols import choose_protocol
    from harness.running.rejudge import judge_run

    prompt = choose_protocol(submission.benchmark, settings.official).judge
    judge = choose_judge(settings, prompt)
    needed = any(map(needs_verdict, submission.manifest.tasks, submission.trials))
    if needed:
        permit_judge(judge, settings, submission.manifest, prompt)
        find_judge_routes(judge)  # A missing key must stop us before anything is replaced.
    with folder.locked():
        _store(submission, folder)
        if needed:
            judge_run(folder, judge, settings)


def _store(submission: Submission, folder: RunFolder) -> None:
    manifest = submission.manifest
    if folder.exists:
        stored = folder.manifest()
        if any(arm.metered for arm in stored.arms):
            raise InputError(f"{folder.path} holds an agent's run, which would be lost. Choose another --out.")
        manifest = manifest.model_copy(update={"prices": stored.prices})
    folder.write_manifest(manifest)
    lines = "".join(f"{trial.model_dump_json()}\n" for trial in submission.trials)
    journal.replace(folder.path / JOURNALS[Trial], lines.encode())


def _answers(records: Sequence[Record], tasks: Sequence[Task]) -> dict[str, str | None]:
    """Give each record's answer by its question's id. It is None where the record has none."""
    by_id = {task.question.id: task for task in tasks}
    by_text = defaultdict(list)
    for task in tasks:
        by_text[id_from_text(task.question.text)].append(task.question.id)
    rows = [(_question_id(record, by_id, by_text), record) for record in records]
    matched = [(by_id[id_], record) for id_, record in rows if id_ in by_id]
    if not matched:
        raise InputError(
            f"{records[0].where}: no question has the id {rows[0][0]!r:.100}, or that of any other answer. The "
            f"questions' ids are like {tasks[0].question.id!r:.100}. Correct the ids, or check --questions."
        )
    _refuse_other_questions(matched, by_text)
    dates = DateColumn((as_text(record["answer"]), task.question.text) for task, record in matched)
    holds_gold = any(_is_beside_gold(record) for record in records)
    given: dict[str, str | None] = {}
    for id_, record in rows:
        only_gold = holds_gold and squash(record.spelt["answer"][0]) == "answer"
        answer = None if only_gold else _answer(record, by_id.get(id_), dates)
        earlier = given.get(id_)
        if earlier and answer and earlier != answer and id_ in by_id:
            raise InputError(
                f"{record.where}: {id_!r:.100} already has another answer. Remove one, or score each set by itself."
            )
        if not earlier and (answer is not None or id_ not in given):
            given[id_] = answer
    return given


def _is_beside_gold(record: Record) -> bool:
    """Tell whether a record has both a prediction and a column called "answer"."""
    return any(squash(column) == "answer" for column in record.spelt["answer"][1:])


def _answer(record: Record, task: Task | None, dates: DateColumn) -> str | None:
    """Read a record's answer. Only a table's can have been rewritten by a spreadsheet."""
    answer = as_text(record["answer"])
    if task and record.in_table:
        require_readable(record["answer"], "answer", record.where)
        if task.qtype == "number" and answer not in (task.gold, task.facts.get(WRITTEN)):
            answer = dates.read(answer, task.question.text, record.where)
    return None if is_null(record["answer"]) else answer


def _question_id(record: Record, ids: Collection[str], by_text: Mapping[str, Sequence[str]]) -> str:
    """Find a record's question by its id, or by its text if either file has no ids."""
    given = as_text(record["id"]).strip()
    if not given:
        raise InputError(f"{record.where}: '{record.spelt['id'][0]}' is empty. Fill it in, or remove this answer.")
    made = id_from_text(as_text(record.get("question")))
    if has_id(record):
        return made if given not in ids and made in ids else given
    found, *others = by_text.get(made) or [given]
    if others:
        raise InputError(f"{record.where}: {found} and {others[0]} both ask this question. Add an 'id' column.")
    return found


def _refuse_other_questions(matched: Sequence[tuple[Task, Record]], by_text: Mapping[str, Sequence[str]]) -> None:
    """Refuse answers whose ids fit by chance: one quotes another question of the set, or none quotes its own."""
    quoting = [(task, record) for task, record in matched if has_id(record) and as_text(record.get("question"))]
    differing = [(task, record) for task, record in quoting if not _quotes(record, task)]
    for task, record in differing:
        if len(differing) == len(quoting) or id_from_text(as_text(record["question"])) in by_text:
            raise InputError(
                f"{record.where}: this answers {as_text(record['question'])!r:.100}, but {task.question.id!r:.100} "
                f"asks {task.question.text!r:.100}. Check --questions, or remove the column "
                f"'{record.spelt['question'][0]}' if only the wording differs."
            )


def _quotes(record: Record, task: Task) -> bool:
    """Tell whether a record's question is the task's, perhaps shortened or inside a prompt."""
    quoted = squash(as_text(record["question"]))
    asked = squash(task.question.text)
    return asked in quoted or quoted in asked


def _chosen_columns(records: Sequence[Record]) -> Iterator[str]:
    counts = Counter(tuple(record.spelt["answer"]) for record in records)
    for (used, *others), count in counts.items():
        if others:
            passed_over = " or ".join(map(repr, others))
            yield f"Graded the column {used!r}, not {passed_over}, in {count} of {len(records)} rows."


def _mismatches(tasks: Sequence[Task], given: Mapping[str, str | None]) -> Iterator[str]:
    missing = [task.question.id for task in tasks if given.get(task.question.id) is None]
    if missing:
        yield f"Missing answers {_named(missing)}. There is no score until you add them and run `score` again."
    known = {task.question.id for task in tasks}
    unknown = [id_ for id_ in given if id_ not in known]
    if unknown:
        yield f"Unknown ids, which are in no question and were left out {_named(unknown)}"


def _named(ids: Collection[str]) -> str:
    first = [id_[:100] for id_ in list(ids)[:IDS_NAMED]]
    shown = [id_ if id_.isprintable() else ascii(id_) for id_ in first]
    return f"({len(ids)}): {', '.join(shown)}{', ...' if len(ids) > IDS_NAMED else ''}"


def _trial(arm: ArmRecord, task: Task, answer: str | None, id_pattern: str | None) -> Trial:
    if answer is None:
        return Trial(arm=arm.id, question=task.question.id, status="pending", reason="Not in the answers file.")
    # Without the archive, only gold ids and those of the benchmark's shape are known for ids.
    cited, _ = judges.find_cited(answer, (), judges.ItemLookup(task.evidence, lambda _: judges.Source(()), id_pattern))
    return Trial(arm=arm.id, question=task.question.id, status="answered", answer=answer, cited=cited)
