"""The formats that can be imported, and how each is recognised."""

import itertools
import os

from memory_mcp import limits
from memory_mcp.errors import Refused
from memory_mcp.exchange.importers import instincts
from memory_mcp.exchange.importers.records import Item
from memory_mcp.exchange.importers.source import Source, TooMuch, too_many

READERS = {"instincts": instincts.read_json, "ecc": instincts.read_ecc}


def opened(path: str, store: str) -> Source:
    if not (os.path.isdir(path) or os.path.isfile(path)):
        raise Refused(f"There is no file or folder at {path}.")
    return Source(path, store)


def of_instincts(source: Source) -> str:
    if source.is_folder:
        return "instincts" if source.has("instincts.json", "instincts/instincts.json") else "ecc"
    try:
        start = source.text(source.file).lstrip()[: limits.HEADER_BYTES]
    except Refused as error:
        raise Refused(f"{source.path}: {error}") from None
    return "instincts" if start.startswith(("{", "[")) else "ecc"


def read(source: Source, format: str) -> list[Item]:
    try:
        items = list(itertools.islice(READERS[format](source), limits.IMPORT_RECORDS + 1))
    except TooMuch:
        raise
    except Refused as error:
        raise Refused(f"{source.path}: {error}") from None
    if len(items) > limits.IMPORT_RECORDS:
        raise too_many(source.path)
    return items
