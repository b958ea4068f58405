"""litellm, and the data that it ships. The data is read without importing it, which takes seconds."""

import os
import warnings
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import orjson

from harness.gateway.corrections import NEWER_MODELS, corrected
from harness.wire.messages import Json

# The provider that makes each family of models, by how their names start.
MAKERS = {
    "openai": ("gpt-", "chatgpt-", "o1", "o3", "o4"),
    "anthropic": ("claude-",),
    "gemini": ("gemini-",),
    "xai": ("grok-",),
    "zai": ("glm-",),
    "minimax": ("minimax-",),
    "moonshot": ("kimi-", "moonshot-"),
    "deepseek": ("deepseek-",),
    "xiaomi_mimo": ("mimo-",),
    "dashscope": ("qwen", "qwq-"),
    "mistral": ("mistral-", "ministral-", "magistral-", "devstral-", "codestral-", "pixtral-"),
    "meta": ("muse-",),
    "meta_llama": ("llama-",),
}


def litellm_folder() -> Path:
    spec = find_spec("litellm")
    assert spec and spec.origin
    return Path(spec.origin).parent


@cache
def load_litellm() -> Any:
    """Import it with its downloads, its .env loading and its logging off."""
    os.environ.update(
        LITELLM_MODE="PRODUCTION",
        LITELLM_LOCAL_MODEL_COST_MAP="True",
        LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
        LITELLM_LOG="CRITICAL",
    )
    # It calls back to the gateway, which a proxy cannot reach.
    os.environ["no_proxy"] = f"{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', 'localhost')},127.0.0.1"
    warnings.filterwarnings("ignore", module="pydantic|litellm")
    import litellm

    litellm.telemetry = False
    litellm.suppress_debug_info = True
    litellm.drop_params = True
    litellm.modify_params = True
    litellm.disable_hf_tokenizer_download = True
    for name, older in NEWER_MODELS.items():  # Or it would send them settings that they refuse.
        if name not in litellm.model_cost and older in litellm.model_cost:
            litellm.register_model({name: dict(litellm.model_cost[older])})
    return litellm


@cache
def entry(model: str) -> Json:
    """A provider/name's row of the model table, never another provider's row for the same name."""
    return _entry_in(_table(), model)


@cache
def makers_entry(model: str) -> Json:
    """The row that a model has at its maker, whoever serves it."""
    table = _table()
    for spelling in _spellings(model):
        for row in rows_named(table, spelling):
            if spelling.startswith(MAKERS.get(_provider(row), ())):
                return row
    return {}


def full_name(key: str, provider: str) -> str:
    """Turn a key of the table, which may lack its provider, into provider/name."""
    provider = _provider(_table().get(key, {})) or provider
    return key if key.startswith(f"{provider}/") else f"{provider}/{key}"


@cache
def relatives(model: str) -> tuple[Json, ...]:
    """A model's own row, or else its rows at other providers: good for its abilities, not for its price or limits."""
    return relatives_in(_table(), model)


def relatives_in(table: dict[str, Json], model: str) -> tuple[Json, ...]:
    own = _entry_in(table, model)
    if own:
        return (own,)
    for spelling in _spellings(model):
        rows = rows_named(table, spelling)
        if rows:
            return rows
    return ()


def rows_named(table: dict[str, Json], name: str) -> tuple[Json, ...]:
    """Every provider's row for a name in lower case."""
    return tuple(row for key, row in table.items() if key.rpartition("/")[2].lower() == name)


@cache
def shipped_table() -> dict[str, Json]:
    """Read the table as litellm has it."""
    path = litellm_folder() / "model_prices_and_context_window_backup.json"
    table: dict[str, Json] = orjson.loads(path.read_bytes())
    return table


def _entry_in(table: dict[str, Json], model: str) -> Json:
    provider, _, name = model.partition("/")
    if provider == "bedrock":
        name = name.removeprefix("converse/").removeprefix("invoke/")
    row: Json = table.get(model) or table.get(name) or {}
    return row if model in table or _provider(row) == provider else {}


def _spellings(model: str) -> tuple[str, ...]:
    """OpenRouter writes claude-opus-4.7:nitro, and Bedrock us.anthropic.claude-opus-4-7, for claude-opus-4-7."""
    name = model.rpartition("/")[2].lower()
    plain = name.partition(":")[0] if model.startswith("openrouter/") else name.rpartition("anthropic.")[2]
    return name, plain, plain.replace(".", "-")


def _provider(row: Json) -> str:
    """The table files some rows under a provider's API or model family, which no model's name holds."""
    listed: str = row.get("litellm_provider", "")
    return "vertex_ai" if listed.startswith("vertex_ai-") else listed.removesuffix("_converse")


@cache
def _table() -> dict[str, Json]:
    return corrected(shipped_table())
