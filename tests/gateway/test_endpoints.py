"""Which protocol a provider is called in, and where."""

import pytest

from harness.gateway.endpoints import is_plan, native_protocol
from harness.gateway.models import describe_model
from harness.gateway.routes import find_route
from harness.wire import PROTOCOLS
from tests.support.provider import KEY

ARK = "https://ark.cn-beijing.volces.com/api"
ZAI = "https://api.z.ai/api"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("PLAN_KEY", KEY)


@pytest.mark.parametrize(
    ("name", "given", "wanted", "called"),
    [
        ("deepseek/deepseek-v4-pro", None, "messages", "https://api.deepseek.com/anthropic/v1/messages"),
        ("deepseek/deepseek-v4-pro", None, "responses", "https://api.deepseek.com/responses"),
        ("deepseek/deepseek-v4-pro", None, "chat", "https://api.deepseek.com/beta/chat/completions"),
        ("deepseek/m", "https://api.deepseek.com/v1/", "messages", "https://api.deepseek.com/anthropic/v1/messages"),
        ("deepseek/m", "http://127.0.0.1:9/v1", "messages", "http://127.0.0.1:9/v1/chat/completions"),
        ("moonshot/kimi-k2.5", None, "responses", "https://api.moonshot.ai/v1/responses"),
        ("moonshot/m", "https://api.moonshot.cn/v1", "messages", "https://api.moonshot.cn/anthropic/v1/messages"),
        ("minimax/MiniMax-M3", None, "messages", "https://api.minimax.io/anthropic/v1/messages"),
        ("xiaomi_mimo/mimo-v2.5", None, "responses", "https://api.xiaomimimo.com/v1/responses"),
        ("volcengine/m", None, "messages", f"{ARK}/compatible/v1/messages"),
        ("volcengine/m", f"{ARK}/coding", "responses", f"{ARK}/coding/v3/responses"),
        ("zai/glm-5.2", None, "messages", f"{ZAI}/anthropic/v1/messages"),
        ("zai/glm-5.2", f"{ZAI}/coding/paas/v4", "chat", f"{ZAI}/coding/paas/v4/chat/completions"),
        ("zai/glm-5.2", f"{ZAI}/anthropic", "chat", f"{ZAI}/anthropic/v1/messages"),  # Never its metered address.
        ("anthropic/glm-5.2", f"{ZAI}/anthropic", "messages", f"{ZAI}/anthropic/v1/messages"),
        ("ollama/m", None, "messages", "http://localhost:11434/v1/messages"),
        ("ollama/m", "http://127.0.0.1:9", "responses", "http://127.0.0.1:9/v1/responses"),
        ("hosted_vllm/m", "http://127.0.0.1:9/v1", "responses", "http://127.0.0.1:9/v1/chat/completions"),
    ],
)
def test_a_known_provider_is_called_in_the_agents_own_protocol(name, given, wanted, called):
    model = describe_model(name)
    route = find_route(model.speaking(native_protocol(model, given, wanted)), given, "PLAN_KEY")
    assert route.url(PROTOCOLS[route.wires[0]].path) == called
    assert route.model.name == name


@pytest.mark.parametrize("given", ["http://127.0.0.1:9", "http://127.0.0.1:9/v1"])
def test_any_server_of_messages_gets_its_key_in_both_headers(given):
    route = find_route(describe_model("hosted_vllm/m").speaking("messages"), given, "PLAN_KEY")
    assert route.url("messages") == "http://127.0.0.1:9/v1/messages"
    assert route.credentials == {"x-api-key": KEY, "authorization": f"Bearer {KEY}"}


@pytest.mark.parametrize(
    "url",
    [
        f"{ZAI}/coding/paas/v4/",
        f"{ZAI}/anthropic",
        "https://open.bigmodel.cn/api/v1",
        f"{ARK}/coding",
        f"{ARK}/plan/v3",
        "https://ark.ap-southeast.bytepluses.com/api/coding/v3",
        "https://token-plan-ams.xiaomimimo.com/anthropic",
        "https://api.kimi.com/coding/v1",
        "https://coding-intl.dashscope.aliyuncs.com/apps/anthropic",
    ],
)
def test_a_plan_is_known_by_its_address(url):
    assert is_plan(url, KEY)


@pytest.mark.parametrize(
    "url",
    [
        None,
        f"{ZAI}/paas/v4",
        f"{ARK}/v3",
        "https://api.xiaomimimo.com/v1",
        "https://api.minimax.io/anthropic",
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    ],
)
def test_any_other_address_is_metered_unless_its_key_is_a_plans(url):
    assert not is_plan(url, "sk-api-invented")
    assert is_plan(url, "sk-cp-invented")


@pytest.mark.parametrize("url", ["https://api.kimi.com/coding/v1", "https://coding-intl.dashscope.aliyuncs.com/v1"])
def test_a_plan_that_bans_batch_use_has_no_preset(url):
    assert native_protocol(describe_model("moonshot/kimi-k2.5"), url, "messages") is None
