"""The table of versions: how each one did, beside the version before it and the baseline."""

from harness.results.arms import ArmResult, Results
from harness.results.baselines import baseline_of
from harness.results.causes import Tally
from harness.wire.messages import Json
from leaderboard.formats import UNKNOWN, percent, quantity
from leaderboard.identity import differences, group_by

HEADERS = ("Version", "Changed", "Baseline", "Questions", "QS", "Tokens a question", "Against last", "Against baseline")
TEXT_COLUMNS = 3
NOTE = (
    "A version's score and tokens are over its own questions. +2 -1 of 15 means two questions won and one lost, of the"
    " 15 that both arms have a score for."
)


def version_rows(results: Results) -> list[Json]:
    """Describe each version of the arms that have several, oldest first."""
    by_line = group_by(results.every_arm, lambda arm: arm.record.line)
    rows = []
    for current in (arms[0] for arms in by_line.values() if len(arms) > 1):
        versions = sorted(by_line[current.record.line], key=lambda arm: arm.record.version_number)
        baseline = baseline_of(current, results.arms)
        for before, arm in zip([None, *versions], versions, strict=False):
            rows.append(_row(arm, before, baseline))
    return rows


def version_cells(row: Json) -> list[str]:
    """Write a row out, under `HEADERS`."""
    baseline = row["against_baseline"]
    return [
        row["label"] if row["superseded"] else f"{row['label']} (current)",
        ", ".join(row["changed"]) or UNKNOWN,
        baseline["label"] if baseline else UNKNOWN,
        str(row["questions"]),
        percent(row["qs"]),
        ("~" if row["estimated"] else "") + quantity(row["tokens_per_question"]),
        _tally_text(row["against_previous"]),
        _tally_text(baseline),
    ]


def _row(arm: ArmResult, before: ArmResult | None, baseline: ArmResult | None) -> Json:
    record = arm.record
    questions = len(arm.manifest.tasks)
    tokens = arm.summary.tokens_per_pass(record.repeats)
    is_finished = all(result.trial.is_charged for result in arm.trials)
    return {
        "id": record.id,
        "label": arm.label,
        "version_of": record.line,
        "version_number": record.version_number,
        "superseded": record.superseded,
        "changed": differences(before.record.identity, record.identity) if before else [],
        "questions": questions,
        "qs": arm.qs,
        "tokens_per_question": tokens / questions if tokens is not None and is_finished else None,
        "estimated": arm.spend.estimated,
        "against_previous": vars(Tally.of(arm, before)) if before else None,
        "against_baseline": vars(Tally.of(arm, baseline)) if baseline else None,
    }


def _tally_text(tally: Json | None) -> str:
    if not (tally and tally["questions"]):
        return UNKNOWN
    return f"+{len(tally['won'])} -{len(tally['lost'])} of {tally['questions']}"
