"""What makes two arms the same. Arm ids, resuming, comparisons, rankings, labels and charts all ask this module."""

import hashlib
import json
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from leaderboard.entry import Entry, Judge
from leaderboard.upgrade import UNRECORDED

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
Setting = str | bool | int | float | None

# What an arm was tested on. Only arms that share them are ranked together.
CONDITIONS = ("data", "questions", "judge", "official_protocol")
ADDITIONS = {"own_prompt": "prompt", "files": "files", "skills": "skills", "mcp": "mcp"}
# A setting that changes along with these is no further difference.
FOLLOWS_FROM = {
    "view": {"memory", "agent"},
    "prompt": {"agent", "version", "model", "effort", "context_window", "official_protocol"},
    "tools": {"agent", "version", "model", "official_protocol"},
}
OF_EVERY_AGENT = {"agent", "model", "effort", "memory", "timeout", "max_trial_cost", "context_window", "server"}
OF_EVERY_AGENT |= ADDITIONS.keys()
JUDGE_LABELS = {"built_in_rubric", "official_model", "standard"}  # They bear on no verdict.
FREE_TEXT_OPTIONS = {"config"}  # Each system reads these in its own way, so two systems' values do not compare.
WHEN_UNSET = {"top_k": 10}  # What a system uses for an option that it records as null.
_PLAIN = ("agent", "model", "effort", "memory")  # Their values explain themselves.
_HASH = re.compile(r"#.*|(.*\+)?(?=\d*[a-f])[0-9a-f]{8,}|\d{12}")


@dataclass(frozen=True)
class Identity:
    """All that can change an arm's result. A setting that is left out is unknown, and differs from nothing."""

    settings: Mapping[str, Setting]  # In the order in which they best tell arms apart.
    name: str | None = None
    options: frozenset[str] = frozenset()  # Which of the settings are the agent's own options.
    chosen: frozenset[str] = frozenset()  # Those that an arm has only if it was given them. Their absence is known.

    @property
    def hash(self) -> str:
        """Hash the settings. Stored arm ids hold its start, so what says nothing new must not change it."""
        settings = dict(self.settings)
        if isinstance(settings.get("view"), str):
            settings["view"] = str(settings["view"]).partition(":")[0]  # The rest is in "memory".
        return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()

    def without(self, *names: str) -> "Identity":
        settings = {name: value for name, value in self.settings.items() if name not in names}
        return replace(self, settings=settings, chosen=self.chosen.difference(names))

    def only(self, *names: str) -> "Identity":
        return self.without(*self.settings.keys() - set(names))

    def tested_on(self, data: str | None, questions: str, asked: Iterable[str], judge: Judge | None) -> "Identity":
        """Add the conditions: the hashes of the data and the split, the ids of the questions asked, and the judge."""
        conditions: dict[str, Setting] = {"data": f"#{data}"} if data else {}
        conditions["questions"] = short_hash([questions, sorted(asked)])
        conditions["judge"] = short_hash(judge.model_dump(exclude=JUDGE_LABELS)) if judge else None
        return replace(self, settings={**self.settings, **conditions})


def identify(arm: Mapping[str, Any]) -> Identity:
    """Describe an arm from the fields that a run and an entry both hold."""
    settings = {name: arm[name] for name in _PLAIN} | arm["limits"]
    later = {name: arm["additions"].get(kind) for name, kind in ADDITIONS.items()}
    later |= {name: arm[name] for name in ("sandbox", "server", "version", "view")}
    if arm.get("tools"):
        later["tools"] = arm["tools"]
    later |= {name: f"#{arm[name]}" for name in ("prompt", "image") if arm[name]}
    chosen = {"official_protocol": "on"} if arm.get("official") else {}
    chosen |= arm["settings"]
    taken = {*settings, *later, *chosen, *CONDITIONS}
    options = {f"option {name}" if name in taken else name: value for name, value in arm["options"].items()}
    return Identity(settings | options | later | chosen, arm["name"], frozenset(options), frozenset(chosen))


def mounted_view(layout: str, memory: str) -> str:
    """Follow the hash of a view's layout with the fields that its name leaves out, as in #7778df32:no-ocr."""
    return ":".join([layout.partition(":")[0], *memory.split(":")[1:]])


def identify_entry(entry: Entry) -> Identity:
    system = entry.system
    hashes = entry.hashes
    protocol = entry.protocol
    arm = system.model_dump() | hashes.model_dump() | {"limits": protocol.limits, "sandbox": protocol.sandbox}
    return identify(arm).tested_on(hashes.data, hashes.questions, (q.id for q in entry.questions), protocol.judge)


def differences(a: Identity, b: Identity) -> list[str]:
    """Name the settings in which two arms differ."""
    chosen = a.chosen | b.chosen
    in_both = a.settings.keys() & b.settings.keys()
    known = [name for name in {**a.settings, **b.settings} if name in chosen or name in in_both]
    found = [name for name in known if not _same(a.settings.get(name), b.settings.get(name))]
    if "agent" in found:
        found = [name for name in found if _differs_across_agents(name, a, b)]
    found = [name for name in found if FOLLOWS_FROM.get(name, set()).isdisjoint(found)]
    return list(dict.fromkeys("prompt" if name == "own_prompt" else name for name in found))


def describe_difference(name: str, a: Identity, b: Identity, between: str) -> str:
    """Name a setting, with its two values unless they are hashes."""
    values = a.settings.get(name), b.settings.get(name)
    shown = "" if any(map(_is_hash, values)) else f" ({between.join(map(_text, values))})"
    return name.replace("_", "-") + shown


def labels(arms: Sequence[Identity]) -> list[str]:
    """Call each arm by its name, or by its agent and the fewest settings that tell it from the others."""
    heads = [arm.name or str(arm.settings["agent"]) for arm in arms]
    found = list(heads)
    for head, places in group_by(range(len(arms)), heads.__getitem__).items():
        for place, words in zip(places, distinctions([arms[place] for place in places]), strict=True):
            repeats_head = words and words[0].startswith(f"{head} ")  # As in "command 2".
            found[place] = ", ".join(words if repeats_head else [head, *words])
    return [f"{label} ({place + 1})" if found.count(label) > 1 else label for place, label in enumerate(found)]


def distinctions(arms: Sequence[Identity]) -> list[list[str]]:
    """Give each arm the fewest words that tell it from the others. Equal arms are numbered as runs."""
    names = {name for first in arms for second in arms for name in differences(first, second)}
    if not names:
        return [[f"run {number}"] if len(arms) > 1 else [] for number, _ in enumerate(arms, 1)]
    every_setting = dict.fromkeys(name for arm in arms for name in arm.settings)
    ordered = [name for name in every_setting if name in names]
    splits = {name: group_by(range(len(arms)), _setting_at(arms, name)) for name in ordered}
    name = max(splits, key=lambda name: (not any(map(_is_hash, splits[name])), len(splits[name])))
    found: list[list[str]] = [[] for _ in arms]
    for number, (value, places) in enumerate(splits[name].items(), 1):
        for place, words in zip(places, distinctions([arms[place] for place in places]), strict=True):
            found[place] = words if value is None else [_word(name, value, number), *words]
    return found


def _setting_at(arms: Sequence[Identity], name: str) -> Callable[[int], Setting]:
    return lambda place: arms[place].settings.get(name)


def _word(name: str, value: Setting, number: int) -> str:
    """Show a setting in a label. A hash says nothing, so it is numbered."""
    if _is_hash(value):
        return f"{name} {number}"
    return _text(value) if name in _PLAIN else f"{name}={_text(value)}"


def short_hash(value: object) -> str:
    """Stand for a value that may be long or private."""
    return "#" + hashlib.sha256(json.dumps([value], sort_keys=True).encode()).hexdigest()[:8]


def group_by(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _same(one: Setting, other: Setting) -> bool:
    return one == other or bool(one and other and UNRECORDED in (one, other))


def _differs_across_agents(name: str, a: Identity, b: Identity) -> bool:
    """Tell whether unequal values are a further difference, and not just a part of being another agent."""
    if name in OF_EVERY_AGENT or name in CONDITIONS or name in a.chosen | b.chosen:
        return True
    if name in a.options and name in b.options:
        return name not in FREE_TEXT_OPTIONS and _option_used(name, a) != _option_used(name, b)
    return name in ("sandbox", "image") and bool(a.settings[name] and b.settings[name])


def _option_used(name: str, arm: Identity) -> Setting:
    value = arm.settings[name]
    return WHEN_UNSET.get(name) if value is None else value


def _is_hash(value: Setting) -> bool:
    return isinstance(value, str) and bool(_HASH.fullmatch(value))


def _text(value: Setting) -> str:
    if value is None:
        return "none"
    return f"{value:.12g}" if isinstance(value, float) else str(value)
