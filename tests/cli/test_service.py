import plistlib
import shlex
import sys
from pathlib import Path

import pytest

import support
from mendcode.system.user_service import installed_services, remove_service
from support.exchange import Reply
from support.product import KEY, eventually
from support.window import Window

both = pytest.mark.parametrize("name", ["systemctl", "launchctl"])


def fake(product, name):
    (state := product.root / "manager").mkdir()
    argv = [sys.executable, "-I", "-S", str(Path(support.__path__[0], "service_manager.py")), str(state), name]
    product.install(name, f'exec {shlex.join(argv)} "$@"')
    return state


def service(product, *arguments, **options):
    return product.json("daemon", "service", *arguments, **options)


def files_in(folder):
    return [path for path in folder.rglob("*") if not path.is_dir()]


@both
@pytest.mark.interop
def test_a_service_replaces_an_idle_daemon_survives_a_second_install_and_is_removed(product, name):
    fake(product, name)
    assert service(product, status=1) == {"path": None, "pid": None}
    idle = product.daemon()["pid"]
    installed = service(product, "install")
    assert idle != installed["pid"] == product.daemon_pid()
    assert service(product, "install") == service(product, "status") == installed
    assert installed_services(product.environment) == [path := Path(installed["path"])]
    assert KEY not in path.read_text()

    product.cli("daemon", "stop")
    assert "not running" in product.cli("daemon", "service", status=1).stdout
    assert service(product, "install")["pid"] == product.daemon_pid()

    assert service(product, "remove") == {"removed": str(path)}
    assert not product.daemon_pid() and files_in(product.home) == []
    assert service(product, "remove") == {"removed": None}


@both
def test_a_busy_daemon_keeps_its_turn(product, server, client, name):
    calls, busy = fake(product, name) / "calls", product.daemon_pid()
    server.script(Reply("slow", hold=(gate := server.gate())))
    product.prompt(client)
    eventually(lambda: server.requests)
    assert "left alone" in product.cli("daemon", "service", "install").stdout
    assert not {"start", "bootstrap"} & set(calls.read_text().split())
    product.cli("daemon", "service", "remove")
    gate.set()
    assert client.until("turn.finished") and product.daemon_pid() == busy


def test_removal_asks_before_interrupting_a_turn(product, server):
    fake(product, "systemctl")
    installed = service(product, "install")
    server.script(Reply("slow", hold=server.gate()))
    product.prompt(product.connect())
    eventually(lambda: server.requests)
    window = Window(product, "daemon", "service", "remove").shows("interrupts 1 running turn")
    window.write("n\r")
    window.shows("Nothing was removed.")
    assert service(product) == installed


@pytest.mark.parametrize(
    ("name", "verb", "said"),
    [
        (None, None, "needs systemd or launchd"),
        ("systemctl", "show", "`mendcode daemon start`"),
        ("systemctl", "start", "Failed to start: refused"),
        ("launchctl", "print", "`mendcode daemon start`"),
        ("launchctl", "bootstrap", "Failed to bootstrap: refused"),
    ],
)
def test_a_failed_install_says_why_and_leaves_no_file(product, name, verb, said):
    if name:
        (fake(product, name) / f"refuse-{verb}").touch()
    assert said in product.cli("daemon", "service", "install", status=1).stderr
    assert files_in(product.home) == []


def test_each_data_directory_has_its_own_job_whatever_its_name(product, client):
    fake(product, "launchctl")
    odd = product.root / "a <b> & \x01\"c'"
    paths = [Path(service(product, "install", *where)["path"]) for where in ([], ["--dir", odd])]
    job = plistlib.loads(paths[1].read_bytes())
    assert job["ProgramArguments"][-5:] == ["daemon", "start", "--foreground", "--dir", str(odd)]
    assert job["KeepAlive"] == {"SuccessfulExit": False}
    assert job["EnvironmentVariables"] == {"MENDCODE_SERVICE": "1"}
    assert installed_services(product.environment) == sorted(set(paths)) and paths[0] != paths[1]


def test_without_a_manager_the_file_and_its_link_still_go_and_other_units_stay(product):
    folder = product.home / "settings" / "systemd" / "user"
    (folder / "default.target.wants").mkdir(parents=True)
    ours, theirs = folder / "mendcode-0123456789ab.service", folder / "mendcode-backup.service"
    ours.touch(), theirs.touch()
    (folder / "default.target.wants" / ours.name).symlink_to(ours)
    environment = product.environment | {"XDG_CONFIG_HOME": str(product.home / "settings")}
    assert installed_services(environment) == [ours]
    remove_service(ours, environment)
    assert files_in(product.home) == [theirs]


def test_a_throwaway_directory_gets_no_service(product):
    assert "--isolated" in product.cli("daemon", "service", "install", "--isolated", status=2).stderr
