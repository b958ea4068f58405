"""A blind sample of open answers, as a sheet to label. `judge --against` reads it back."""

from collections.abc import Sequence

from harness.errors import InputError
from harness.results.agreement import answer_key, open_answers
from harness.results.arms import Results
from leaderboard.formats import csv_text

LABELS = "labels"
SAMPLE = 100
BYTE_ORDER_MARK = "\ufeff"  # Without it, Excel garbles the very amounts and names that are to be checked.


def label_files(runs: Sequence[Results], sample: int | None) -> dict[str, str]:
    """Draw from the distinct answers of all arms. No cell tells the arm, the repeat or the judge's verdict.

    An answer's key is a hash, so their order is a shuffle, and a larger sample starts with the smaller one.
    """
    answers = {answer_key(result): result for run in runs for arm in run.arms for result in open_answers(arm)}
    rows = [
        {
            "id": key,
            "background": answers[key].task.background,
            "question": answers[key].task.question.text,
            "gold": answers[key].task.gold,
            "answer": answers[key].trial.answer,
            "verdict": "",
        }
        for key in sorted(answers)[: sample or SAMPLE]
    ]
    if not rows:
        raise InputError("There is nothing to label: no answer here is of the open kind that a judge scores.")
    header = list(rows[0])
    if not any(row["background"] for row in rows):
        header.remove("background")
    return {"labels.csv": BYTE_ORDER_MARK + csv_text(header, ([row[column] for column in header] for row in rows))}
