"""The two fixtures that most tests need.

async def test_a_claim(model, gateway):
    model.script("small", Say("Hello"))
    running = await gateway(backend("small", model, "messages"), max_requests=10)
    assert (await running.talk("chat", "small").say("Hi")).text == "Hello"
"""

from contextlib import AsyncExitStack

import pytest

from tests.support.manifests import PROVIDER_KEY
from tests.support.running import running
from turnout_scripted import ScriptedModel


@pytest.fixture
async def model():
    async with ScriptedModel(key=PROVIDER_KEY) as scripted:
        yield scripted


@pytest.fixture
async def gateway(model, tmp_path_factory, caplog):
    """Starts gateways, and fails the test if one of them met an exception that it did not expect."""
    async with AsyncExitStack() as stack:
        yield lambda *documents, **settings: stack.enter_async_context(
            running(tmp_path_factory.mktemp("gateway"), *documents, **settings)
        )
    assert not [record.getMessage() for record in caplog.get_records("call") if record.exc_info]
