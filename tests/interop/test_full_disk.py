"""A disk that really is full: a small tmpfs, in a mount namespace that ends with the test."""

import errno
import os
import re
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from support.exchange import Reply, call
from support.product import eventually

pytestmark = pytest.mark.interop

FOLDERS = ("data", "project", "tmp")


class Disk:
    def __init__(self, root):
        self._ballast = root / "ballast"

    def fill(self, but=0):
        """All of it, `but` for so many bytes."""
        with self._ballast.open("ab", buffering=0) as file, pytest.raises(OSError) as refusal:
            while True:
                file.write(bytes(1 << 16))
        assert refusal.value.errno == errno.ENOSPC
        os.truncate(self._ballast, max(0, self._ballast.stat().st_size - but))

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


def move_the_data_away(product):
    """Then only the project's disk is full, and turns go on."""
    product.data = product.root / "data"
    product.environment["MENDCODE_V2_DIR"] = str(product.data)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("has_two_names", [False, True])
def test_a_file_survives_an_edit_that_does_not_fit(product, disk, has_two_names):
    move_the_data_away(product)
    product.write("notes.txt", "keep this\n")
    if has_two_names:
        os.link(product.project / "notes.txt", product.project.parent / "other name")
    disk.fill(but=8192 * has_two_names)

    longer = call("edit", path="notes.txt", old_string="keep", new_string="word " * 20_000)
    _, *refusals = product.tools(
        call("read", path="notes.txt"), longer, call("write", path="new.txt", content="new" * 9000)
    )
    assert all(os.strerror(errno.ENOSPC) in refusal for refusal in refusals)
    assert {path.name: path.read_text() for path in product.project.iterdir()} == {"notes.txt": "keep this\n"}

    disk.free()
    product.tools(call("read", path="notes.txt"), longer)
    assert product.read("notes.txt") == b"word " * 20_000 + b" this\n"


def refused_for_space(product, *command):
    said = product.cli(*command, status=1).stderr.lower()
    assert re.search("disk (is|may be) full", said) and "free some space" in said, said


def test_settings_and_other_files_stay_whole_and_can_be_written_later(product, disk):
    product.daemon()
    session = product.run()["session"]
    product.write("saved.md", "an earlier export\n")
    product.write("shop.py", "def price(): pass\n")
    commands = [
        ("tier", "full"),
        ("mcp", "add", "lab", "--", "true"),
        ("profile", "new", "mine"),
        ("graph", "index"),
        ("session", "export", session, "--output", "saved.md"),
    ]
    settings, files = product.saved(), contents(product.project)
    disk.fill()
    for command in commands:
        refused_for_space(product, *command)
    assert (product.saved(), contents(product.project)) == (settings, files)

    disk.free()
    for command in commands:
        product.cli(*command)
    assert product.saved() == settings | {"tier": "full"}


def test_the_daemon_starts_on_a_full_disk_unless_it_must_make_its_database(product, server, disk):
    disk.fill()
    refused_for_space(product, "daemon", "start")
    disk.free()
    server.script("An early answer.")
    saved = product.events(session := product.run()["session"])

    disk.fill()
    pid = product.daemon()["pid"]
    assert product.events(session) == saved
    disk.free()
    assert_it_goes_on(product, server, session, saved)
    assert product.daemon_pid() == pid


def shrink_some_files(product):
    """In one turn. Returns its session, and the files before and after."""
    for name in ("cut", "deleted", "linked"):
        product.write(name, name * 20_000)
    os.link(product.project / "linked", product.project / "linked too")
    before = contents(product.project)
    product.tools(call("shell", command="echo a >cut; rm deleted; echo b >linked"))
    return product.last_run["session"], before, contents(product.project)


@pytest.mark.parametrize("room", [None, 16_384, 250_000])  # with the store on the same disk; for nothing; for some
def test_an_undo_that_does_not_fit_is_finished_later(product, disk, room):
    if room:
        move_the_data_away(product)
    product.daemon()
    session, before, after = shrink_some_files(product)
    disk.fill(but=room or 0)
    refused_for_space(product, "session", "undo", session)
    for name, content in contents(product.project).items():
        assert content in (before[name], after.get(name)), f"{name} is not whole"

    disk.free()
    assert product.json("session", "undo", session)["conflicts"] == []
    assert contents(product.project) == before
    product.cli("session", "redo", session)
    assert contents(product.project) == after


def test_an_override_and_a_redo_that_do_not_fit_are_finished_later(product, disk):
    move_the_data_away(product)
    product.daemon()
    product.write("notes", "first" * 9000)
    product.tools(call("shell", command="seq 20000 >numbers"))
    product.tools(call("shell", command="echo a >notes; seq 30000 >more"), flags=("-d", "--continue"))
    session, after = product.last_run["session"], contents(product.project)
    product.write("notes", "mine")
    product.cli("session", "undo", session)

    def at_the_second_try(*command):
        disk.fill()
        refused_for_space(product, "session", *command)
        disk.free()
        product.cli("session", *command)
        return contents(product.project)

    assert at_the_second_try("undo", session, "--force") == {"notes": b"first" * 9000, "numbers": after["numbers"]}
    assert at_the_second_try("redo", session) == {"notes": b"mine", "numbers": after["numbers"]}
    assert at_the_second_try("redo", session) == after | {"notes": b"mine"}


def test_a_snapshot_that_does_not_fit_is_reported_and_the_next_one_works(product, disk):
    (folder := product.data / "undo").mkdir()
    snapshots = Path(product.environment["MENDCODE_V2_DIR"]) / "undo"
    move_the_data_away(product)
    (product.data / "undo").symlink_to(snapshots)  # or the conversation would race with them for the last bytes
    product.daemon()
    product.tools(call("shell", command="echo a >first"))
    session = product.last_run["session"]
    # A log that still holds the first turn's pages cannot be emptied on a full disk.
    eventually(lambda: (folder / "store.db").exists() and not (folder / "store.db-wal").exists())
    noise = product.write("noise", os.urandom(1 << 20)).read_bytes()
    disk.fill(but=800_000)
    [said] = product.tools(call("shell", command="head -c 400000 noise >x; wc -c <x; rm x"), flags=("-d", "-c"))
    assert "400000" in said, "the attempt kept the space that it took"
    notices = [event["text"] for event in product.last_run["events"] if event["type"] == "notice"]
    assert re.search("cannot be undone.*disk (is|may be) full", "".join(notices))

    disk.free()
    product.tools(call("shell", command="rm noise"), flags=("-d", "--continue"))
    product.cli("session", "undo", session)
    assert contents(product.project) == {"noise": noise, "first": b"a\n"}
