"""One attempt at a model's turn on its way to the client: what goes at once, and what is held."""

from collections.abc import Callable, Sequence

from turnout_gateway.conversation.errors import Overloaded, ReplyTooLarge
from turnout_gateway.conversation.record import Attempt
from turnout_gateway.conversation.reply import Event, Opened, Reply, ReplyPart, parts_of
from turnout_gateway.exchange.responder import Outlet
from turnout_gateway.policy.admission import Ticket
from turnout_gateway.routing.seam import Hold
from turnout_gateway.wires.reading import Phase, Piece

_PIECE_BYTES = 250


class LivePass:
    reply: Reply

    def __init__(
        self,
        call: Attempt,
        outlet: Outlet,
        ticket: Ticket,
        hold: Hold,
        *,
        stream: bool,
        verbatim: bool,
        max_held: int,
        on_first_content: Callable[[], None],
    ) -> None:
        self.call, self.verbatim = call, verbatim
        self.sent: list[Event] = []
        self.committed = False
        """The client has seen content, so the pass can no longer be retried."""
        self.spilled = False
        self._outlet, self._ticket, self._stream, self._max_held = outlet, ticket, stream, max_held
        self._hold = hold if stream else hold | Hold.WHOLE
        self._live = not self._hold
        self._on_first_content = on_first_content
        self._held: list[Piece] = []
        self._held_bytes = 0

    @property
    def shown(self) -> Sequence[ReplyPart]:
        return parts_of(self.sent)

    async def take(self, pieces: list[Piece], last: bool) -> None:
        if self._live and self.committed:
            self._outlet.ended = last
            await self._outlet.send(self, pieces)
            return
        self._held += pieces
        if due := self._due(last):
            self._outlet.ended = last and self._live
            await self._send(due)
        if self._held and not self.spilled:
            try:
                self._account_for(pieces[-len(self._held) :])
            except (ReplyTooLarge, Overloaded):
                if Hold.LOOSELY not in self._hold or not (self._stream or last):
                    raise
                self.spilled = True
                await self.take([], last)

    def take_opening(self) -> list[Piece]:
        """The provider's own opening event, if it can go ahead of the rest as a keep-alive."""
        for index, piece in enumerate(self._held):
            if piece.events:
                if len(piece.events) > 1 or not isinstance(piece.events[0], Opened):
                    break
                opening, self._held = self._held[: index + 1], self._held[index + 1 :]
                return opening
        return []

    async def release(self) -> None:
        if self._outlet.ended:
            return
        self._outlet.ended = True
        if self._stream:
            await self._send(len(self._held))
        else:
            await self._outlet.send_reply(self.reply, self._held[0].data if self.verbatim else None)

    async def release_as(self, reply: Reply) -> None:
        self._outlet.ended = True
        await self._outlet.send_reply(reply)

    def _account_for(self, pieces: list[Piece]) -> None:
        size = sum(len(piece.data) for piece in pieces)
        self._held_bytes += size
        if self._held_bytes > self._max_held:
            raise ReplyTooLarge(f"The model's turn is over the {self._max_held} bytes that can be held.")
        self._ticket.take(size + _PIECE_BYTES * len(pieces))

    def _due(self, last: bool) -> int:
        """How many of the held pieces can go. An opening waits for content, to keep errors their status."""
        hold, held = self._hold, self._held
        if self.spilled:
            return 0 if last else len(held)
        phase = held[-1].phase if held else Phase.OPENING
        if phase is Phase.OPENING or Hold.WHOLE in hold:
            return 0
        if self._live or (phase is Phase.CALLS and Hold.CALLS not in hold and not last):
            return len(held)
        if Hold.OPENING in hold and phase is not Phase.CALLS:
            return 0
        early = next((index for index, piece in enumerate(held) if piece.phase > Phase.CONTENT), len(held))
        return early if early and held[early - 1].phase is Phase.CONTENT else 0

    async def _send(self, count: int) -> None:
        pieces, self._held = self._held[:count], self._held[count:]
        if self._live:
            self._on_first_content()
        else:
            self.sent += [event for piece in pieces for event in piece.events]
        self.committed = True
        await self._outlet.send(self, pieces)
