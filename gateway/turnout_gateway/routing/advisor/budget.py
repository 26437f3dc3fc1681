"""How many consults a session has left. Nothing here awaits, so a check and its reservation are one step."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from turnout_api.advisor_route import ReviewGateSpec, ToolCallSpec
from turnout_gateway.conversation.record import Trigger
from turnout_gateway.routing.seam import Exchange
from turnout_gateway.sessions.entries import Spend
from turnout_gateway.sessions.history import History
from turnout_gateway.sessions.identity import task_key

_FAILURES_BEFORE_PAUSE = 3
_PAUSE_SECONDS = 300


class ConsultBudget:
    def __init__(self, exchange: Exchange, history: History, settings: ToolCallSpec | ReviewGateSpec) -> None:
        self._session, self._reviews = exchange.session, isinstance(settings, ReviewGateSpec)
        self._limit = (
            settings.max_reviews if isinstance(settings, ReviewGateSpec) else settings.max_uses_per_session
        )
        self._has_session_id = bool(exchange.caller.session_id)
        self._in_history = [spend for splice in history.splices for spend in splice.spends]
        self.unrecorded: list[Spend] = []
        """This request's consults, if there is no session id. They are stored with its reply's splice."""
        self._request = exchange.request
        self._per_task = isinstance(settings, ReviewGateSpec) and settings.budget_scope == "task"

    @property
    def paused(self) -> bool:
        return time.monotonic() < self._session.paused_until

    @property
    def has_room(self) -> bool:
        spends = self._spends()
        if len(spends) >= self._limit and self._task:
            spends = [spend for spend in spends if spend.task == self._task]
        return not self.paused and len(spends) < self._limit

    def has_fired(self, trigger: Trigger) -> bool:
        """Whether `trigger` has fired in any task. A new task does not make a long conversation short."""
        return any(spend.trigger == trigger for spend in self._spends())

    @contextmanager
    def reserve(self, trigger: Trigger) -> Iterator[Spend]:
        """Count a consult while it runs. Unless `keep` is called inside the block, it is refunded."""
        spend = Spend(trigger=trigger, task=self._task)
        self._session.reserved.append(spend)
        try:
            yield spend
        finally:
            self._session.reserved.remove(spend)

    def keep(self, spend: Spend) -> None:
        if self._has_session_id:
            self._session.add(spend)
        else:
            self.unrecorded.append(spend)

    def count_failure(self) -> None:
        """Note that the advisor failed. After a few failures, the session stops asking for a while."""
        session = self._session
        session.failures += 1
        if session.failures >= _FAILURES_BEFORE_PAUSE:
            session.failures, session.paused_until = 0, time.monotonic() + _PAUSE_SECONDS

    @cached_property
    def _task(self) -> str:
        """The current task's key, if the budget is per task. It is lazy, as it decodes every user message."""
        if not self._per_task:
            return ""
        # Compaction can remove the person's message without ending their task.
        newest = max(self._spends(), key=lambda spend: spend.created, default=None)
        return task_key(self._request) or (newest.task if newest else "")

    def _spends(self) -> list[Spend]:
        """The consults that count. With no session id, only this history's do, to keep like runs apart."""
        session = self._session
        spends = (
            session.spends + session.reserved if self._has_session_id else self._in_history + self.unrecorded
        )
        # A route's strategy can change under a session, and advice must not use up its reviews.
        return [spend for spend in spends if (spend.trigger != "tool_call") == self._reviews]
