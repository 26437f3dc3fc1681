"""A report's figures, written for people to read."""

from collections.abc import Callable
from datetime import datetime

from turnout_gateway.analysis.report.results import Figure
from turnout_gateway.analysis.text import dollars

_MINUS = "−"


def money(usd: float | None) -> str:
    """Dollars, with enough digits that a small amount is not taken for nothing."""
    if usd is None or usd >= 0.01:
        return dollars(usd)
    if usd < 0.00001:
        return "<$0.00001" if usd else "$0"
    return f"${float(f'{usd:.2g}'):f}".rstrip("0")


def money_tick(usd: float) -> str:
    """A round amount on an axis, such as $2, $0.50 or $0.025."""
    return f"${usd:,.2f}".removesuffix(".00") if round(usd, 2) == round(usd, 9) else f"${usd:g}"


def percent(share: float) -> str:
    """A share as a whole percentage, or with a decimal where that would wrongly read as none or all."""
    size = share * 100
    nearly = 0.05 <= abs(size) <= 0.5 or 99.5 <= size < 99.95
    return (f"{size:.1f}%" if nearly else f"{round(size):,}%").replace("-", _MINUS)


def points(difference: float) -> str:
    """A difference of two shares in percentage points, with its sign."""
    size = difference * 100
    # A bound of -0.3 must not read as 0, which would hide that the interval crosses it.
    return f"{size:+.{1 if abs(size) < 1 else 0}f}".replace("-", _MINUS) if size else "0"


def one_decimal(number: float) -> str:
    return f"{number:,.1f}"


def interval(figure: Figure, write: Callable[[float], str]) -> str:
    return f"{write(figure.low)} to {write(figure.high)}"


def period(start: datetime, end: datetime) -> str:
    first, last = f"{start:%Y-%m-%d %H:%M}", f"{end:%Y-%m-%d %H:%M}"
    return f"{first} UTC" if first == last else f"{first} to {last} UTC"
