"""From a run to the files of its bundle."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from harness import __version__
from harness.console import warn
from harness.errors import InputError
from harness.gateway.ledger import Call
from harness.journal import Stored
from harness.planning.declare import validated
from harness.planning.own_files import find_own_files
from harness.planning.spec import ArmSpec
from harness.plugins import FILE_NAME
from harness.publish.exports import export_files
from harness.replay.arms import at_recorded_version, placed_spec
from harness.replay.bundle import layout
from harness.replay.bundle.config import (
    PRICES,
    RUBRIC,
    config_text,
    flags_to_add,
    given_prices,
    public_options,
    public_source,
)
from harness.replay.bundle.privacy import Cleaner
from harness.replay.bundle.readme import readme_text
from harness.replay.tape import Reply, make_tape, without_body
from harness.results.arms import Results
from harness.store.folder import JOURNALS
from harness.store.given import was_given
from harness.store.kept import OwnFiles, kept_spec
from harness.store.named import named_flags, require_given
from harness.store.records import ArmRecord, IndexRecord, StoredVerdict, Trial
from harness.suites.base import hash_tasks
from harness.systems.additions import read_additions
from harness.userfiles.folders import Snapshot
from leaderboard.identity import group_by

WITHHELD = "a place that the bundle does not name"
Files = dict[str, bytes]


def bundles_files(runs: Sequence[Results], private_data: bool) -> tuple[Files, list[str]]:
    """Make the bundle of one run, or of several, each in a folder that is named as its run is."""
    names = [run.folder.path.resolve().name for run in runs]
    if len(set(names)) < len(names):
        raise InputError("Two of these runs have folders of the same name. Give each its own --out.")
    files = Files()
    refusals = []
    for name, run in zip(names, runs, strict=True):
        made, left_out = _bundle_files(run, private_data)
        folder = f"{name}/" if len(runs) > 1 else ""
        files |= {folder + path: content for path, content in made.items()}
        refusals += left_out
    return files, refusals


def _bundle_files(results: Results, private_data: bool) -> tuple[Files, list[str]]:
    """Make a run's bundle, and say why any arm has no entry in it."""
    run = results.folder.path
    manifest = results.manifest
    if results.running:
        raise InputError(f"{run} is still running. Export it when it has ended.")
    if not (private_data or _is_public(results)):
        raise InputError(
            f"The data or the questions of {run} are not known to be public. A bundle holds the model's replies, which "
            "quote them, and any view of your own. If whoever gets it may read those, add --include-private."
        )
    calls = list(results.folder.calls())
    cleaner = _cleaner(results, calls)
    entries, refusals = export_files([results], "entry")
    record = {f"{layout.ENTRIES}/{name}": _bytes(text) for name, text in entries.items()}
    record |= _journals(results, calls) | _tapes(results, calls, cleaner)
    record[layout.USAGE] = _json(layout.usage_by_stage(calls, manifest.prices))

    files = {name: cleaner.of_record(content) for name, content in record.items()}
    for name, content in _settings(results).items():
        files[name] = cleaner.of_settings(content)
        if files[name] != content:
            warn(f"A key, an address or a path was taken out of {name}. Trials that used it may not replay.")
    hashes = {name: layout.hash_file(files[name]) for name in sorted(files)}
    files[layout.CONTENTS] = _bytes(
        layout.Contents(harness_version=__version__, files=hashes).model_dump_json(indent=1)
    )
    return files, refusals


def _is_public(results: Results) -> bool:
    """Go by what was noted when the run was made. If that was elsewhere, or by an earlier release, look at its data."""
    manifest = results.manifest
    if was_given("public", manifest.questions_hash, manifest.data_hash):
        return True
    if not manifest.data_path:
        return False
    try:
        suite = results.benchmark.load(Path(manifest.data_path), manifest.arms[0].source.get("split"), None)
    except InputError:
        return False
    is_the_runs = suite.data_hash == manifest.data_hash and hash_tasks(suite.tasks) == manifest.questions_hash
    return is_the_runs and suite.is_public()


def _cleaner(results: Results, calls: Iterable[Call]) -> Cleaner:
    manifest = results.manifest
    paths = [str(results.folder.path.resolve()), manifest.data_path or ""]
    paths += [arm.source.get("started_in", "") for arm in manifest.arms]
    paths += {str(Path(call.served_model).parent) for call in calls if call.served_model}
    return Cleaner(paths, [manifest.judge.base_url or ""] if manifest.judge else [])


def _settings(results: Results) -> Files:
    """Make the files that say what was run, with the user's own among them."""
    manifest = results.manifest
    own: list[OwnFiles] = []
    arms = []
    for record in manifest.arms:
        named = _own_files(results.folder.path, record)
        own += named.values()
        arms.append(_public_arm(record, named))
    plugin = manifest.plugin
    code = FILE_NAME.fullmatch(plugin)
    if code:
        file = Path(code[1])
        own.append(OwnFiles(file, Snapshot({file.name: file})))
        plugin = f"{own[-1].kept_path}:{code[2]}"
    judge = manifest.judge and manifest.judge.model_copy(update={"base_url": None})
    changes = {"arms": tuple(arms), "plugin": plugin, "judge": judge, "data_path": None, "warnings": ()}
    public = manifest.model_copy(update=changes | {"tasks": tuple(map(layout.hashed_task, manifest.tasks))})

    files = {f"{one.folder}/{name}": path.read_bytes() for one in own for name, path in one.snapshot.files.items()}
    files[layout.SETTINGS] = _bytes(public.model_dump_json(indent=1))
    files[layout.CONFIG] = _bytes(config_text(public, flags_to_add(manifest)))
    files["README.md"] = _bytes(readme_text(public, flags_to_add(manifest)))
    if given_prices(manifest):
        files[PRICES] = _json(given_prices(manifest))
    if judge and judge.has_users_rubric:
        files[RUBRIC] = _bytes(judge.rubric)
    return files


def _own_files(run: Path, record: ArmRecord) -> dict[str, OwnFiles]:
    """Find the run's copies of an arm's files. An earlier release kept none, so then find the files themselves."""
    if not record.metered:
        return {}
    spec = validated(ArmSpec, placed_spec(run, record))
    additions = read_additions(spec.prompt, spec.files, spec.skills, spec.mcp)
    own = find_own_files(spec, additions)
    if own.keys() - record.kept.keys():
        require_given(run, [named_flags(record)])
    changed = [kind for kind, hashed in additions.hashes.items() if record.additions.get(kind) != hashed]
    if changed:
        raise InputError(f"{own[changed[0]].source} is no longer what {record.id} was given. Restore it as it was.")
    return own


def _public_arm(record: ArmRecord, own: dict[str, OwnFiles]) -> ArmRecord:
    record = record.model_copy(update={"kept": {flag: files.kept_path for flag, files in own.items()}})
    root = Path("/bundle")
    spec = {
        flag: value.replace(f"{root}/", "", 1) if flag in own else value
        for flag, value in at_recorded_version(kept_spec(root, record), record).items()
        if flag != "api_key_env"
    }
    spec["option"] = public_options(spec.get("option", {}))
    changes = {"spec": spec, "options": public_options(record.options), "source": public_source(record)}
    return record.model_copy(update=changes)


def _journals(results: Results, calls: Iterable[Call]) -> Files:
    folder = results.folder
    # A judge's words give the gold away.
    verdicts = (verdict.model_copy(update={"reason": "", "raw": ""}) for verdict in folder.rows(StoredVerdict))
    return {
        JOURNALS[Trial]: _lines(map(_public_trial, folder.rows(Trial))),
        JOURNALS[StoredVerdict]: _lines(verdicts),
        JOURNALS[IndexRecord]: _lines(folder.rows(IndexRecord)),
        layout.LEDGER: _lines(calls),
    }


def _public_trial(trial: Trial) -> Trial:
    changes: dict[str, object] = {
        "seen": tuple(layout.hashed_id(trial.question, item) for item in trial.seen),  # They are gold.
        "notes": {name: note for name, note in trial.notes.items() if not isinstance(note, str)},
        "tuning": trial.tuning and {kind: (WITHHELD,) if places else () for kind, places in trial.tuning.items()},
        "reason": None,
        "refusals": (),
    }
    return trial.model_copy(update=changes)


def _tapes(results: Results, calls: Iterable[Call], cleaner: Cleaner) -> Files:
    by_attempt = group_by(calls, lambda call: call.account)
    files = {}
    for trial in _finished(results):
        attempt = trial.attempt or ""
        tape = make_tape(results.folder.transcript(trial), by_attempt.get(attempt, []))
        replies = tuple(_public_reply(reply, cleaner) for reply in tape.replies)
        files[layout.tape_file(attempt)] = _bytes(tape.model_copy(update={"replies": replies}).model_dump_json())
    return files


def _finished(results: Results) -> Iterator[Trial]:
    trials = (result.trial for arm in results.every_arm for result in arm.trials)
    return (trial for trial in trials if trial.attempt and trial.is_done)


def _public_reply(reply: Reply, cleaner: Cleaner) -> Reply:
    served = reply.served
    if served.body and (served.setback or served.status != 200) and not reply.said:
        return Reply(served=replace(served, body=cleaner.of_error(served.body)))
    said = _bytes(reply.model_dump_json(include={"said"}))
    # A stream may hold a private text in pieces, where it cannot be found.
    return reply if cleaner.of_record(said) == said else without_body(reply)


def _lines(rows: Iterable[Stored]) -> bytes:
    return _bytes("".join(f"{row.model_dump_json()}\n" for row in rows))


def _json(value: object) -> bytes:
    return _bytes(json.dumps(value, indent=1) + "\n")


def _bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content
