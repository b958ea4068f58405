"""Each export format as the text of its files, by relative path."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence

from harness.errors import InputError
from harness.plugins import find_plugin
from harness.publish.atif import trajectory
from harness.publish.charges import answer_calls
from harness.publish.entries import held_out, make_entries
from harness.publish.labels import LABELS, label_files
from harness.publish.paper import PAPER_FORMATS, paper_files
from harness.results.arms import ArmResult, Results
from harness.results.report import report_arm, trial_rows
from leaderboard.formats import csv_text
from leaderboard.paper import NO_CLAIM, Claim
from leaderboard.rows import file_names

Files = dict[str, str]
Format = tuple[Callable[[Results], Files], Callable[[ArmResult], bool]]  # Its writer, and the arms that it takes.

CSV_COLUMNS = (
    *("arm", "agent", "model", "effort", "memory", "question", "repeat", "qtype", "status", "score", "score_strict"),
    *("answer", "judge_reason", "diagnosis", "supported", "evidence_seen", "evidence_cited", "tokens_input"),
    *("tokens_cache_read", "tokens_cache_write", "tokens_output", "tokens_total", "cost_usd", "seconds"),
)


def export_files(
    runs: Sequence[Results], name: str, columns: Sequence[str] = (), claim: Claim = NO_CLAIM, sample: int | None = None
) -> tuple[Mapping[str, str | bytes], list[str]]:
    """Make the files of one format, and say why any arm has none."""
    if name == LABELS:
        return label_files(runs, sample), []
    if name in PAPER_FORMATS:
        return paper_files(runs, name, columns, claim), [why for run in runs for why in _refusals(run, _is_scored)]
    files = Files()
    refusals = []
    for run in runs:
        make, accepts = _format(run, name)
        made = make(run)
        shared = sorted(made.keys() & files.keys())
        if shared:
            raise InputError(f"{run.folder.path} and an earlier run both give {shared[0]}. Give each its own --out.")
        files |= made
        refusals += _refusals(run, accepts)
    return files, refusals


def submission_warnings(results: Results, name: str) -> Iterator[str]:
    """Say what a benchmark's own format cannot carry."""
    if name != _benchmark_format(results):
        return
    for arm in filter(_has_every_answer, results.arms):
        if arm.unscored:
            yield f"Only its answers are written. {results.why_unscored(arm)}"
        if arm.marks:
            yield f"{arm.label} is marked: {'; '.join(arm.marks)}. Say so wherever you submit its answers."


def _benchmark_format(results: Results) -> str:
    return find_plugin(results.manifest.plugin, "benchmarks").name


def _format(results: Results, name: str) -> Format:
    own = {_benchmark_format(results): (_submissions, _has_every_answer)}
    formats = FORMATS | (own if results.benchmark.export else {})
    if name not in formats:
        choices = " or ".join(f"--format {name}" for name in [*reversed(formats), "bundle", LABELS, *PAPER_FORMATS])
        raise InputError(f"This run is of {results.manifest.benchmark}, which has no format {name}. Use {choices}.")
    return formats[name]


def _refusals(results: Results, accepts: Callable[[ArmResult], bool]) -> list[str]:
    return [results.why_unscored(arm) or "" for arm in results.arms if not accepts(arm)]


def _named_arms(results: Results) -> list[tuple[str, ArmResult]]:
    """Name each arm's file. The benchmark and split are in it, so that several runs can share a folder."""
    stems = (f"{results.manifest.benchmark} {results.manifest.split_label} {arm.record.id}" for arm in results.arms)
    return list(zip(file_names(stems), results.arms, strict=True))


def _entries(results: Results) -> Files:
    names = {arm.record.id: name for name, arm in _named_arms(results)}
    return {f"{names[entry.id]}.json": entry.to_json() for entry in make_entries(results)}


def _has_every_answer(arm: ArmResult) -> bool:
    return arm.complete and not arm.ranks_only


def _submissions(results: Results) -> Files:
    """Have the benchmark write each complete arm in its own format."""
    manifest = results.manifest
    export = results.benchmark.export
    files = Files()
    run = manifest.model_dump(include={"benchmark", "split", "part", "data_path", "questions_hash"})
    run["judges"] = manifest.judge.models if manifest.judge else {}
    for folder, arm in _named_arms(results):
        if export and _has_every_answer(arm):
            tested = held_out(arm)
            more = {"trials": trial_rows(arm), "run": run, "held_out": tested and tested.model_dump()}
            written = export(report_arm(arm) | more)
            files |= {f"{folder}/{name}": text for name, text in written.items()}
    return files


def _trajectories(results: Results) -> Files:
    calls = answer_calls(results.folder)
    files = {}
    for folder, arm in _named_arms(results):
        ran = [result for result in arm.trials if result.trial.status != "pending"]
        names = file_names(f"{result.trial.question} repeat{result.trial.repeat}" for result in ran)
        for name, result in zip(names, ran, strict=True):
            steps = results.folder.transcript(result.trial).steps
            converted = trajectory(arm, result, steps, calls.get(result.trial.attempt, []))
            files[f"{folder}/{name}.json"] = json.dumps(converted, indent=1) + "\n"
    return files


def _spreadsheets(results: Results) -> Files:
    groups = dict.fromkeys(name for task in results.manifest.tasks for name in task.groups)
    header = list(
        dict.fromkeys([*CSV_COLUMNS, *groups, "marks", "label", "question_text", "gold", "standalone_cost_usd"])
    )

    def cells(row: Mapping[str, object]) -> list[object]:
        return ["; ".join(cell) if isinstance(cell, list) else cell for cell in map(row.get, header)]

    return {f"{name}.csv": csv_text(header, map(cells, trial_rows(arm))) for name, arm in _named_arms(results)}


def _is_scored(arm: ArmResult) -> bool:
    return arm.qs is not None


FORMATS: dict[str, Format] = {
    "entry": (_entries, _is_scored),
    "atif": (_trajectories, lambda arm: True),
    "csv": (_spreadsheets, lambda arm: True),
}
