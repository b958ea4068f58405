"""Recording what a command gives, and which judges may then be sent a run's questions, answers and excerpts."""

import shlex
from collections.abc import Collection
from functools import cache

from harness.console import say
from harness.errors import InputError
from harness.gateway.models import OFFLINE_MODEL, describe_model
from harness.gateway.routes import custom_url
from harness.planning.plan import Plan
from harness.planning.settings import JudgeSettings
from harness.protocols.own import JudgePrompt
from harness.store.given import give, was_given
from harness.store.named import named_code, named_flags
from harness.store.records import ArmRecord, JudgeRecord, Manifest
from harness.suites.base import JUDGED, Suite, hash_tasks
from leaderboard.identity import short_hash
from leaderboard.marks import STANDARD_EFFORTS

ANY_SERVER = "any server that a flag gives"


class UnnamedJudgeError(InputError):
    pass


def remember_plan(plan: Plan) -> None:
    """Record what the user's own flags name, so that the run they make can be opened later."""
    remember_suite(plan.plugin, plan.suite)
    for arm in plan.arms:
        if arm.info.sandboxed:
            named_flags(arm.record).give()


def remember_benchmark(plugin: str) -> None:
    for code in named_code(plugin):
        code.give()


def remember_suite(plugin: str, suite: Suite) -> None:
    """Record the benchmark's file, and whether its data is public, which `judge` cannot tell from a run alone."""
    remember_benchmark(plugin)
    if not was_given("public", hash_tasks(suite.tasks), suite.data_hash) and suite.is_public():
        remember_public(suite)


def remember_public(suite: Suite) -> None:
    """Record that a suite holds nothing private. Its questions are then public without their data too."""
    questions_hash = hash_tasks(suite.tasks)
    give("public", questions_hash, suite.data_hash)
    give("public", questions_hash, None)


def permit_judge(judge: JudgeRecord | None, settings: JudgeSettings, run: Manifest, prompt: JudgePrompt) -> None:
    """Raise `UnnamedJudgeError` unless each of a judge's models may be sent this run.

    The run's own judge is the one that it has stored.
    """
    if judge is None:
        return
    defaults = {*STANDARD_EFFORTS, *prompt.usual_models}
    unnamed = [model for model in judge.efforts if not _may_judge(model, judge, settings, run, defaults)]
    if unnamed:
        raise UnnamedJudgeError(_refusal(unnamed, judge, settings))
    for model in judge.efforts:
        give("judge", model, _server(model, judge), *_data(run))
        give("judge", model, ANY_SERVER, *_data(run))


def permitted_judge(judge: JudgeRecord | None, plan: Plan, stored: Manifest | None) -> JudgeRecord | None:
    """Permit a plan's judge. One that was not named is left out, if every answer can be scored without it."""
    run = plan.manifest().model_copy(update={"judge": stored.judge if stored else None})
    try:
        permit_judge(judge, plan.settings, run, plan.protocol.judge)
    except UnnamedJudgeError:
        if "judge" in plan.settings.model_fields_set or any(task.qtype == JUDGED for task in plan.tasks):
            raise
        _say_unjudged(str(plan.settings.out))
        return None
    return judge


def _may_judge(
    model: str, judge: JudgeRecord, settings: JudgeSettings, run: Manifest, defaults: Collection[str]
) -> bool:
    if model == OFFLINE_MODEL:
        return True
    server = _server(model, judge)
    is_stored = run.judge is not None and model in run.judge.efforts
    if is_stored and was_given("judge", model, ANY_SERVER if settings.judge_base_url else server, *_data(run)):
        return True
    if judge.base_url != settings.judge_base_url and not _was_given_address(model, server, run):
        return False  # Only the stored run names this address.
    if model == settings.judge_fallback or ("judge" in settings.model_fields_set and model in settings.judge):
        return True
    if model not in defaults:  # Only the stored run names this model, and a model's name can hold an address.
        return False
    return was_given("public", *_data(run)) or any(_goes_to(arm, model, server) for arm in run.arms)


def _was_given_address(model: str, server: str | None, run: Manifest) -> bool:
    """Tell whether the user gave this server for one of the run's judges that uses the same provider's key."""
    provider = model.partition("/")[0]
    judges = run.judge.efforts if run.judge else {}
    alike = [judge for judge in judges if judge.partition("/")[0] == provider]
    return any(was_given("judge", judge, server, *_data(run)) for judge in alike)


def _goes_to(arm: ArmRecord, judge: str, server: str | None) -> bool:
    """Tell whether an arm's own model is at the judge's provider, or at the server that stands in for it."""
    if not arm.model or arm.model.partition("/")[0] != judge.partition("/")[0]:
        return False
    if arm.server is None:
        return True
    return server is not None and arm.server == short_hash([server.rstrip("/")])


def _server(model: str, judge: JudgeRecord) -> str | None:
    return custom_url(describe_model(model), judge.base_url)


def _data(run: Manifest) -> tuple[str, str | None]:
    """Identify what a judge would be sent. A judge that was named for one archive is not named for another."""
    return run.questions_hash, run.data_hash


def _refusal(unnamed: Collection[str], judge: JudgeRecord, settings: JudgeSettings) -> str:
    flags = ["--judge", ",".join(judge.models)]
    for fallback in judge.fallback:
        flags += ["--judge-fallback", fallback]
    if judge.base_url:
        flags += ["--judge-base-url", judge.base_url]
    sent = "these questions, their answers and excerpts of the data"
    if judge.base_url != settings.judge_base_url:
        cause = f"The run's judge is at {judge.base_url}, which you have not given for it. It would be sent your key."
    else:
        cause = f"You have not named {' or '.join(unnamed)} as the judge of this data. It would be sent {sent}."
    others = "Or name another with --judge provider/name, which may be a local model, or use --judge none."
    if set(unnamed) <= judge.fallback.keys():
        others = "Or leave it out with --judge-fallback none."
    return f"{cause}\nTo use it, add: {shlex.join(flags)}\n{others}"


@cache  # A run is planned more than once.
def _say_unjudged(run: str) -> None:
    say(f"No answer in {run} needs a judge, so none is used. To check answers against their evidence, add --judge M.")
