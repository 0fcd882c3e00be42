"""One number for the status of everything in a folder, which differs once any of it has changed.

It also runs as a script, so it imports little: threads cannot share this work, since each call takes the GIL back.
"""

import marshal
import operator
import os
import sys

STAMPED = operator.attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode")
_SECONDS = 20
Listing = tuple[bytes, bytes]  # a folder, and its names joined by slashes


def summary_of(statuses: list[os.stat_result]) -> int:
    return hash(tuple(map(STAMPED, statuses)))


def open_folder(path: bytes) -> int | None:
    """For `dir_fd`. It refuses a link. None on Windows, where names have to be joined to the path."""
    if sys.platform == "win32":
        if os.lstat(path).st_reparse_tag & 0x2000_0000:  # of any kind that stands for another name, as a junction does
            raise NotADirectoryError(20, "It is a link", path)
        return None
    return os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)


def summarise(folder: bytes, names: bytes) -> int:
    """0 if the folder or one of the names is gone."""
    try:
        if (descriptor := open_folder(folder)) is None:
            return summary_of([os.lstat(os.path.join(folder, name)) for name in names.split(b"/")])
        try:
            return summary_of([os.lstat(name, dir_fd=descriptor) for name in names.split(b"/")])
        finally:
            os.close(descriptor)
    except OSError:
        return 0


def summarise_on_two_cores(listings: list[Listing]) -> dict[bytes, int]:
    """By folder. Those of a second process that fails are left out."""
    import contextlib
    import subprocess
    from concurrent.futures import ThreadPoolExecutor

    cut = len(listings) * 11 // 20  # less for the other, which has to start first
    argv, given = [sys.executable, "-I", "-S", __file__], marshal.dumps(listings[cut:])
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(subprocess.check_output, argv, input=given, env={}, cwd="/", timeout=_SECONDS)
        found = {folder: summarise(folder, names) for folder, names in listings[:cut]}
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            found |= marshal.loads(other.result())
    return found


if __name__ == "__main__":
    asked = marshal.loads(sys.stdin.buffer.read())
    sys.stdout.buffer.write(marshal.dumps({folder: summarise(folder, names) for folder, names in asked}))
