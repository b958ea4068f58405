import pytest

from harness.errors import InputError
from harness.gateway.models import describe_model
from harness.gateway.prices import Price, find_prices, listed_price, read_prices
from harness.wire.reply import Usage

MILLION = 10**6


def test_one_hour_writes_cost_more_than_five_minute_ones():
    price = listed_price("anthropic/claude-opus-4-7")
    assert price.cost(Usage(cache_write=MILLION)) == pytest.approx(6.25)
    assert price.cost(Usage(cache_write=MILLION, cache_write_1h=MILLION)) == pytest.approx(10)
    assert price.cost(Usage(input=MILLION), region="us") == pytest.approx(5.5)


def test_a_missing_one_hour_rate_is_not_the_five_minute_one():
    price = Price(input=4, output=1, cache_write=5)
    assert price.cost(Usage(cache_write=MILLION, cache_write_1h=MILLION)) == pytest.approx(8)


def test_the_long_context_tier_covers_a_whole_request_from_one_token_over():
    price = listed_price("openai/gpt-5.5")
    assert price.cost(Usage(72_000, 200_000, output=1000)) == pytest.approx(0.36 + 0.1 + 0.03)
    assert price.cost(Usage(72_001, 200_000, output=1000)) == pytest.approx(0.72001 + 0.2 + 0.045)


def test_the_service_tier_that_the_provider_reports_sets_the_rate():
    price = listed_price("openai/gpt-5.5")
    costs = [price.cost(Usage(input=100_000), service) for service in ("default", "flex", "priority")]
    assert costs == pytest.approx([0.5, 0.25, 1.25])


def test_a_price_is_never_another_providers():
    assert find_prices(["hosted_vllm/gpt-5.5", "anthropic/gpt-5.5", "openai/no-such-model"], {}) == {}


def test_the_users_file_wins(tmp_path):
    path = tmp_path / "prices.json"
    path.write_text('{"openai/gpt-5.5": {"input": 1, "output": 2}}\r\n', encoding="utf-8-sig")
    (price,) = find_prices(["openai/gpt-5.5"], read_prices(path)).values()
    assert price.cost(Usage(input=MILLION, output=MILLION)) == pytest.approx(3)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('{"a/b": {"input": 1}}', "output"),
        ('{"a/b": {"input": -1, "output": 1}}', "input"),
        ('{"a/b": {"input": 1, "output": 1, "cached": 1}}', "cached"),
        ("[]", "top level"),
        ('{"gpt-5.5": {"input": 1, "output": 1}}', "needs its provider"),
    ],
)
def test_a_bad_price_file_names_the_field(tmp_path, text, named):
    (tmp_path / "prices.json").write_text(text)
    with pytest.raises(InputError, match=named):
        read_prices(tmp_path / "prices.json")


def test_abilities_come_from_the_table_and_an_unknown_model_is_not_blind():
    assert describe_model("openai/gpt-5.5").context_window == 1_050_000
    assert not describe_model("openai/gpt-3.5-turbo").vision
    assert describe_model("hosted_vllm/our-own").vision
