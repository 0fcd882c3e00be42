"""One number for the status of everything in a folder, which differs once any of it has changed.

It also runs as a script, so it imports little: threads cannot share this work, since each call takes the GIL back.
"""

import marshal
import operator
import os
import sys

STAMPED = operator.attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode")
REAL_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_SECONDS = 20
Listing = tuple[bytes, bytes]  # a folder, and its names joined by slashes


def summary_of(statuses: list[os.stat_result]) -> int:
    return hash(tuple(map(STAMPED, statuses)))


def summarise(folder: bytes, names: bytes) -> int:
    """0 if the folder or one of the names is gone."""
    try:
        descriptor = os.open(folder, REAL_FOLDER)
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
