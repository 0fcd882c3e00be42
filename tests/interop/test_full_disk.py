"""A disk that really is full: a small tmpfs, in a mount namespace that ends with the test."""

import errno
import os
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from support.exchange import Reply, call

pytestmark = pytest.mark.interop

FOLDERS = ("data", "project", "tmp")


class Disk:
    def __init__(self, root):
        self._ballast = root / "ballast"

    def fill(self):
        with self._ballast.open("ab", buffering=0) as file, pytest.raises(OSError) as refusal:
            while True:
                file.write(bytes(1 << 16))
        assert refusal.value.errno == errno.ENOSPC

    def free(self):
        self._ballast.unlink()

    def fill_before(self, reply):
        """A scripted reply that finds the disk full when it arrives."""

        def answer(_request):
            self.fill()
            return reply

        return answer


@pytest.fixture
def disk(product, missing):
    """Moves the product's data directory, project and temporary files to one small disk."""
    if not all(map(shutil.which, ("unshare", "nsenter", "mount"))):
        missing("util-linux")
    is_root = os.geteuid() == 0
    inside = product.root / "disk"
    inside.mkdir()
    script = 'mount -t tmpfs -o size=4m tmpfs "$0" && echo mounted && exec cat'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    # The namespace lasts until `cat` sees the end of its input.
    with subprocess.Popen(["unshare", "-m" if is_root else "-rm", "sh", "-c", script, inside], **pipes) as holder:
        if (said := holder.stdout.readline().decode().strip()) != "mounted":
            missing(f"A mount namespace ({said})")
        outside = Path(f"/proc/{holder.pid}/root{inside}")
        for name in FOLDERS:
            (outside / name).mkdir()
        enter = [shutil.which("nsenter"), f"--target={holder.pid}", "--mount"]
        enter += [] if is_root else ["--user", "--preserve-credentials"]
        product.program = [*enter, "env", f"--chdir={inside / 'project'}", *product.program]
        product.environment |= {"MENDCODE_V2_DIR": str(inside / "data"), "TMPDIR": str(inside / "tmp")}
        product.data, product.project = outside / "data", outside / "project"
        product.configure()
        yield Disk(outside)


@pytest.fixture
def process(request, product, disk):
    """Either each command opens the store afresh, or one daemon has to outlive the full disk."""
    daemon = psutil.Process(product.daemon()["pid"]) if request.param == "daemon" else None
    yield
    if daemon:
        daemon.kill()


def assert_it_says_the_disk_is_full(result):
    assert result["status"] == "failed"
    assert "disk is full" in result["error"] and "Free some space" in result["error"]


def assert_it_goes_on(product, server, session, saved):
    assert product.run("after the fault", "--session", session)["status"] == "completed"
    events = product.events(session)
    assert events[: len(saved)] == saved
    kinds = [event["type"] for event in events]
    assert kinds.count("turn.started") == kinds.count("turn.finished")
    assert "An early answer." in server.requests[-1].text and "after the fault" in server.requests[-1].last


@pytest.mark.parametrize("process", ["hosted", "daemon"], indirect=True)
def test_a_disk_that_fills_during_a_turn(product, server, disk, process):
    product.write("notes.txt", "read in time\n")
    # Long enough to need new space, whatever the store's files have to spare.
    too_late = Reply("word " * 20_000, call("write", path="late.txt", content="late").calls, chunk=10_000)
    server.script("An early answer.", call("read", path="notes.txt"), disk.fill_before(too_late))
    session = product.run()["session"]
    saved = product.events(session)

    result = product.run("more", "-d", "--session", session, status=1)
    assert_it_says_the_disk_is_full(result)
    assert len(server.requests) == 3

    disk.free()
    assert not (product.project / "late.txt").exists(), "a call ran that the log does not have"
    assert_it_goes_on(product, server, session, saved)
    assert server.requests[-1].results == ["1\tread in time"]


@pytest.mark.parametrize("process", ["hosted", "daemon"], indirect=True)
def test_a_disk_that_is_full_when_the_command_starts(product, server, disk, process):
    server.script("An early answer.")
    session = product.run()["session"]
    saved = product.events(session)
    disk.fill()

    assert_it_says_the_disk_is_full(product.run("more", "--session", session, status=1))
    assert len(server.requests) == 1

    disk.free()
    assert_it_goes_on(product, server, session, saved)


@pytest.mark.parametrize("process", ["hosted", "daemon"], indirect=True)
def test_sessions_can_be_read_on_a_full_disk(product, disk, process):
    session = product.run()["session"]
    saved = product.events(session)
    disk.fill()
    assert product.events(session) == saved


def test_a_disk_that_is_full_before_the_first_use(product, server, disk):
    disk.fill()
    assert_it_says_the_disk_is_full(product.run(status=1))
    assert not server.requests

    disk.free()
    assert product.run()["text"] == "Done."


def test_a_file_survives_an_edit_that_does_not_fit(product, disk):
    product.data = product.root / "data"  # only the project's disk is full, so the turn goes on
    product.environment["MENDCODE_V2_DIR"] = str(product.data)
    product.write("notes.txt", "keep this\n")
    disk.fill()

    longer = call("edit", path="notes.txt", old_string="keep", new_string="word " * 20_000)
    _, *refusals = product.tools(call("read", path="notes.txt"), longer, call("write", path="new.txt", content="new"))
    assert all(os.strerror(errno.ENOSPC) in refusal for refusal in refusals)
    assert {path.name: path.read_text() for path in product.project.iterdir()} == {"notes.txt": "keep this\n"}
