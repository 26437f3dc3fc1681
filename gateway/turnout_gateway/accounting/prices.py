"""What tokens cost."""

from turnout_api.model_backend import Price
from turnout_gateway.conversation.reply import Usage


def cost(price: Price | None, usage: Usage) -> float | None:
    """The cost of `usage` in USD, or None without a price. A missing cache rate is the input rate."""
    if price is None:
        return None
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    prompt = usage.input * price.input + usage.cached * read + usage.cache_creation * write
    return (prompt + usage.output * price.output) / 1e6
