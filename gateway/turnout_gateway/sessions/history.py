"""Finds the ledger's entries in a client's history, and puts them back in place."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

from turnout_gateway.conversation.items import Item, add_note, assistant_turns
from turnout_gateway.conversation.parts import Part, call_ids, text_of
from turnout_gateway.conversation.request import Request
from turnout_gateway.sessions.entries import Spend, Splice, SplicedMessage
from turnout_gateway.sessions.ledger import Session

# More than a model writes in one turn. Splitting 32 MiB into words would take twenty times that.
_MAX_CHARS = 2_000_000


class _Unfinished(NamedTuple):
    """An assistant turn that ends the history, as in a retry after a cut stream. The reply will continue it.

    It holds no item, since an item would keep the request's whole body in memory.
    """

    start: int
    ids: Sequence[str]
    text: str
    splice: Splice | None


class History:
    """Matches a request's history against a session's splices.

    Each assistant turn has an anchor: a hash of it and of all the assistant turns before it. After a rewind,
    fork or compaction the anchors differ, so the splices of the old history are no longer found.
    """

    def __init__(self, request: Request, session: Session, agent_id: str) -> None:
        self._request = request
        self._found: list[tuple[int, int, Splice]] = []
        self.turns = 0
        self._chain = _extend("", agent_id)
        """The anchor of the last finished turn."""
        self._unfinished: _Unfinished | None = None
        items = request.items
        for start, end in assistant_turns(items):
            self.turns += 1
            turn = items[start:end]
            ids = turn[0].ids if len(turn) == 1 else [call_id for item in turn for call_id in item.ids]
            text = "" if ids else text_of([part for item in turn for part in item.parts])[:_MAX_CHARS]
            anchor, splice = self._chain, None
            if fingerprint := _fingerprint(ids, text):
                anchor = _extend(anchor, fingerprint)
                if splice := session.splices.get(anchor):
                    self._found.append((start, end, splice))
            if end == len(items):
                self._unfinished = _Unfinished(start, ids, text, splice)
            else:
                self._chain = anchor

    @property
    def splices(self) -> list[Splice]:
        return [splice for _, _, splice in self._found]

    def anchor(self, visible: Sequence[Part]) -> str:
        """The anchor that a reply showing `visible` will have in the client's later requests."""
        ids, text = call_ids(visible), text_of(visible)
        if begun := self._unfinished:
            ids, text = [*begun.ids, *ids], f"{begun.text}\n{text}" if begun.text else text
        return _extend(self._chain, _fingerprint(ids, text[:_MAX_CHARS]))

    def splice(
        self, visible: Sequence[Part], messages: Sequence[SplicedMessage], spends: Sequence[Spend]
    ) -> Splice:
        """Make the entry for a reply that shows `visible`.

        `messages` is empty if nothing was hidden. Only then may the request's body have been freed.
        """
        begun, before = self._unfinished, []
        if begun and messages:
            before = [
                SplicedMessage(item.role, tuple(item.parts)) for item in self._request.items[begun.start :]
            ]
        if begun and (earlier := begun.splice):
            # The entry of the turn that this reply joins will stop matching, so the new one takes it over.
            spends = [*earlier.spends, *spends]
            if earlier.messages:
                before = list(earlier.messages)
                messages = messages or [SplicedMessage("assistant", tuple(visible))]
        kept = tuple(message for message in (*before, *messages) if message.parts)
        return Splice(anchor=self.anchor(visible), messages=kept, spends=tuple(spends))

    def restored(self, backend: str = "") -> Request:
        """The request with the hidden turns put back, and the notes that `backend` was given."""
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


def _fingerprint(ids: Sequence[str], text: str) -> str:
    """What identifies a turn however a client reshapes it: its call ids, or else its text less spaces."""
    return " ".join(sorted(ids)) if ids else "".join(text.split())


def _extend(chain: str, fingerprint: str) -> str:
    return blake2b(f"{chain}\0{fingerprint}".encode(errors="replace"), digest_size=16).hexdigest()
