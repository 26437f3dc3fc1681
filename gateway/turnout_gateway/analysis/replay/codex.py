"""Codex's rollout logs: a row for each input item, between rows of events."""

from turnout_gateway.analysis.replay.runs import Recorded, Run, Segment, count, time_of
from turnout_gateway.wires.codec import Json


class CodexLog:
    """Rebuilds the run of one log, row by row."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._segments = [Segment()]
        self._reply: Recorded | None = None
        """The newest reply, until its usage arrives."""

    @staticmethod
    def recognises(row: Json) -> bool:
        return row.get("type") in ("session_meta", "response_item") and isinstance(row.get("payload"), dict)

    def add(self, row: Json, line: int) -> None:
        segment, payload = self._segments[-1], row.get("payload") or {}
        segment.line = segment.line or line
        if row.get("type") == "response_item":
            kind = payload["type"]
            if payload.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call"):
                self._reply = segment.recorded[len(segment.messages)] = Recorded(time=time_of(row))
            segment.messages.append(payload)
        elif row.get("type") == "compacted":
            summary = {"role": "user", "content": payload.get("message") or ""}
            history = list(payload.get("replacement_history") or [summary])
            self._segments.append(Segment(history, inherited=len(history), line=line))
            self._reply = None
        elif self._reply and payload.get("type") == "token_count" and payload.get("info"):
            usage = payload["info"]["last_token_usage"]
            self._reply.prompt, self._reply.output = (
                count(usage, "input_tokens"),
                count(usage, "output_tokens"),
            )
            self._reply = None

    def runs(self) -> list[Run]:
        return [Run(self._name, "openai_responses", self._segments)]
