"""Patterns for names, in which `*` stands for any text and every other character for itself."""


def matches(pattern: str, text: str) -> bool:
    first, *rest = pattern.split("*")
    if not rest:
        return text == pattern
    *middle, last = rest
    start, end = len(first), len(text) - len(last)
    if start > end or not text.startswith(first) or not text.endswith(last):
        return False
    for piece in middle:
        if (start := text.find(piece, start, end)) < 0:
            return False
        start += len(piece)
    return True


def overlap(one: str, other: str) -> bool:
    """Whether some text matches both patterns."""
    if "*" not in one or "*" not in other:
        return matches(one, other) if "*" in one else matches(other, one)
    # Each pattern's stars can take in all of the other's middle, so only the ends can disagree.
    short_head, long_head = sorted((head(one), head(other)), key=len)
    short_tail, long_tail = sorted((tail(one), tail(other)), key=len)
    return long_head.startswith(short_head) and long_tail.endswith(short_tail)


def head(pattern: str) -> str:
    """The text that every match starts with."""
    return pattern.partition("*")[0]


def tail(pattern: str) -> str:
    """The text that every match ends with."""
    return pattern.rpartition("*")[2]
