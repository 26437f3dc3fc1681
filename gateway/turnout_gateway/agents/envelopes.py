"""Takes a command's output out of whatever its client wrapped it in, and finds its exit code."""

import json
import re
from typing import NamedTuple

_CODE = r"(?P<code>-?\d{1,9})"
_HEADERS = (
    re.compile(rf"(?:Error: )?Exit code {_CODE}(?:\n|$)"),  # Claude Code
    re.compile(rf"(?:<exception>.{{0,2000}}?</exception>\s*+)?<returncode>{_CODE}</returncode>", re.DOTALL),
    re.compile(rf"<status>\w+</status>\s*+<exit_code>{_CODE}</exit_code>"),  # Claude Code, in the background
)
# Codex puts lines such as these, in any order, ahead of `Output:`. A patch run by the shell gets two sets.
_CODEX_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Process |Exit code|Original token count|Total output lines|Script )"
    r"[^\n]{0,80}\n){1,8}Output:\n*+"
)
_CODEX_CODE = re.compile(rf"^(?:Process exited with code|Exit code:) {_CODE}", re.MULTILINE)
# One command's result in a Codex script's output. It is matched and not parsed, because a script prints
# results as it likes, and Codex cuts the middle out.
_CHUNK = re.compile(r'"chunk_id":([^{}]{0,200}?)"output": ?"((?:[^"\\]++|\\.)*+)')
_CHUNK_CODE = re.compile(rf'"exit_code": ?{_CODE}')
_ESCAPES = {"\\n": "\n", "\\r": "\r", "\\t": "\t", '\\"': '"', "\\u001b": "\x1b"}
_RUNNING_COMMAND_ID = re.compile(r"""(?:running with session ID|\bsession_id["']?:) ?(\d{1,20})""")
_FOOTER = re.compile(rf"\[(?:The c|C)ommand (?:finished|completed) with exit code {_CODE}\.?\]$")  # OpenHands
# OpenHands and Claude Code append the shell's state, in lines that the command did not print.
_SHELL_STATE = re.compile(
    r"\n(?:\[The command completed with|\[Current working directory:|Shell cwd was reset to )"
)
_REMINDER, _REMINDER_END = "<system-reminder>", "</system-reminder>"
_OUTPUT_TAG = re.compile(r"</?(?:output|output_head|output_tail|stdout|stderr)>")

_CODE_KEYS = ("returncode", "exit_code", "exitCode")
_OUTPUT_KEYS = ("output", "output_head", "output_tail", "stdout", "stderr", "exception_info")
# The most characters of a call or a result that are parsed, as parsed JSON can take thirty times its size.
# A model writes less in one turn, and clients cut their results far shorter.
MAX_JSON = 1_000_000
_decode = json.JSONDecoder().raw_decode


class CommandOutput(NamedTuple):
    """What a command printed, with its exit code if the client gave one."""

    text: str
    code: int | None = None
    running: bool = False


def unwrap(text: str) -> CommandOutput:
    """Separate a shell result into the command's own output and its exit code."""
    if _REMINDER_END in text[-30:]:
        text = text.partition(_REMINDER)[0]
    footer = _FOOTER.search(text[-80:]) if "]" in text[-2:] else None
    if state := _SHELL_STATE.search(text, max(len(text) - 400, 0)):
        text = text[: state.start()]
    if footer:
        return CommandOutput(text, int(footer["code"]))
    for pattern in _HEADERS:
        if header := pattern.match(text):
            body = text[header.end() :]
            return CommandOutput(_OUTPUT_TAG.sub("", body) if text[0] == "<" else body, int(header["code"]))
    start = 0
    while header := _CODEX_HEADER.match(text, start):
        start = header.end()
        if exited := _CODEX_CODE.search(header[0]):
            return CommandOutput(text[start:], int(exited["code"]))
        if " running" in header[0]:
            return CommandOutput(text[start:], running=True)
    text = text[start:]
    if start and (chunks := _CHUNK.findall(text, 0, MAX_JSON)):
        return _from_chunks(chunks)
    return (_from_json(text) if text.startswith("{") and len(text) <= MAX_JSON else None) or CommandOutput(
        text
    )


def running_command_id(text: str) -> str:
    """Find Codex's number for a command that is still running, in a result or in the call that polls it."""
    found = _RUNNING_COMMAND_ID.search(text, 0, 300)
    return found[1] if found else ""


def _from_chunks(chunks: list[tuple[str, str]]) -> CommandOutput:
    """Join the results of a Codex script's commands. The exit code is the first that is not 0."""
    codes = [int(found["code"]) for fields, _ in chunks if (found := _CHUNK_CODE.search(fields))]
    code = next(filter(None, codes), 0 if len(codes) == len(chunks) else None)
    text = "\n".join(output for _, output in chunks)
    for escape, character in _ESCAPES.items():
        text = text.replace(escape, character)
    return CommandOutput(text, code, running=code is None)


def _from_json(text: str) -> CommandOutput | None:
    """Read the JSON result of mini-swe-agent or of Codex's older shell tool. None for anything else."""
    try:
        value, _ = _decode(text)
    except (ValueError, RecursionError):
        return None
    if isinstance(metadata := value.get("metadata"), dict):
        value |= metadata
    code = next((value[key] for key in _CODE_KEYS if type(value.get(key)) is int), None)
    texts = (value[key] for key in _OUTPUT_KEYS if isinstance(value.get(key), str))
    return None if code is None else CommandOutput("\n".join(texts), code)
