"""Where a model's calls go, and with which key."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from harness.errors import InputError
from harness.gateway.catalogue import load_litellm
from harness.gateway.models import ModelInfo, describe_model

BASE_URLS = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "openrouter": "https://openrouter.ai/api/v1",
    "gemini": "https://generativelanguage.googleapis.com",
    "hosted_vllm": None,
}
# The providers whose SDK adds the version to the base URL.
VERSIONS = {"anthropic": "/v1", "gemini": "/v1beta"}


class MissingKeyError(InputError):
    pass


@dataclass(frozen=True)
class Route:
    model: ModelInfo
    transport: Literal["http", "offline", "litellm"]
    base_url: str | None = None
    key: str | None = field(default=None, repr=False)

    @property
    def wires(self) -> tuple[str, ...]:
        """Those that need no translation."""
        return ("gemini",) if self.model.provider == "gemini" else (*self.model.protocols, "embeddings")

    @property
    def refuses_chat_tools(self) -> bool:
        """OpenAI takes function tools for its newer reasoning models only through Responses."""
        return self.base_url == BASE_URLS["openai"] and self.model.reasoning

    def url(self, path: str) -> str:
        version = VERSIONS.get(self.model.provider, "")
        root = (self.base_url or "").rstrip("/").removesuffix(version) + version
        return f"{root}/{path.replace('{model}', self.model.wire_name)}"

    @cached_property
    def credentials(self) -> dict[str, str]:
        if not self.key:
            return {}
        header = {"anthropic": "x-api-key", "gemini": "x-goog-api-key"}.get(self.model.provider)
        return {header: self.key} if header else {"Authorization": f"Bearer {self.key}"}

    @cached_property
    def proxy(self) -> str | None:
        url = urlsplit(self.base_url or "")
        direct = url.hostname in ("localhost", "127.0.0.1", "::1") or proxy_bypass(url.hostname or "")
        return None if direct else getproxies().get(url.scheme)

    def redact(self, text: str) -> str:
        """Providers quote a key that they reject."""
        return text.replace(self.key, "[key]") if self.key and len(self.key) > 5 else text


def find_route(model: str | ModelInfo, base_url: str | None = None, api_key_env: str | None = None) -> Route:
    """Raises `InputError` unless this machine has what it takes to call the model."""
    info = describe_model(model) if isinstance(model, str) else model
    if info.provider == "offline":
        return Route(info, "offline")
    base_url = custom_url(info, base_url)
    if base_url:
        check_base_url(base_url)
    key = _key(info, api_key_env) if api_key_env else None
    if info.provider not in BASE_URLS:
        return _litellm_route(info, base_url, key)
    if info.provider == "hosted_vllm":
        if not base_url:
            raise InputError(f"{info.name} needs its server's address: add --base-url http://HOST:PORT/v1.")
        return Route(info, "http", base_url, key or os.environ.get("HOSTED_VLLM_API_KEY"))
    return Route(
        info, "http", base_url or BASE_URLS[info.provider], key or _key(info, f"{info.provider.upper()}_API_KEY")
    )


def custom_url(model: ModelInfo, given: str | None) -> str | None:
    """The address that a flag or variable puts in place of the provider's own."""
    prefix = model.provider.upper()
    url = given or os.environ.get(f"{prefix}_BASE_URL") or os.environ.get(f"{prefix}_API_BASE")
    return url if url and model.provider != "offline" and url.rstrip("/") != BASE_URLS.get(model.provider) else None


def check_base_url(base_url: str) -> None:
    try:
        url = urlsplit(base_url)
        sound = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        sound = False
    if not sound or url.username or url.query:
        raise InputError(
            "A base URL must look like http://HOST:PORT/v1, with no password or query."
            " Put a key in the provider's environment variable."
        )


def _key(model: ModelInfo, variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise MissingKeyError(f"{model.name} needs a key, and {variable} is not set. Run: export {variable}=...")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds a character that no key has. Set it again.")
    return key


def _litellm_route(model: ModelInfo, base_url: str | None, key: str | None) -> Route:
    litellm = load_litellm()
    if model.provider not in litellm.provider_list:
        raise InputError(
            f"{model.name}: litellm knows no provider {model.provider!r}. Use one such as {', '.join(BASE_URLS)};"
            " hosted_vllm/ fits any Chat Completions server."
        )
    *_, found_key, found_url = litellm.get_llm_provider(model.name, api_base=base_url, api_key=key)
    if found_url and model.provider in litellm.openai_compatible_providers:
        key = key or found_key or _key(model, f"{model.provider.upper()}_API_KEY")
        return Route(model, "http", found_url, key)
    wanted = litellm.validate_environment(model.name, api_key=key, api_base=base_url)["missing_keys"]
    if missing := [name for name in wanted if not os.environ.get(name)]:  # It lists them all if one is absent.
        raise MissingKeyError(f"{model.name} needs {' and '.join(missing)}. Set them in the environment.")
    return Route(model, "litellm", base_url, key or os.environ.get(f"{model.provider.upper()}_API_KEY"))
