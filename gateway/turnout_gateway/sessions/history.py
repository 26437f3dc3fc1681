"""Finds the ledger's entries in a client's history, and puts them back in place."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b

from turnout_gateway.conversation.items import Item, add_note, assistant_turns
from turnout_gateway.conversation.parts import Part, call_ids, text_of
from turnout_gateway.conversation.request import Request
from turnout_gateway.sessions.entries import Spend, Splice, SplicedMessage
from turnout_gateway.sessions.ledger import Session

# More than a model writes in one turn. Splitting 32 MiB into words would take twenty times that.
_MAX_CHARS = 2_000_000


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
        self._unfinished: Sequence[Item] = ()
        """An assistant turn that ends the history, as after a cut stream. The reply will continue it."""
        self._chain_before_unfinished = ""
        self._splice_of_unfinished: Splice | None = None
        items = request.items
        for start, end in assistant_turns(items):
            self.turns += 1
            turn = items[start:end]
            if end == len(items):
                # Detached, because these are still needed after the request's body is released.
                self._unfinished, self._chain_before_unfinished = (
                    [item.detached() for item in turn],
                    self._chain,
                )
            ids = turn[0].ids if len(turn) == 1 else [call_id for item in turn for call_id in item.ids]
            if fingerprint := _fingerprint(
                ids, () if ids else [part for item in turn for part in item.parts]
            ):
                self._chain = _extend(self._chain, fingerprint)
                if splice := session.splices.get(self._chain):
                    self._found.append((start, end, splice))
                    self._splice_of_unfinished = splice if self._unfinished else None

    @property
    def splices(self) -> list[Splice]:
        return [splice for _, _, splice in self._found]

    def anchor(self, visible: Sequence[Part]) -> str:
        """The anchor that a reply showing `visible` will have in the client's later requests."""
        turn = [*(part for item in self._unfinished for part in item.parts), *visible]
        return _extend(
            self._chain_before_unfinished if self._unfinished else self._chain,
            _fingerprint(call_ids(turn), turn),
        )

    def splice(
        self, visible: Sequence[Part], messages: Sequence[SplicedMessage], spends: Sequence[Spend]
    ) -> Splice:
        """Make the entry for a reply that shows `visible`. `messages` is empty if nothing was hidden."""
        before = (
            [SplicedMessage(item.role, tuple(item.parts)) for item in self._unfinished] if messages else []
        )
        if earlier := self._splice_of_unfinished:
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


def _fingerprint(ids: Sequence[str], parts: Iterable[Part]) -> str:
    """What identifies a turn however a client reshapes it: its call ids, or else its text less spaces."""
    return " ".join(sorted(ids)) if ids else "".join(text_of(parts)[:_MAX_CHARS].split())


def _extend(chain: str, fingerprint: str) -> str:
    return blake2b(f"{chain}\0{fingerprint}".encode(errors="replace"), digest_size=16).hexdigest()
