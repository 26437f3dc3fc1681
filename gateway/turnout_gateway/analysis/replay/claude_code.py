"""Claude Code's session logs: a row for each content block, linked by `parentUuid`."""

from turnout_gateway.analysis.replay.runs import Recorded, Run, Segment, count, time_of
from turnout_gateway.wires.codec import Json

_PROMPT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class ClaudeCodeLog:
    """Rebuilds the runs of one log, row by row: one for the main agent and one for each sub-agent."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._histories: dict[str, _AgentHistory] = {}

    @staticmethod
    def recognises(row: Json) -> bool:
        return row.get("type") in ("user", "assistant") and isinstance(row.get("message"), dict)

    def add(self, row: Json, line: int) -> None:
        # Older versions kept sub-agents in their parent's file.
        agent = row.get("agentId", "sub-agent") if row.get("isSidechain") else row.get("parent_tool_use_id")
        self._histories.setdefault(agent or "", _AgentHistory()).add(row, line)

    def runs(self) -> list[Run]:
        histories = {agent: each for agent, each in self._histories.items() if each.segments[0].messages}
        return [
            Run(
                f"{self._name}/{agent}" if agent and len(histories) > 1 else self._name,
                "anthropic_messages",
                t.segments,
            )
            for agent, t in histories.items()
        ]


class _AgentHistory:
    """One agent's messages, split into segments at each compaction or rewind."""

    def __init__(self) -> None:
        self.segments = [Segment()]
        self._places: dict[str, tuple[Segment, int]] = {}
        """By a row's uuid: its segment, and how many messages that segment had once the row was added."""
        self._replies: dict[str, int] = {}
        """The index of each reply in the current segment, by the reply's id."""
        self._kept: list[Json] = []
        """The messages that follow the summary of a compaction."""

    def add(self, row: Json, line: int) -> None:
        if row.get("uuid") in self._places:  # A resumed session repeats its rows.
            return
        if row.get("subtype") == "compact_boundary":
            self._compact(row)
        elif ClaudeCodeLog.recognises(row):
            (self._add_reply if row["type"] == "assistant" else self._add_user)(row)
        segment = self.segments[-1]
        segment.line = segment.line or line
        if "uuid" in row:
            parent = self._places.get(row.get("parentUuid") or "")
            is_metadata = parent and not ClaudeCodeLog.recognises(row) and "compactMetadata" not in row
            self._places[row["uuid"]] = parent if parent and is_metadata else (segment, len(segment.messages))

    def _add_reply(self, row: Json) -> None:
        """Add a row's blocks to its reply, which the log spreads over several rows."""
        message, segment = row["message"], self.segments[-1]
        if message.get("model") == "<synthetic>":  # The client's own notice of an error.
            return
        index = self._replies.setdefault(
            message.get("id") or str(len(segment.messages)), len(segment.messages)
        )
        if index == len(segment.messages):
            segment.messages.append({"role": "assistant", "content": []})
        content = message["content"]
        segment.messages[index]["content"] += (
            [{"type": "text", "text": content}] if isinstance(content, str) else content
        )
        usage = message.get("usage") or {}
        segment.recorded[index] = Recorded(
            count(usage, *_PROMPT_COUNTS), count(usage, "output_tokens"), time_of(row)
        )

    def _add_user(self, row: Json) -> None:
        content = row["message"]["content"]
        has_results = isinstance(content, list) and any(block["type"] == "tool_result" for block in content)
        parent, length = self._places.get(row.get("parentUuid") or "", (None, 0))
        if (
            parent
            and not has_results
            and any(later["role"] == "assistant" for later in parent.messages[length:])
        ):
            self._start_segment(parent.messages[:length])  # The person went back to an earlier point.
        segment = self.segments[-1]
        segment.messages.append({"role": "user", "content": content})
        if row.get("isCompactSummary"):
            segment.messages += self._kept
            segment.inherited, self._kept = len(segment.messages), []

    def _compact(self, row: Json) -> None:
        """Start an empty segment, and set aside the messages that the compaction kept."""
        kept = (row.get("compactMetadata") or {}).get("preservedSegment") or {}
        segment, length = self._places.get(kept.get("headUuid", ""), (None, 0))
        self._kept = segment.messages[length - 1 :] if segment else []
        self._start_segment([])

    def _start_segment(self, messages: list[Json]) -> None:
        if not self.segments[-1].messages:
            self.segments.pop()
        self.segments.append(Segment(messages, inherited=len(messages)))
        self._replies = {}
