import json
import os
import sqlite3
from pathlib import Path

import anyio
import pytest

import support
from mendcode.system import key_store, user_service
from mendcode.system.data_directory import DataDirectory
from support.exchange import call
from support.product import is_alive
from support.releases import pretend_install


def files(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir()}


def store_key(product):
    store = key_store.KeyStore(product.data)
    anyio.run(lambda: store.save("chat", "address", "sk-stored-12345678", may_use_keyring=False))


def use_everything(product):
    product.cli("env", "set", "TOKEN", input="hidden-12345678")
    product.write("mendcode.json", "{}")
    product.cli("trust")
    product.cli("privacy", "on")
    product.tools(call("write", path="a.txt", content="a"), call("shell", command="seq 100000"))
    product.cli("tier", "full")
    store_key(product)
    (product.data / "AGENTS.md").write_text("Be brief.")


def test_it_lists_asks_and_removes_just_that(product):
    use_everything(product)
    pid = product.daemon()["pid"]
    installation = pretend_install(product, "v1.0.0")
    (installation.root / "another program's file").write_text("x")
    before = files(product.root)
    for answer in ("", "no\n", "yesterday\n"):
        shown = product.cli("uninstall", input=answer, status=1)
        assert "[y/N]" in shown.stderr and "Nothing was removed." in shown.stdout
    assert "The daemon will be stopped" in shown.stdout and f"KiB  {product.data}/mendcode.db\n" in shown.stdout
    assert files(product.root) == before and is_alive(pid)

    listed = [item["path"] for item in product.json("uninstall", input="Y\r\n")["items"]]
    gone = {product.root / name for name in before - files(product.root)}
    assert all(any(path.is_relative_to(each) for each in listed) for path in gone)
    assert not any(map(os.path.lexists, listed)) and not product.data.exists() and not product.daemon_pid()
    assert files(product.home) == {".local/share/mendcode/another program's file"}


def test_what_is_kept_still_opens(product):
    use_everything(product)
    product.cli("uninstall", "--yes", "--keep-data")
    assert not {"mendcode.json", "AGENTS.md", "credentials.json", "keys/credentials.key"} & files(product.data)
    product.configure()
    [session] = product.json("session", "list")
    assert "TOKEN" in product.cli("env", "list").stdout
    product.cli("session", "undo", session["id"])
    assert not (product.project / "a.txt").exists()

    store_key(product)
    product.cli("uninstall", "--yes", "--keep-config")
    assert files(product.data) == {"mendcode.json", "credentials.json", "keys/credentials.key"}

    (product.data / "mendcode.json").unlink()
    product.cli("uninstall", "--yes")
    assert not product.data.exists()


def test_emptied_folders_and_what_a_crash_leaves_go_too(product):
    product.environment["MENDCODE_TRANSPORT"] = "loopback"
    product.tools(call("shell", command="seq 100000"))
    product.daemon()
    product.cli("session", "delete", product.last_run["session"], "--yes")
    product.kill_daemon()
    (product.data / "keys").mkdir(exist_ok=True)
    for draft in ("keys/.privacy.key-0123abcd", "keys/.mendcode-0123456789ab.tmp", "mendcode.db.corrupt-1-a.switching"):
        (product.data / draft).touch()
    assert (product.data / "daemon.port").exists() and not os.listdir(product.data / "scratch")
    assert "not listed" not in product.cli("uninstall", "--yes").stdout and not product.data.exists()


@pytest.mark.parametrize("is_used", [False, True])
def test_a_project_named_as_the_data_directory_keeps_its_own_files(product, is_used):
    own = """.git/HEAD AGENTS.md credentials.json keys/id.key logs/app.log privacy processes/a.py scratch/notes.txt
    themes/dark.json trusted/hosts undo/a.py main.py""".split()  # noqa: SIM905
    product.write("mendcode.json", "{}")
    if is_used:
        product.cli("session", "list", "--dir", product.project)
    for name in own:
        product.write(name, '{"keys": [{"kty": "RSA"}]}')
    assert product.json("uninstall", "--yes", "--dir", product.project)["removed"] is is_used
    assert files(product.project) == {*own, "mendcode.json"}


def test_links_are_not_followed_and_another_programs_data_stays(product):
    product.cli("session", "list")
    (product.data / "mendcode.json").rename(product.home / "dotfile.json")
    (product.data / "mendcode.json").symlink_to(product.home / "dotfile.json")
    (product.home / "daemon.log").touch()
    (product.data / "logs").symlink_to(product.home)
    product.cli("uninstall", "--yes")
    assert files(product.home) == {"dotfile.json", "daemon.log"} and os.listdir(product.data) == ["logs"]

    sqlite3.connect(product.data / "other.db").execute("CREATE TABLE t (a)").connection.close()
    product.configure()
    installation = pretend_install(product, "v1.0.0")
    assert "another program's data" in product.cli("uninstall", "--yes").stdout
    assert len(os.listdir(product.data)) == 3 and not installation.root.exists()


@pytest.mark.parametrize(
    ("is_locked", "file"), [(False, "credentials.json"), (True, "credentials.json"), (False, "mcp/logins.json")]
)
def test_our_keyring_entries_go_too(product, is_locked, file):
    product.environment |= {
        "PYTHON_KEYRING_BACKEND": "support.fake_keyring.Keyring",
        "PYTHONPATH": str(Path(support.__file__).parents[1]),
    }
    entry = {"owner": "chat", "address": "a", "source": "keyring", "sealed": "chat-1"}
    for folder in ("mcp", "areas/work"):
        (product.data / folder).mkdir(parents=True)
    (product.data / file).write_text(json.dumps({"keys": [entry]}))
    (product.data / "hooks.json").write_text("{}")
    (ring := product.home / "keyring.json").write_text(json.dumps({"mendcode/chat-1": "a", "mendcode/other": "b"}))
    is_locked and (product.home / "locked").touch()

    shown = product.cli("uninstall", "--yes", status=int(is_locked)).stdout
    assert ("mendcode/chat-1 (the keyring is locked" in shown) is is_locked
    assert set(json.loads(ring.read_text())) == {"mendcode/other", *["mendcode/chat-1"] * is_locked}
    assert not (product.data / "areas").exists() and (is_locked or not (product.data / "hooks.json").exists())


@pytest.mark.parametrize("kind", [user_service.Systemd, user_service.Launchd])
def test_services_go_only_with_their_program(product, kind):
    product.home = product.root / "R&D 100%"
    product.environment["HOME"] = str(product.home)
    installation = pretend_install(product, "v1.0.0")
    product.install(kind.program, "")
    folder = kind.folder(product.environment)
    for letter, program in (("a", str(installation.entry)), ("b", f"/mnt{installation.entry}")):
        service = kind(folder / f"mendcode-{letter * 12}{kind.suffix}", product.environment)
        service.enable([program, "daemon", "start"], DataDirectory(product.project))
    product.cli("uninstall", "--yes")
    assert os.listdir(folder) == [f"mendcode-{'b' * 12}{kind.suffix}"]
