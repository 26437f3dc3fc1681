"""Reads a file or standard input, gzipped or not, as a series of records."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import cast

STDIN = Path("-")
MAX_RECORD_CHARACTERS = 16_000_000

_GZIP_FIRST_BYTE = b"\x1f"
# A container runtime splits a long line into parts tagged P, and tags the last part F.
_RUNTIME_PREFIX = re.compile(r"\S+ (stdout|stderr) ([PF]) ")


class InputError(Exception):
    """The input cannot be used. The message says why, and is meant for the user."""


class BrokenGzip(InputError):
    """A gzip stream is cut short or damaged. The lines before that point have been read."""


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


def read_lines(path: Path) -> Iterator[str]:
    """Yield each line of UTF-8 text, with its line ending."""
    try:
        with ExitStack() as stack:
            source = cast(io.RawIOBase, sys.stdin.buffer) if path == STDIN else io.FileIO(path)
            file = stack.enter_context(io.BufferedReader(source))
            data = gzip.GzipFile(fileobj=file) if file.peek(1).startswith(_GZIP_FIRST_BYTE) else file
            text = stack.enter_context(io.TextIOWrapper(data, "utf-8-sig", errors="replace"))
            while line := text.readline(MAX_RECORD_CHARACTERS + 1):
                _check_size(len(line), path)
                yield line
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise BrokenGzip(f"{name_of(path)} is cut short or damaged") from None
    except OSError as error:
        raise InputError(f"cannot read {name_of(path)}: {error.strerror}") from None


def read_records(path: Path) -> Iterator[str]:
    """Yield each line, after joining those that are parts of one record."""
    return _join_indented_json(_join_runtime_parts(read_lines(path), path), path)


def _join_runtime_parts(lines: Iterable[str], path: Path) -> Iterator[str]:
    unfinished: dict[str, io.StringIO] = {}
    for line in lines:
        if line[0] == "{" or not (prefix := _RUNTIME_PREFIX.match(line)):
            yield line
            continue
        stream, tag = prefix.groups()
        record = unfinished.setdefault(stream, io.StringIO())
        record.write(line[prefix.end() :].removesuffix("\n"))
        _check_size(record.tell(), path)
        if tag == "F":
            yield unfinished.pop(stream).getvalue()
    yield from (record.getvalue() for record in unfinished.values())


def _join_indented_json(lines: Iterable[str], path: Path) -> Iterator[str]:
    """Join each object that is spread over indented lines. An array of them is never held whole."""
    record, margin = None, ""
    for line in lines:
        if record is not None:
            closes = line.startswith(margin + "}")
            if inside := closes or line.startswith((margin + " ", margin + "\t")):
                record.write(line)
                _check_size(record.tell(), path)
            if closes or not inside:
                yield record.getvalue()
                record = None
            if inside:
                continue
        if line.strip() == "{":
            record, margin = io.StringIO(), line.partition("{")[0]
            record.write(line)
        else:
            yield line
    if record is not None:
        yield record.getvalue()


def _check_size(characters: int, path: Path) -> None:
    if characters > MAX_RECORD_CHARACTERS:
        raise InputError(
            f"{name_of(path)} has a record of more than {MAX_RECORD_CHARACTERS:,} characters. "
            "Export the logs with one entry on each line"
        )
