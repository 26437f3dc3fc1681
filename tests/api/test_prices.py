import json
import subprocess
import sys
import zlib
from datetime import UTC, date, datetime

import genai_prices
import pytest
from genai_prices.data import providers

from tests.api.resolving import in_cluster, reasons
from tests.support.manifests import backend, stage_route
from turnout_api import bundle
from turnout_gateway.accounting.prices import cost
from turnout_gateway.conversation.reply import Usage
from turnout_operator.conditions import ConditionState, status_of

KEY = "ModelBackend/default/b"
ANTHROPIC = "https://api.anthropic.com"


def outcome(url, model, today=date(2026, 12, 1), **spec):
    return in_cluster(backend("b", url, model=model, **spec), today=today).outcomes[KEY]


@pytest.mark.parametrize(
    ("url", "model", "catalog_model", "entry"),
    [
        (ANTHROPIC, "claude-haiku-4-5-20251001", None, "anthropic/claude-haiku-4-5"),
        ("https://API.openai.com:443/v1/responses", "gpt-5.4", None, "openai/gpt-5.4"),
        ("https://openrouter.ai/api/v1", "openai/gpt-5.4-mini", None, "openrouter/openai/gpt-5.4-mini"),
        ("https://api.moonshot.ai/v1", "kimi-k2.5", None, "moonshotai/kimi-k2.5"),
        ("https://team.openai.azure.com/openai/v1", "my-deployment", "gpt-5.4", "azure/gpt-5.4"),
        ("http://proxy:4000", "fast", "claude-haiku-5-5", "anthropic/claude-haiku-5-5"),
        (
            "http://proxy",
            "fast",
            "aws/us.anthropic.claude-haiku-5-5",
            "aws/regional.anthropic.claude-haiku-5-5",
        ),
    ],
)
def test_a_list_price_is_found_by_the_host_or_by_catalog_model(url, model, catalog_model, entry):
    assert outcome(url, model, catalogModel=catalog_model).pricing.source.endswith(f"({entry})")


@pytest.mark.parametrize(
    ("url", "model"),
    [
        ("http://vllm:8000/v1", "gpt-5.4"),
        ("https://llm.example/v1", "claude-haiku-4-5"),
        ("https://api.openai.com.proxy.example/v1", "gpt-5.4"),
        ("https://api.moonshot.proxy.example/v1", "kimi-k2.5"),
        ("https://team--vllm.modal.run/v1", next(p for p in providers if p.id == "modal").models[0].id),
        (ANTHROPIC, "a-model-of-next-year"),
    ],
)
def test_a_model_is_never_priced_by_its_name_alone(url, model):
    found = outcome(url, model)
    assert (found.pricing, found.fault) == (None, None)


def test_every_entry_that_is_called_exact_costs_what_the_catalog_itself_works_out():
    checked, noon = 0, datetime(2026, 12, 1, 12, tzinfo=UTC)
    for provider in (each for each in providers if each.id in ("anthropic", "openai", "google", "x-ai")):
        for entry in provider.models:
            pricing = outcome("http://proxy", "m", catalogModel=f"{provider.id}/{entry.id}").pricing
            if pricing is None or pricing.approximate:
                continue
            for n in (1000, 200_000):
                usage = genai_prices.Usage(
                    input_tokens=3 * n, cache_read_tokens=n, cache_write_tokens=n, output_tokens=9
                )
                listed = genai_prices.calc_price(
                    usage, entry.id, provider_id=provider.id, genai_request_timestamp=noon
                )
                assert cost(pricing.price, Usage(n, n, n, 9)) == pytest.approx(float(listed.total_price)), (
                    entry.id
                )
            checked += 1
    assert checked > 100


def test_a_manifests_price_replaces_all_the_listed_token_rates():
    price = outcome(ANTHROPIC, "claude-haiku-5-5", price={"input": 3, "output": 4}).pricing.price
    assert price.summary() == "input 3, output 4, webSearch 10"


def test_the_price_is_that_of_the_day_and_the_digest_covers_it():
    days = [date(2025, 6, 8), date(2025, 6, 9), date(2025, 6, 10)]
    first, second, third = (outcome("https://api.openai.com", "o3", day) for day in days)
    assert [each.pricing.price.input for each in (first, second, third)] == [10, 10, 2]
    assert first.digest == second.digest != third.digest


def test_a_price_that_varies_with_the_hour_is_the_highest_and_is_called_approximate():
    pricing = outcome("https://api.deepseek.com", "deepseek-v4-pro").pricing
    assert (pricing.price.input, pricing.approximate) == (1.32, True)


def test_an_unknown_catalog_model_is_reported_and_its_routes_still_serve():
    resolution = in_cluster(backend("b", catalogModel="claude-hiaku"), stage_route("coder", "b", "b"))
    assert reasons(resolution) == {KEY: "UnknownCatalogModel"}
    assert "has no price for claude-hiaku" in resolution.outcomes[KEY].fault.message
    assert resolution.config.routes["coder"].backends["b"].price is None


def test_status_shows_the_price_and_its_source():
    ready, body = ConditionState("True", "Ready", ""), {"metadata": {"generation": 1}}
    status = status_of(outcome(ANTHROPIC, "claude-haiku-5-5"), ready, body, "now")
    assert status["price"].startswith(
        "input 0.1, output 0.5, cacheRead 0.01, cacheWrite 0.125, cacheWrite1h 0.2"
    )
    assert "; above 100000 tokens: input 0.5, output 2.5" in status["price"]
    assert status["priceSource"] == f"genai-prices {genai_prices.__version__} (anthropic/claude-haiku-5-5)"


def test_a_bundle_with_no_resolved_price_is_priced_by_its_spec():
    config = in_cluster(backend("b", exposeAs="b", price={"input": 3, "output": 4})).config
    document = json.loads(zlib.decompress(bundle.pack(config)))
    del document["backends"]["default/b"]["pricing"]
    read = bundle.unpack(zlib.compress(json.dumps(document).encode()))
    assert (document["version"], read.routes["b"].backends["b"].price.input) == (1, 3)


def test_a_pod_gets_list_prices_from_its_bundle_and_never_loads_the_catalog():
    config = in_cluster(backend("b", ANTHROPIC, model="claude-haiku-5-5", exposeAs="b")).config
    program = """
import sys, turnout_gateway.cli.main, turnout_gateway.server.gateway
from turnout_api import bundle
price = bundle.unpack(sys.stdin.buffer.read()).routes["b"].backends["b"].price
print(price.long_context.cache_write_1h, "genai_prices" in sys.modules)
"""
    result = subprocess.run(
        [sys.executable, "-c", program], input=bundle.pack(config), capture_output=True, check=True
    )
    assert result.stdout.split() == [b"1.0", b"False"]
