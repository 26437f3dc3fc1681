"""The Chat Completions wire, put together from this folder's functions."""

from turnout_gateway.wires import openai
from turnout_gateway.wires.chat import FORMAT
from turnout_gateway.wires.chat.build_request import build_request
from turnout_gateway.wires.chat.messages import id_rule
from turnout_gateway.wires.chat.patch_request import patch_request
from turnout_gateway.wires.chat.read_reply import ChatReader
from turnout_gateway.wires.chat.read_request import read_request, wants_usage
from turnout_gateway.wires.chat.write_reply import ChatWriter, write_reply
from turnout_gateway.wires.wire import Wire

CHAT = Wire(
    format=FORMAT,
    path="/chat/completions",
    overflow_wording=openai.OVERFLOW_WORDING,
    read_request=read_request,
    wants_usage=wants_usage,
    id_rule=id_rule,
    patch_request=patch_request,
    build_request=build_request,
    reader=ChatReader,
    writer=ChatWriter,
    write_reply=write_reply,
    write_error=openai.write_error,
)
