"""Ids for the arms that lists make of one named arm."""

from collections.abc import Iterable

from harness.planning.arms import LONGEST_ID, Arm
from harness.results.pairs import CROSSED
from harness.store.records import arm_slug


def with_crossed_ids(arms: Iterable[Arm]) -> list[Arm]:
    """Follow a name that several arms have with what tells them apart, as in skill_codex."""
    listed = list(arms)
    return [_with_own_id(arm, [other for other in listed if other.spec.name == arm.spec.name]) for arm in listed]


def _with_own_id(arm: Arm, namesakes: list[Arm]) -> Arm:
    if not arm.spec.name:
        return arm
    values = _crossed_values(arm)
    others = list(map(_crossed_values, namesakes))
    varied = [name for name in CROSSED if any(other[name] != values[name] for other in others)]
    if not varied:
        return arm
    line = "_".join(filter(None, [arm.spec.name, *(values[name] for name in varied)]))
    return arm.with_record(id=arm_slug(line)[:LONGEST_ID], version_of=line)


def _crossed_values(arm: Arm) -> dict[str, str | None]:
    values = arm.record.model_dump(include=set(CROSSED))
    if arm.spec.version:
        values["agent"] += f"@{arm.spec.version}"
    return values
