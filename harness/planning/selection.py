"""Which of a split's questions a run asks."""

from collections.abc import Callable, Sequence
from functools import partial

from harness.cache import digest
from harness.errors import InputError
from harness.planning.parts import divide
from harness.planning.settings import Settings
from harness.suites.base import Task
from leaderboard.identity import group_by


def choose_tasks(tasks: Sequence[Task], settings: Settings) -> Sequence[Task]:
    """Apply --part, --ids, --only, --sample and --limit, in that order. The questions keep the split's order."""
    part = divide(tasks).part(settings.part) if settings.part else tasks
    chosen = [find_task(tasks, name) for name in settings.ids] or list(part)
    outside = {task.question.id for task in chosen} - {task.question.id for task in part}
    if outside:
        raise InputError(f"Question {min(outside)} is not in the {settings.part} part. Drop it from --ids.")
    for key, values in _conditions(tasks, settings.only).items():
        chosen = [task for task in chosen if task.groups.get(key) in values]
    if not chosen:
        raise InputError("No question meets all of --part, --ids and --only. Drop one of them.")
    if settings.sample:
        shuffled = sorted(chosen, key=lambda task: digest(settings.seed, task.question.id))
        keys = dict.fromkeys(key for task in tasks for key in task.strata)
        breakdowns = [partial(_group, key) for key in keys]
        chosen = _spread(shuffled, [lambda task: task.qtype, *breakdowns])[: settings.sample]
    ids = {task.question.id for task in chosen}
    return [task for task in tasks if task.question.id in ids][: settings.limit]


def find_task(tasks: Sequence[Task], name: str) -> Task:
    """Find a question by its id, or by a prefix that only its id has."""
    found = [task for task in tasks if task.question.id == name]
    found = found or [task for task in tasks if task.question.id.startswith(name)]
    if len(found) != 1:
        examples = ", ".join(task.question.id for task in (found or tasks)[:3])
        problem = f"{len(found)} questions have ids that begin" if found else "No question's id begins"
        raise InputError(f"{problem} with {name!r}. Name one, such as {examples}.")
    return found[0]


def _conditions(tasks: Sequence[Task], only: Sequence[str]) -> dict[str, set[str]]:
    groups = {pair for task in tasks for pair in task.groups.items()}
    known = group_by(sorted(groups), lambda pair: pair[0])
    wanted: dict[str, set[str]] = {}
    for condition in only:
        key, _, value = map(str.strip, condition.partition("="))
        if (key, value) not in known.get(key, ()):
            choices = [f"{key}={value}" for _, value in known.get(key, ())]
            choices = choices or [f"{other}=..." for other in known]
            raise InputError(f"No question has {condition}. Give --only one of: {', '.join(choices[:30]) or 'none'}.")
        wanted.setdefault(key, set()).add(value)
    return wanted


def _spread(tasks: Sequence[Task], strata: Sequence[Callable[[Task], object]]) -> list[Task]:
    """Order tasks so that any first few hold one of each stratum, and then each in proportion to its size."""
    if not strata:
        return list(tasks)
    groups = (_spread(group, strata[1:]) for group in group_by(tasks, strata[0]).values())
    placed = [(place / len(group), task) for group in groups for place, task in enumerate(group)]
    return [task for _, task in sorted(placed, key=lambda pair: pair[0])]


def _group(key: str, task: Task) -> str | None:
    return task.groups.get(key)
