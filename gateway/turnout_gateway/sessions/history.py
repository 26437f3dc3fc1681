"""Finds the ledger's entries in a client's history, and puts them back in place."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b

from turnout_gateway.conversation.items import Item, add_note, assistant_turns
from turnout_gateway.conversation.parts import Part, call_ids, text_of
from turnout_gateway.conversation.request import Request
from turnout_gateway.sessions.entries import Spend, Splice, SplicedMessage
from turnout_gateway.sessions.ledger import Session

# More than a model writes in one turn. Splitting 32 MiB into words would take twenty times that.
_ENOUGH = 2_000_000


class History:
    """A hash chain over the assistant turns. A rewind, fork or compaction simply stops matching."""

    def __init__(self, request: Request, session: Session, agent_id: str) -> None:
        self._request = request
        self._found: list[tuple[int, int, Splice]] = []
        self.turns = 0
        self._chain = _link("", agent_id)
        self._begun: Sequence[Item] = ()
        """A turn that ends the history, as in Codex's retry after a cut stream. The reply will join it."""
        self._before_begun = ""
        self._behind_begun: Splice | None = None
        items = request.items
        for start, end in assistant_turns(items):
            self.turns += 1
            turn = items[start:end]
            if end == len(items):
                # Detached, because these are still needed after the request's body is released.
                self._begun, self._before_begun = [item.detached() for item in turn], self._chain
            ids = turn[0].ids if len(turn) == 1 else [call_id for item in turn for call_id in item.ids]
            if mark := _mark(ids, () if ids else [part for item in turn for part in item.parts]):
                self._chain = _link(self._chain, mark)
                if splice := session.splices.get(self._chain):
                    self._found.append((start, end, splice))
                    self._behind_begun = splice if self._begun else None

    @property
    def splices(self) -> list[Splice]:
        return [splice for _, _, splice in self._found]

    def anchor(self, visible: Sequence[Part]) -> str:
        """Where a later request will show the reply that the client is about to get."""
        turn = [*(part for item in self._begun for part in item.parts), *visible]
        return _link(self._before_begun if self._begun else self._chain, _mark(call_ids(turn), turn))

    def splice(
        self, visible: Sequence[Part], messages: Sequence[SplicedMessage], spends: Sequence[Spend]
    ) -> Splice:
        """The entry for a reply that shows `visible`. With no `messages`, nothing else lay behind it."""
        before = [SplicedMessage(item.role, tuple(item.parts)) for item in self._begun] if messages else []
        if earlier := self._behind_begun:
            # The entry of the turn that this reply joins will stop matching, so the new one takes it over.
            spends = [*earlier.spends, *spends]
            if earlier.messages:
                before, messages = (
                    list(earlier.messages),
                    messages or [SplicedMessage("assistant", tuple(visible))],
                )
        kept = tuple(message for message in (*before, *messages) if message.parts)
        return Splice(anchor=self.anchor(visible), messages=kept, spends=tuple(spends))

    def restored(self, backend: str = "") -> Request:
        """The request as the model should see it. Notes return only to the `backend` that got them."""
        source = self._request.items
        items: list[Item] = []
        done = 0
        for start, end, splice in self._found:
            items += source[done:start]
            done = start
            if splice.note and splice.backend == backend:
                add_note(items, splice.note)
            if splice.messages:
                items += [Item.of(message.role, *message.parts) for message in splice.messages]
                items[-1].replaces = source[end - 1]
                done = end
        return self._request.with_items(items + source[done:])


def _mark(ids: Sequence[str], parts: Iterable[Part]) -> str:
    """All that clients can be trusted to resend of a turn: its call ids or, with none, its letters."""
    return " ".join(sorted(ids)) if ids else "".join(text_of(parts)[:_ENOUGH].split())


def _link(chain: str, mark: str) -> str:
    return blake2b(f"{chain}\0{mark}".encode(errors="replace"), digest_size=16).hexdigest()
