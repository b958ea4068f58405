"""A run's settings without what is private, and as a file for `run --config`."""

from typing import Any

import tomli_w

from harness.gateway.prices import GIVEN
from harness.gateway.redaction import SECRET_NAME
from harness.protocols import flags_to_repeat
from harness.store.records import ArmRecord, Manifest

PRICES = "prices.json"
RUBRIC = "judge-prompt.md"
PUBLIC_SOURCE = ("split", "part", "sandbox")
HEADING = """\
# The settings of this bundle's run, to run it afresh at your own cost. Paths are relative to this file.
#   atm-harness run --config run.toml --data DATA --out RUN{more}
"""


def public_options(options: dict[str, Any]) -> dict[str, Any]:
    """Leave out the options that hold an address or a key."""

    def is_private(name: str, value: object) -> bool:
        if name == "command" or isinstance(value, int | float) or not value:
            return False
        is_named_so = SECRET_NAME.search(name.upper().replace("TOKENIZER", "")) or "header" in name
        return bool(is_named_so) or "://" in str(value) or str(value).startswith(("/", "~"))

    return {name: value for name, value in options.items() if not is_private(name, value)}


def public_source(record: ArmRecord) -> dict[str, Any]:
    return {name: record.source[name] for name in PUBLIC_SOURCE if name in record.source}


def given_prices(manifest: Manifest) -> dict[str, Any]:
    """Give the rates that the user gave, as --prices takes them."""
    given = {model: price for model, price in manifest.prices.items() if price.source == GIVEN}
    return {model: price.model_dump(mode="json", exclude_defaults=True) for model, price in given.items()}


def flags_to_add(manifest: Manifest) -> str:
    """Give the flags for what a reviewer must bring, beside the data. `manifest` is the run's own."""
    flags = " --questions QUESTIONS" if any(arm.source.get("questions") for arm in manifest.arms) else ""
    return flags + "".join({flags_to_repeat(arm.official) for arm in manifest.arms})


def config_text(manifest: Manifest, more_flags: str) -> str:
    """Write the current arms of a bundle's manifest as TOML."""
    arms = [arm for arm in manifest.arms if arm.metered and not arm.superseded]
    settings: dict[str, Any] = {"benchmark": manifest.plugin, "repeats": max(arm.repeats for arm in manifest.arms)}
    settings |= arms[0].source if arms else {}
    # Someone else's commands are run with no isolation only if the user says so.
    if settings.get("sandbox") == "local":
        del settings["sandbox"]
    if manifest.part:
        settings["part"] = manifest.part
    if len(manifest.tasks) < manifest.split_size:
        settings["ids"] = [task.question.id for task in manifest.tasks]
    if given_prices(manifest):
        settings["prices"] = PRICES
    settings |= _judge(manifest)
    settings["arms"] = list(map(_arm, arms))
    return HEADING.format(more=more_flags) + tomli_w.dumps(settings)


def _judge(manifest: Manifest) -> dict[str, Any]:
    judge = manifest.judge
    if judge is None:
        return {"judge": "none"}
    efforts = set(judge.models.values())
    settings = {
        "judge": list(judge.models),
        "judge_effort": efforts.pop() if len(efforts) == 1 else None,
        "judge_fallback": next(iter(judge.fallback), None),
        "judge_prompt": RUBRIC if judge.has_users_rubric else None,
    }
    return _given(settings)


def _arm(record: ArmRecord) -> dict[str, Any]:
    limits = {name: record.limits.get(name) for name in ("timeout", "max_trial_cost")}
    resolved = {"name": record.version_of or record.id, "effort": record.effort, **limits}
    table = record.spec | _given(resolved) | {"option": _given(record.spec.get("option", {}))}
    if table.get("agent_command"):
        table["option"].pop("command", None)
    abilities = record.abilities.get("model")
    if abilities and abilities.window_published:  # Otherwise the reviewer's server would be asked.
        table.setdefault("context_window", abilities.context_window)
    return _given(table)


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value not in (None, {})}
