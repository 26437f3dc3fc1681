"""What a model costs: as a manifest states it, and as `resolve()` settles it."""

from typing import Annotated

from pydantic import Field

from turnout_api.schema import Model, TokenCount

_Usd = Annotated[float, Field(ge=0, le=100_000)]
MANIFEST_SOURCE = "spec.price"


class LongContext(Model):
    """USD per million tokens for the whole of a call whose prompt is long. A cache rate that is left out
    keeps its ratio to `input`."""

    above: TokenCount
    """The rates apply to a prompt of more tokens than this, cached ones included."""
    input: _Usd
    """Input that was neither read from nor written to the prompt cache."""
    output: _Usd
    """Output, reasoning included."""
    cache_read: _Usd | None = None
    """Input read from the prompt cache."""
    cache_write: _Usd | None = None
    """Input written to the prompt cache."""
    cache_write_1h: _Usd | None = Field(default=None, alias="cacheWrite1h")
    """Input written to the 1-hour prompt cache."""


class Price(Model):
    """USD per million tokens. It replaces all the token rates of the list price. With no `price`, a model on
    its provider's own host, or one with a `catalogModel`, has its list price."""

    input: _Usd
    """Input that was neither read from nor written to the prompt cache."""
    output: _Usd
    """Output, reasoning included."""
    cache_read: _Usd | None = None
    """Input read from the prompt cache. Defaults to the input price."""
    cache_write: _Usd | None = None
    """Input written to the prompt cache. Defaults to the input price."""
    cache_write_1h: _Usd | None = Field(default=None, alias="cacheWrite1h")
    """Input written to the 1-hour prompt cache. Defaults to twice the input price."""
    long_context: LongContext | None = None
    web_search: _Usd | None = None
    """USD per thousand web searches that the provider runs. Defaults to the list price. With neither,
    searches are left out of the cost, which is then marked as an estimate."""

    def summary(self) -> str:
        """The price as one line, such as `input 1, output 5; above 200000 tokens: input 2, output 10`."""
        line = _rates_line(self)
        if long := self.long_context:
            line += f"; above {long.above} tokens: {_rates_line(long)}"
        return line


def _rates_line(rates: Price | LongContext) -> str:
    given = rates.model_dump(exclude_none=True, exclude={"above", "long_context"})
    return ", ".join(f"{name} {usd:g}" for name, usd in given.items())


class SourcedPrice(Model):
    """The price that a backend's calls are billed at, and where it came from."""

    price: Price
    source: str
    approximate: bool = False
    """The provider's own price has terms that `price` cannot hold, such as cheaper hours."""
