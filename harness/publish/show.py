"""Trials as text, for a person at a terminal."""

import shlex
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from harness.console import print_wrapped, printable, say
from harness.errors import InputError
from harness.gateway.transcript import Step, command_of
from harness.planning.selection import find_task
from harness.results.arms import ArmResult, Results, TrialResult
from harness.results.causes import CAUSES, cause_of
from harness.results.costs import Spend
from harness.results.load import load_results
from harness.results.pairs import find_arm
from harness.results.report.analysis import TokenUse, after_gold
from harness.store.live import LiveSteps
from leaderboard.formats import duration, one_line, percent

MOST_LINES = 12
LONGEST_LINE = 400
LONGEST_TEXT = 160
POLL_SECONDS = 0.5


def list_losses(results: Results, arm: str | None) -> None:
    """List the trials that did not score in full."""
    arms = _arms(results, arm)
    short = short_ids(results)
    lost = [(arm, result) for arm in arms for result in arm.trials if _falls_short(result)]
    if not lost:
        print("No trial lost points.")
    for one in arms:
        own = [result for owner, result in lost if owner is one]
        if own:
            print_wrapped(f"{one.label}: {len(own)} of {len(one.trials)} trials lost points, or have no score yet.")
            for result in own:
                _print_loss(result, short, one.record.repeats > 1)
        _print_dearest(one, short)
    if lost:
        print(f"Next: {show_command(results, *lost[0])}")


def show_trials(path: Path, question: str, arm: str | None, repeat: int | None, whole: bool) -> None:
    """Print a question's trials. One that is running is followed to its end."""
    results = load_results(path)
    asked = find_task(results.manifest.tasks, question).question.id
    arms = [one for one in _arms(results, arm) if _was_asked(one, asked)]
    if not arms:
        raise InputError(f"{arm or 'The current arms'} had no question {asked}. Name another arm with --arm.")
    keys = [(one.record.id, asked, n) for one in arms for n in range(one.record.repeats) if repeat in (None, n)]
    if not keys:
        raise InputError(f"There is no repeat {repeat}. They count from 0, as in report --json.")
    for key in keys:
        followed = _follow(results, key, whole)
        results = load_results(path) if followed else results
        owner = next(one for one in results.every_arm if one.record.id == key[0])
        _print_trial(
            results, owner, next(r for r in owner.trials if r.trial.key == key), whole, with_steps=not followed
        )
    if owner.record.sandbox:
        print(f"Try its commands: {_command('shell', results, owner, asked)}")


def show_command(results: Results, arm: ArmResult, result: TrialResult) -> str:
    return _command("show", results, arm, result.trial.question)


def short_ids(results: Results) -> dict[str, str]:
    """Cut the ids to eight characters, if that still tells them apart."""
    short = {task.question.id: task.question.id[:8] for task in results.manifest.tasks}
    are_distinct = len(set(short.values())) == len(short)
    return short if are_distinct else {name: name for name in short}


def _was_asked(arm: ArmResult, question: str) -> bool:
    return any(task.question.id == question for task in arm.manifest.tasks)


def _command(name: str, results: Results, arm: ArmResult, question: str) -> str:
    which = ["--arm", arm.label] if len(results.every_arm) > 1 else []
    return printable(shlex.join(["atm-harness", name, str(results.folder.path), short_ids(results)[question], *which]))


def _arms(results: Results, name: str | None) -> list[ArmResult]:
    return [find_arm(name, results.every_arm)] if name else list(results.arms)


def _falls_short(result: TrialResult) -> bool:
    return bool(_unranked_gold(result)) if result.trial.status == "ranked" else result.score != 1


def _unranked_gold(result: TrialResult) -> list[str]:
    first_ten = (result.trial.ranking or ())[:10]
    return [name for name in result.task.evidence if name not in first_ten]


def _print_loss(result: TrialResult, short: Mapping[str, str], repeated: bool) -> None:
    trial = result.trial
    question = f"{short[trial.question]} #{trial.repeat}" if repeated else short[trial.question]
    cause = cause_of(result)
    why = f"{CAUSES[cause]}, scored {percent(result.score)}" if cause else "no score yet"
    if trial.status == "ranked":
        why = f"the first ten lack {_cut(one_line(', '.join(_unranked_gold(result))), LONGEST_TEXT)}"
    print_wrapped(_cut(one_line(result.task.question.text), LONGEST_TEXT), f"  {printable(question)}  ")
    print_wrapped(f"{trial.status}: {why}", "    ")
    if trial.answer:
        answer, gold = (_cut(one_line(text), LONGEST_TEXT // 2) for text in (trial.answer, result.task.gold))
        print_wrapped(f"Answer: {answer}  Gold: {gold}", "    ")


def _print_dearest(arm: ArmResult, short: Mapping[str, str]) -> None:
    use = TokenUse.of(arm)
    dearest = [f"{short[trial['question']]} ({trial['tokens']:,} tokens)" for trial in use.dearest_trials]
    if dearest:
        print_wrapped(f"The dearest trials of {arm.label}: {', '.join(dearest)}")
    for output in use.largest_tool_outputs[:3]:
        command = _cut(output["command"], LONGEST_TEXT // 2)
        print_wrapped(
            f"A large output, about {output['tokens']:,} tokens in {short[output['question']]}: {command}", "  "
        )


def _follow(results: Results, key: tuple[str, str, int], whole: bool) -> bool:
    """Print a running trial's steps as they come. Returns whether it had any."""
    live = LiveSteps(results.folder.path)
    shown = dict[str, int]()
    if not (live.has(key) and results.folder.is_running):
        return False
    say("This trial is running. Ctrl-C stops following it, and leaves the run alone.")
    while live.has(key) and results.folder.is_running:
        rows = list(live.read(key))
        if rows:
            attempt = rows[-1].attempt
            _print(_steps((row.step for row in rows[shown.get(attempt, 0) :]), _costs(results, attempt), whole))
            shown[attempt] = len(rows)
        time.sleep(POLL_SECONDS)
    trial = next(
        r.trial for arm in load_results(results.folder.path).every_arm for r in arm.trials if r.trial.key == key
    )
    rest = results.folder.transcript(trial).steps[shown.get(trial.attempt or "", 0) :]
    _print(_steps(rest, _costs(results, trial.attempt), whole))
    return True


def _print_trial(results: Results, arm: ArmResult, result: TrialResult, whole: bool, with_steps: bool) -> None:
    stored = results.folder.transcript(result.trial)
    for name, fact in _facts(arm, result):
        if fact:
            print_wrapped(fact, f"{name:10}")
    if with_steps:
        _print(_steps(stored.steps, _costs(results, result.trial.attempt), whole))
    if stored.stderr:
        _print(["", "The agent's standard error:", *_excerpt(stored.stderr, whole, from_end=True)])
    if stored.log and (whole or result.trial.status != "answered"):
        _print(["", "The end of the agent's log:", *_excerpt(stored.log, whole, from_end=True)])
    print()


def _facts(arm: ArmResult, result: TrialResult) -> Iterator[tuple[str, str | None]]:
    trial = result.trial
    task = result.task
    spend = result.spend
    yield "Question", f"{task.question.text} ({trial.question})"
    yield "Arm", f"{arm.label}, repeat {trial.repeat}" if arm.record.repeats > 1 else arm.label
    yield "Status", ": ".join(filter(None, [trial.status, trial.reason]))
    yield "Answer", trial.answer or "(none)"
    yield "Gold", task.gold
    yield "Score", f"{'none yet' if result.score is None else percent(result.score)} ({task.qtype})"
    yield "Cause", CAUSES.get(cause_of(result) or "")
    for verdict in filter(None, result.scores.verdicts):
        word = {True: "Right", False: "Wrong", None: "No verdict"}[verdict.value]
        yield "Verdict", f"{word}. {verdict.reason} ({verdict.model})"
    if result.evidence:
        yield "Seen", ", ".join(trial.seen) or "no gold item"
        missed = ", ".join(name for name in task.evidence if name not in trial.seen)
        yield ("Unknown", f"{missed}: {trial.untraced}") if trial.untraced else ("Not seen", missed)
    if trial.attempt:
        yield "Cost", f"{spend} for {spend.usage.total:,} tokens in {spend.calls} calls, {duration(trial.seconds)}"
    gold_seen = after_gold(arm, result)
    if gold_seen:
        number, later = gold_seen
        yield "Gold seen", f"first in call {number}. The later calls took {later.usage.total:,} tokens and {later}"
    yield "Marked", ", ".join(arm.marks)


def _costs(results: Results, attempt: str | None) -> dict[str, Spend]:
    calls = (call for call in results.folder.calls() if call.account == attempt)
    return {call.id: Spend.of(call, results.manifest.prices) for call in calls}


def _steps(steps: Iterable[Step], costs: Mapping[str, Spend], whole: bool) -> Iterator[str]:
    for step in steps:
        message = step.message
        if message.role == "assistant":
            spend = costs.get(step.call or "")
            yield from ("", f"Model ({spend}, {spend.usage.total:,} tokens):" if spend else "Model:")
            yield from _excerpt(message.text, whole)
            for call in message.calls:
                yield from _excerpt(f"[{call.name}] {command_of(call)}", whole)
        elif message.role == "tool" or whole:
            yield {"tool": "Result:", "user": "Prompt:", "system": "System prompt:"}[message.role]
            yield from _excerpt(message.text + "\n[image]" * len(message.images), whole)


def _excerpt(text: str, whole: bool, from_end: bool = False) -> list[str]:
    lines = text.strip("\n").splitlines()
    if not whole:
        kept = [_cut(line, LONGEST_LINE) for line in (lines[-MOST_LINES:] if from_end else lines[:MOST_LINES])]
        more = [f"[{len(lines) - MOST_LINES} more lines: add --full]"] if len(lines) > MOST_LINES else []
        lines = more + kept if from_end else kept + more
    return [f"    {line}" for line in lines]


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line), flush=True)
