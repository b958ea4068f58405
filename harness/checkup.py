"""What this machine has, for `doctor`."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from importlib.util import find_spec

from harness.cache import cache_root
from harness.errors import InputError
from harness.gateway.endpoints import SERVICES, is_plan
from harness.gateway.logins import VENDORS, Vendor
from harness.gateway.models import describe_model, guesses
from harness.gateway.prices import listed_price, reports_cost
from harness.gateway.retirement import retirement_notice, shutdown_date
from harness.gateway.routes import BASE_URLS
from harness.planning.settings import JudgeSettings
from harness.plugins import list_plugins
from harness.systems.agents import install_agent, is_installed
from harness.systems.agents.capacity import describe_room, jobs_that_fit
from leaderboard.marks import STANDARD_JUDGE
from sandboxes import SandboxError, create_sandbox

EXAMPLE_MODELS = ("openai/gpt-5.5",)  # Those in the README's commands.
EXTRAS = {
    "index": ("pymupdf", "rapidocr", "reverse_geocode", "pillow_heif", "tzfpy"),
    "rag": ("onnxruntime", "tokenizers", "safetensors"),
    "synth": ("textworld", "minigrid"),
    "cluster": ("distributed",),
}


@dataclass(frozen=True)
class Finding:
    name: str
    present: bool
    detail: str
    needed: bool = False


def examine(image: str | None, models: Sequence[str] = ()) -> Iterator[Finding]:
    problems = {name: _sandbox_problem(name, image) for name in ("docker", "bubblewrap")}
    for name, problem in problems.items():
        yield Finding(name, not problem, problem or "ready", needed=name == "docker" and all(problems.values()))
    yield _memory("local" if problems["docker"] else "docker", image)
    yield _cache()
    architecture = _architecture(image)
    for name in list_plugins("agents"):
        fix = f"installed on first use, or now with: atm-harness doctor --install {name}"
        yield _finding(name, is_installed(name, architecture), "installed", fix)
    yield from examine_payment()
    for model in dict.fromkeys((STANDARD_JUDGE, *EXAMPLE_MODELS, *models)):
        yield _model(model, needed=model in models)
    for extra, modules in EXTRAS.items():
        fix = f"not installed. In the checkout: pip install '.[{extra}]'"
        yield _finding(f"{extra} extra", all(map(find_spec, modules)), "installed", fix)


def examine_payment() -> Iterator[Finding]:
    """Say which keys and logins are there. Nothing is called, so a provider may yet refuse one."""
    with_services = dict.fromkeys(service.provider for service in SERVICES)
    for provider in [*(name for name, url in BASE_URLS.items() if url), *with_services]:
        variable = f"{provider.upper()}_API_KEY"
        key = os.environ.get(variable, "").strip()
        ready = "set, to a coding plan's key" if is_plan(None, key) else "set"
        if provider in with_services:
            ready += ". Codex and Claude Code run on it untranslated"
        yield _finding(variable, bool(key), ready, f"not set. For {provider}/ models: export {variable}=...")
    for agent, vendor in VENDORS.items():
        yield _login(f"{agent} --login", vendor)


def install_agents(names: Sequence[str], image: str | None) -> None:
    for name in names:
        install_agent(name, _architecture(image))


def _finding(name: str, present: bool, if_present: str, fix: str) -> Finding:
    return Finding(name, present, if_present if present else fix)


def _login(name: str, vendor: Vendor) -> Finding:
    try:
        login = vendor.read_login()
        login.require_valid()
    except InputError as error:
        return Finding(name, False, str(error))
    if login.expires is None:
        return Finding(name, True, "ready")
    return Finding(name, True, f"ready, until {datetime.fromtimestamp(login.expires):%Y-%m-%d %H:%M}")


def _model(name: str, needed: bool) -> Finding:
    notice = retirement_notice(name)
    if notice:
        return Finding(name, False, notice, needed and (shutdown_date(name) or date.max) <= date.today())
    model = describe_model(name)
    price = listed_price(name)
    price = price and price.at(time.time())
    cost = f"{price.input:g} USD in and {price.output:g} out a million tokens" if price else "no listed price"
    if reports_cost(name):
        cost = "each reply gives its cost"
    assumed = list(guesses(model))
    if assumed:
        return Finding(name, False, " ".join([f"{cost}.", *assumed]))
    window = f"a window of {model.context_window:,}"
    if not model.window_known:
        window = "a window that its server or --context-window must give"
    return Finding(name, True, f"{cost}, {window}{'' if model.vision else ', text only'}")


def _sandbox_problem(name: str, image: str | None) -> str | None:
    try:
        create_sandbox(name, image).check()
    except SandboxError as error:
        return str(error)
    return None


def _architecture(image: str | None) -> str:
    """The engine's, which need not be this machine's."""
    return create_sandbox("local" if _sandbox_problem("docker", image) else "docker", image).architecture()


def _memory(sandbox_name: str, image: str | None) -> Finding:
    sandbox = create_sandbox(sandbox_name, image)
    usual_jobs = JudgeSettings.model_fields["jobs"].default
    if jobs_that_fit(sandbox) >= usual_jobs:
        return Finding("memory", True, describe_room(sandbox))
    fix = f"Runs use that in place of {usual_jobs}. To go faster, give it more (with colima: colima start --memory 8)."
    return Finding("memory", False, f"{describe_room(sandbox)} {fix}")


def _cache() -> Finding:
    root = cache_root()
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError as error:
        return Finding("cache", False, f"{root}: {error.strerror}. Set ATM_HARNESS_CACHE to a writable folder.", True)
    return Finding("cache", True, f"{root}, {shutil.disk_usage(root).free / 1e9:.0f} GB free")
