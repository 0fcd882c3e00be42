"""Zip and tar archives, read in memory. No entry's name ever reaches the file system unchecked."""

import bz2
import contextlib
import gzip
import io
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

from mendcode.features.packages.contents import MAX_BYTES, MAX_ENTRIES, Collector, Contents, unwrapped
from mendcode.system.errors import UserError
from mendcode.system.text import byte_size, one_line

MAX_ARCHIVE_BYTES = MAX_BYTES + (8 << 20)  # with a tar's headers
_XZ_MEMORY = 128 << 20
_UTF8_FLAG = 0x800
_INFLATERS: dict[bytes, Callable[[bytes, int], bytes]] = {
    b"\x1f\x8b": lambda data, most: gzip.open(io.BytesIO(data)).read(most),  # noqa: SIM115
    b"BZh": lambda data, most: bz2.open(io.BytesIO(data)).read(most),  # noqa: SIM115
    b"\xfd7zXZ": lambda data, most: lzma.LZMADecompressor(memlimit=_XZ_MEMORY).decompress(data, most),
}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, zlib.error, EOFError, OSError, ValueError)


def from_archive(data: bytes, source: str) -> Contents:
    """Its kind is told by its first bytes, not by its name."""
    collector = Collector(source)
    try:
        (_zip if data.startswith(b"PK") else _tar)(data, collector)
    except (*_DAMAGE, RuntimeError, OverflowError) as error:
        why = one_line(str(error), 100)
        raise UserError(f"{source} cannot be read as a zip, tar, tar.gz, tar.bz2 or tar.xz archive ({why}).") from None
    return unwrapped(collector.files)


def _zip(data: bytes, collector: Collector) -> None:
    if data.count(b"PK\x01\x02") > MAX_ENTRIES:  # opening it would list them all first
        raise collector.refusal("it", f"has over {MAX_ENTRIES:,} entries")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for entry in archive.infolist():
            path, mode = collector.place_for(_name_of(entry)), entry.external_attr >> 16
            if not path or entry.orig_filename.endswith(("/", "\\")):
                continue
            if stat.S_IFMT(mode) not in (0, stat.S_IFREG):
                raise collector.not_a_file(path)
            # zipfile inflates the other methods without a limit.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.flag_bits & 1:
                raise collector.refusal(path, "is encrypted or unusually compressed. Make a plain zip")
            with archive.open(entry) as file:
                collector.add(path, entry.file_size, file.read, is_program=bool(mode & stat.S_IXUSR))


def _name_of(entry: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 without the flag that says so, and zipfile then reads it as a DOS code page."""
    if not entry.flag_bits & _UTF8_FLAG:
        with contextlib.suppress(UnicodeError):
            return entry.orig_filename.encode("cp437").decode()
    return entry.orig_filename


def _tar(data: bytes, collector: Collector) -> None:
    """It is inflated first, so that a huge header or a skipped file is under the limit too."""
    inflate = next((each for start, each in _INFLATERS.items() if data.startswith(start)), None)
    if len(data := inflate(data, MAX_ARCHIVE_BYTES + 1) if inflate else data) > MAX_ARCHIVE_BYTES:
        raise collector.refusal("it", f"unpacks to over {byte_size(MAX_BYTES)}, which is the limit")
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:", encoding="utf-8") as archive:
        for entry in archive:
            if not (path := collector.place_for(entry.name)) or entry.isdir():
                continue
            file: Any = archive.extractfile(entry) if entry.isreg() else None
            if file is None:
                raise collector.not_a_file(path)
            collector.add(path, entry.size, file.read, is_program=bool(entry.mode & stat.S_IXUSR))
        if data[archive.offset : archive.offset + tarfile.BLOCKSIZE] != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it is cut short or damaged")  # tarfile takes that for the end


def as_zip(contents: Contents, folder: str) -> bytes:
    """The same contents give the same bytes, so a published hash can be checked again."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path, file in sorted(contents.items()):
            entry = zipfile.ZipInfo(f"{folder}/{path}")
            entry.create_system, entry.external_attr = 3, (stat.S_IFREG | (0o755 if file.is_program else 0o644)) << 16
            archive.writestr(entry, file.data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
