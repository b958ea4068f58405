"""Which protocols a provider serves, at which addresses, and which of those a flat fee pays for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from harness.gateway.models import OLLAMA, ModelInfo, WireName


@dataclass(frozen=True)
class Service:
    """The addresses that take one key. Each is written as its protocol's own SDK takes it."""

    provider: str
    addresses: Mapping[WireName, str]

    def protocols_at(self, url: str) -> list[WireName]:
        return [protocol for protocol, address in self.addresses.items() if _plain(address) == _plain(url)]


def _at(root: str, chat: str = "/v1", responses: str = "/v1", messages: str = "/anthropic") -> dict[WireName, str]:
    return {"chat": root + chat, "responses": root + responses, "messages": root + messages}


ARK = "https://ark.cn-beijing.volces.com/api"
ZAI_ROOTS = ("https://api.z.ai/api", "https://open.bigmodel.cn/api")
MIMO_PLAN_ROOTS = tuple(f"https://token-plan-{region}.xiaomimimo.com" for region in ("cn", "sgp", "ams"))
# A provider's first is its usual one. Kimi's and Alibaba's plans are left out, since their terms ban batch use.
SERVICES = (
    Service("deepseek", _at("https://api.deepseek.com", chat="", responses="")),
    Service("moonshot", _at("https://api.moonshot.ai")),
    Service("moonshot", _at("https://api.moonshot.cn")),
    Service("minimax", _at("https://api.minimax.io")),
    Service("minimax", _at("https://api.minimaxi.com")),
    Service("volcengine", _at(ARK, "/v3", "/v3", "/compatible")),
    Service("volcengine", _at(f"{ARK}/coding", "/v3", "/v3", "")),
    Service("xiaomi_mimo", _at("https://api.xiaomimimo.com")),
    *(Service("xiaomi_mimo", _at(root)) for root in MIMO_PLAN_ROOTS),
    *(Service("zai", _at(root, "/paas/v4")) for root in ZAI_ROOTS),
    *(Service("zai", _at(root, "/coding/paas/v4")) for root in ZAI_ROOTS),
)
OLLAMA_SPEAKS = ("responses", "messages")
PLAN_ADDRESSES = (
    # Z.ai's /anthropic and /v1 serve metered keys too, but its subscribers are the ones who are told to name them.
    r"(api\.z\.ai|open\.bigmodel\.cn)/api/(coding|anthropic|v1)",
    r"ark\.[\w-]+\.(volces|bytepluses)\.com/api/(coding|plan)",
    r"token-plan-\w+\.xiaomimimo\.com",
    r"api\.kimi\.(com|ai)/coding",
    r"(coding(-intl)?\.dashscope|token-plan\.[\w-]+\.maas)\.aliyuncs\.com",
)
PLAN_KEY_PREFIX = "sk-cp-"  # MiniMax's plan has the usual address, and only its key tells it from metered use.


def is_plan(url: str | None, key: str | None) -> bool:
    """Tell whether the address that a user gave, or the key, is that of a coding plan."""
    if key and key.startswith(PLAN_KEY_PREFIX):
        return True
    return any(re.match(rf"https://{address}(/|$)", url or "", re.IGNORECASE) for address in PLAN_ADDRESSES)


def find_service(model: ModelInfo, url: str | None) -> Service | None:
    """Give the service that an address belongs to, or with no address the provider's usual one."""
    if url:
        return next((service for service in SERVICES if service.protocols_at(url)), None)
    return next((service for service in SERVICES if service.provider == model.provider), None)


def native_protocol(model: ModelInfo, url: str | None, wanted: WireName | None) -> WireName | None:
    """Choose what to speak for a system that speaks `wanted`. None leaves the model with its usual protocols."""
    if model.provider in OLLAMA:
        return wanted if wanted in OLLAMA_SPEAKS else None
    service = find_service(model, url)
    if service is None:
        return None
    chosen = wanted
    if chosen not in ("responses", "messages"):
        chosen = service.protocols_at(url)[0] if url else "chat"
    return None if chosen in model.protocols else chosen


def address_for(model: ModelInfo, url: str | None, protocol: WireName) -> str | None:
    """Give the address for a protocol: a known service's own for it, or else the one that was given."""
    service = find_service(model, url)
    if service is None or (url and protocol == "chat"):  # Z.ai bills Chat Completions by the address that is called.
        return url
    return service.addresses[protocol]


def _plain(url: str) -> str:
    """Spell an address in one way. DeepSeek's is also written with /beta."""
    return url.lower().rstrip("/").removesuffix("/v1").removesuffix("/beta")
