import json

import pytest

from tests.support.manifests import WIRES, backend
from tests.support.running import request_body
from turnout_scripted import Call, Say

LONG = 'a "quoted" line\twith 設定 and a \\ backslash\n' * 40


@pytest.mark.parametrize("client", WIRES)
@pytest.mark.parametrize("server", WIRES)
@pytest.mark.parametrize("failed", [False, True])
async def test_a_long_result_arrives_whole_with_its_error_flag(model, gateway, client, server, failed):
    model.script("small", Say(calls=[Call("Bash", {"command": "cat a"})]), Say("Done"))
    talk = (await gateway(backend("small", model, server))).talk(client, "small")

    await talk.say("Read it")
    await talk.results(LONG, is_error=failed)

    (call,) = model.seen[-1].calls
    flagged = failed and client == "messages"
    assert call.is_error == (flagged and server == "messages")
    assert call.result == (f"[The tool call failed.]\n{LONG}" if flagged and server != "messages" else LONG)


@pytest.mark.parametrize("shift", range(4))
async def test_characters_of_four_bytes_pass_wherever_they_fall_in_a_long_body(model, gateway, shift):
    text = "a" * shift + "😀" * 20_000
    body = json.dumps(request_body("chat", "small", text), ensure_ascii=False).encode()
    running = await gateway(backend("small", model))

    assert (await running.post("chat", body)).status == 200
    assert model.seen[-1].last_user_text == text
    place = body.rindex("😀".encode())
    refused = await running.post("chat", body[:place] + b"\xff" + body[place + 1 :])
    assert refused.json["error"]["message"] == f"The request body is not UTF-8 at byte {place}."
