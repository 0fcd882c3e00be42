"""Reading one file of a project. Several processes do this at once."""

import contextlib
import faulthandler
import functools
import hashlib
import marshal
import os
import time
from pathlib import Path
from typing import NamedTuple

from mendcode.features.codegraph import sources
from mendcode.features.codegraph.reading import facts as f
from mendcode.features.codegraph.reading.extraction import extract
from mendcode.features.codegraph.reading.words import split
from mendcode.system.errors import UserError
from mendcode.system.files import open_regular

# A second write within the same tick of the file system's clock would leave the stamp as it is.
_SETTLED_NANOSECONDS = 2_000_000_000
_MOST_SECONDS = 15


class Reading(NamedTuple):
    path: str
    stamp: str = ""
    digest: bytes = b""
    language: str = ""
    lines: int = 0
    skipped: str = ""
    packed: f.Packed | None = None


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size}"


def read(root: str, path: str, known: bytes) -> Reading:
    """With the `known` digest, nothing is parsed."""
    try:
        with open_regular(Path(root, path)) as file:
            status, data = os.fstat(file.fileno()), file.read(200)
            if sources.is_manifest(path) or sources.language_for(path, data):
                data += file.read(sources.MAX_FILE_BYTES)
    except (OSError, UserError):
        return Reading(path, skipped="unreadable")
    is_settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NANOSECONDS
    return read_data(path, data, known)._replace(stamp=stamp_of(status) if is_settled else "")


def give_up(root: str, path: str, _known: bytes) -> Reading:
    """For a file that ended the process which read it. It is left alone until it changes."""
    with contextlib.suppress(OSError):
        return Reading(path, stamp_of(os.stat(Path(root, path))), b"-", skipped="unparsable")
    return Reading(path, skipped="unreadable")


def read_data(path: str, data: bytes, known: bytes) -> Reading:
    digest, language = hashlib.sha1(data, usedforsecurity=False).digest(), sources.language_for(path, data)
    if digest == known or language is None:
        return Reading(path, digest=digest)
    source = data if len(data) > sources.MAX_FILE_BYTES else sources.as_source(data)
    if skipped := sources.reason_to_skip(path, source):
        return Reading(path, digest=digest, skipped=skipped)
    # Nothing else can stop a grammar, and some inputs take it quadratic time.
    faulthandler.dump_traceback_later(_MOST_SECONDS, exit=True)
    try:
        facts = extract(language, path, source)
    except RecursionError:
        return Reading(path, digest=digest, skipped="too deeply nested")
    finally:
        faulthandler.cancel_dump_traceback_later()
    return Reading(path, "", digest, language.name, source.count(b"\n"), "", _packed(path, facts))


@functools.lru_cache(1024)
def _split_name(name: str) -> str:
    return name if name.islower() else split(name.encode())  # the full-text index splits at underscores itself


def _packed(path: str, facts: f.Facts) -> f.Packed:
    place = split(path.rpartition(".")[0].encode())
    words = [
        (index, _split_name(each.name), f"{place} {_split_name(each.qualified.rpartition('.')[0])}", text)
        for index, (each, text) in enumerate(zip(facts.symbols, facts.words, strict=True))
        if each.reach != f.LOCAL
    ]
    symbols = [(index, *each) for index, each in enumerate(facts.symbols)]
    rows = symbols, words, [(each,) for each in facts.published]
    return f.Packed(marshal.dumps(facts.outline), marshal.dumps(facts.references), marshal.dumps(rows))
