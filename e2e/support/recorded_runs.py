"""Reads recorded agent runs, and cuts them into the request of each turn.

Each turn is labelled from the errors that its client recorded, so Turnout has no say in a label.
A line of E2E_DATA/trajectories/*.jsonl holds `id`, `wire`, `messages`, and `truth`: by call id, the
`is_error` and `exit_code` of its result.
"""

import json
from dataclasses import dataclass
from pathlib import Path

WINDOW = 3
FORMATS = {"anthropic": "anthropic_messages", "openai-chat": "openai_chat"}


@dataclass
class Turn:
    """The request that an agent sent for one of its turns."""

    run: str
    wire: str
    messages: list[dict]
    just_repeated: bool
    """Its newest results hold a failed command whose previous run, letter for letter, also failed."""
    repeated: bool
    """The window holds such a result."""
    clean: bool
    """No result in the window has an error flag or a non-zero exit code."""

    @property
    def request(self) -> dict:
        return {"model": "coder", "max_tokens": 1024, "messages": self.messages}


def read_turns(data: Path) -> list[Turn]:
    files = sorted((data / "trajectories").glob("*.jsonl"))
    return [
        turn for file in files for line in file.read_bytes().splitlines() for turn in _turns(json.loads(line))
    ]


def _turns(run):
    messages, commands, failed_last_time = run["messages"], {}, {}
    history = []  # For each assistant turn, (failed, repeated) for each of its results.
    for index, message in enumerate(messages):
        if message["role"] == "assistant":
            history.append([])
            commands |= _commands(message)
            continue
        for call_id in _answered(message):
            truth, command = run["truth"].get(call_id, {}), commands.get(call_id)
            failed = bool(truth.get("is_error") or truth.get("exit_code"))
            # A call that the person refused has a flag but no exit code. It is no run of the command.
            ran = command and (not failed or truth.get("exit_code"))
            history[-1].append((failed, bool(ran and failed and failed_last_time.get(command))))
            if ran:
                failed_last_time[command] = failed
        if index + 1 == len(messages) or messages[index + 1]["role"] == "assistant":
            window = []
            for results in reversed(history):
                if len(window) < WINDOW:
                    window += results
            yield Turn(
                run["id"],
                FORMATS[run["wire"]],
                messages[: index + 1],
                just_repeated=bool(history) and any(repeated for _, repeated in history[-1]),
                repeated=any(repeated for _, repeated in window),
                clean=not any(failed for failed, _ in window),
            )


def _blocks(message, kind):
    content = message.get("content")
    return [block for block in content if block["type"] == kind] if isinstance(content, list) else []


def _commands(message):
    arguments = {block["id"]: block["input"] for block in _blocks(message, "tool_use")}
    for call in message.get("tool_calls") or ():
        arguments[call["id"]] = json.loads(call["function"]["arguments"])
    return {call_id: given.get("command") for call_id, given in arguments.items()}


def _answered(message):
    if message["role"] == "tool":
        return [message["tool_call_id"]]
    return [block["tool_use_id"] for block in _blocks(message, "tool_result")]
