"""Reading users' files as text, and showing their text safely."""

import json


def decode(data: bytes) -> str:
    """Decode a file as UTF-8, UTF-16 or UTF-32, whichever it is. Raises `UnicodeDecodeError`."""
    return data.decode(json.detect_encoding(data))


def printable(text: str) -> str:
    """Escape every character that a terminal would obey or hide."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
