"""`mendcode upgrade` and the footer's notice, without pip. Real installs are in interop/test_releases.py."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.version import Version as PythonVersion

import mendcode
from mendcode.system import installation as shape
from mendcode.system.errors import UserError
from mendcode.system.installer import layout, presence
from mendcode.system.installer.signature import Signer
from mendcode.system.installer.source import Source, check_url
from mendcode.system.installer.tags import Tag, newest
from support.releases import ReleaseServer, answer, light_environment, pretend_install
from support.window import READY, Window

OWN = f"v{mendcode.__version__}"
OLDEST_FIRST = """v0.9.0 v0.10.0-beta.2 v0.10.0-beta.10 v0.10.0-nightly.20260101.9 v0.10.0-nightly.20260101.10
v0.10.0-nightly.20260102.1 v0.10.0 v0.10.1-nightly.20260103.1 v0.11.0-beta.1 v1.0.0""".split()  # noqa: SIM905


@pytest.fixture
def source(tmp_path):
    yield (running := ReleaseServer(tmp_path / "releases"))
    running.close()


def test_releases_are_ordered_and_each_channel_takes_the_steadier_ones_too():
    tags = [Tag.parse(name) for name in OLDEST_FIRST]
    assert [str(tag) for tag in sorted(set(tags))] == OLDEST_FIRST
    in_pips_order = sorted({PythonVersion(tag.wheel_version) for tag in tags})
    assert list(map(str, in_pips_order)) == [tag.wheel_version for tag in tags]

    def offered(count):
        return [str(newest(tags[:count], channel)) for channel in ("stable", "beta", "nightly")]

    assert offered(6) == ["v0.9.0", "v0.10.0-beta.10", "v0.10.0-nightly.20260102.1"]
    assert offered(7) == ["v0.10.0"] * 3
    assert offered(9) == ["v0.10.0", "v0.11.0-beta.1", "v0.11.0-beta.1"]
    assert Tag.parse(" V1.0.0-BETA.1\r\n") == Tag.parse("1.0.0-beta.1")
    for name in ("", "latest", "v1.0", "v01.0.0", "v1.0.0-rc.1", "v1.0.0-nightly.2026.1", "v1.0.0/../x"):
        with pytest.raises(UserError, match="not a release's name"):
            Tag.parse(name)


def test_plain_http_is_only_for_this_machine():
    for url in ("https://releases.invalid/a", "http://127.0.0.1:1/a", "http://LOCALHOST/a", "http://[::1]:1"):
        check_url(url)
    for url in ("http://releases.invalid", "http://localhost.invalid", "http://localhost@a.invalid", "ftp://a.invalid"):
        with pytest.raises(UserError):
            check_url(url)


def test_https_needs_a_trusted_certificate_and_is_never_left(product, source):
    with contextlib.closing(ReleaseServer(product.root / "secure", is_like_github=True)) as secure:
        secure.lists("v2.0.0")
        pretend_install(product, "v1.0.0", source=secure.url)
        assert "SSL_CERT_FILE" in product.cli("upgrade", "--check", status=1).stderr
        assert product.json("upgrade", "--check", env=secure.trust)["latest"] == "v2.0.0"
        secure.faults["releases.json"] = answer(302, location=f"{source.url}/index/releases.json")
        assert "not after https" in product.cli("upgrade", "--check", status=1, env=secure.trust).stderr
    assert not source.requests


def test_the_installers_code_needs_only_the_standard_library():
    code = "import sys; sys.path.insert(0, sys.argv[1]); import mendcode.system.installer.script"
    subprocess.run([sys.executable, "-I", "-S", "-c", code, Path(mendcode.__file__).parents[1]], check=True)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (answer(404), "There is no http"),
        (answer(503), "HTTP 503"),
        (answer(body=b"<html>"), "is not an index"),
        (answer(body=b'{"format": 1, "releases": [7]}'), "is not an index"),
        (answer(body=b'{"format": 2}'), "format that this version cannot read"),
        (answer(body=b'{"format": 1, "releases": [{"tag": "v2.0.0-beta.1"}]}'), "try --channel beta"),
        (answer(body=b"{", content_length=99), "cut short"),
        (answer(content_length=1 << 30), "larger than the limit"),
        (lambda handler: None, "Cannot read"),
    ],
)
def test_a_bad_index_is_named(source, fault, words):
    source.faults["releases.json"] = fault
    with pytest.raises(UserError, match=words):
        Source(source.url).latest("stable")


def test_a_source_may_be_a_folder_or_redirect_and_its_files_may_come_from_windows(source, tmp_path):
    folder = source.add_hollow("v2.0.0")
    source.lists("v3.0.0-gamma.1", "V2.0.0")
    for path in (source.folder / "index/releases.json", folder / "SHA256SUMS"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    source.faults["/moved/index/releases.json"] = answer(302, location=f"{source.url}/index/releases.json")
    assert str(Source(f"{source.url}/moved/").latest("nightly")) == "v2.0.0"
    for location in (str(source.folder), source.folder.as_uri(), source.url):
        tag = Source(location).latest("stable")
        assert "Checked the SHA256" in Source(location).download(tag, tmp_path, Signer("", "", False, {}))


def test_check_and_channels(product, source):
    installation = pretend_install(product, "v1.1.0-beta.1", source=source.url, channel="beta")
    source.lists("v1.0.0", "v1.1.0-beta.1", "v1.1.0-nightly.20260101.1")
    assert product.cli("update").stdout == "mendcode v1.1.0-beta.1 is up to date on the beta channel.\n"
    newer = product.json("upgrade", "--check", "--channel", "Nightly")
    assert (newer["available"], newer["latest"], newer["changed"]) == (True, "v1.1.0-nightly.20260101.1", False)
    assert product.cli("upgrade", "--check", "--channel", "stable").stdout.startswith("v1.0.0 is available")
    assert installation.choices().channel == "beta"

    source.lists("v1.0.0")  # a release that was withdrawn does not take anyone back
    (product.data / "mendcode.json").write_text("{broken")
    assert product.json("upgrade", "--channel", "nightly")["available"] is False
    assert installation.choices().channel == "nightly"
    assert "no channel 'weekly'" in product.cli("upgrade", "--channel", "weekly", status=2).stderr
    assert "no previous version" in product.cli("upgrade", "--rollback", status=1).stderr
    with installation.locked():
        assert "Another install or upgrade" in product.cli("upgrade", status=1).stderr


def test_a_look_elsewhere_does_not_change_the_footers_notice(product, source):
    installation = pretend_install(product, "v1.0.0", source=source.url)
    source.lists("v1.0.0", "v2.0.0")
    product.cli("upgrade", "--check")
    product.cli("upgrade", "--check", env={"MENDCODE_VERSION": "v1.0.0"})
    assert installation.last_check.read_text() == "v2.0.0"
    source.lists("v9.0.0")
    product.cli("upgrade", "--check", env={"MENDCODE_RELEASE_URL": str(source.folder)})
    assert installation.last_check.read_text() == "v2.0.0"


def test_the_current_version_outlives_a_damaged_record(product):
    installation = pretend_install(product, "v1.0.0")
    (installation.versions / "v1.0.0/version.json").write_text("")
    installation.prune()  # as the installer does before it downloads anything
    assert product.cli("--version").stdout.startswith("mendcode ")


def test_on_windows_only_our_own_old_launchers_are_deleted(tmp_path, monkeypatch):
    for module in (layout, shape):
        monkeypatch.setattr(module, "IS_WINDOWS", True)
    installation = layout.Installation(tmp_path)
    installation.entry.write_text("another program")
    (tmp_path / "mendcode.exe.bak").write_text("its backup")
    for tag in ("v1.0.0", "v2.0.0"):
        presence.claim(folder := installation.versions / tag)
        (folder / "Scripts").mkdir()
        (folder / "Scripts/mendcode.exe").write_text(tag)
        installation.switch(layout.Version(folder, tag, "", "", 3))
        installation.prune()
    left = {path.read_text(): path for path in tmp_path.glob("mendcode.exe*")}
    assert set(left) == {"v2.0.0", "another program", "its backup"}
    assert not {left["another program"], left["its backup"]} & set(installation.paths())


def test_a_bad_download_changes_nothing(product, source):
    installation = pretend_install(product, "v1.0.0", source=source.url)
    source.lists("v2.0.0")
    old, new = source.add_hollow("v0.5.0"), source.add_hollow("v2.0.0")
    for end, fault, words in [
        (".whl", answer(body=b"not a zip fi", content_length=14), "was cut short"),
        (".whl", answer(body=b"not a zip fil!"), "does not match its SHA256"),
        ("constraints.txt", answer(body=b"rich==1"), "constraints.txt does not match"),
        ("SHA256SUMS", answer(body=(old / "SHA256SUMS").read_bytes()), "does not list mendcode-2.0.0"),
    ]:
        source.faults = {end: fault}
        complaint = product.cli("upgrade", status=1).stderr
        assert words in complaint and "You still have v1.0.0." in complaint
    source.faults = {}
    assert "no signer is known" in product.cli("upgrade", status=1, env={"MENDCODE_REQUIRE_SIGNATURE": "1"}).stderr

    workflow = "https://forge.invalid/o/r/.github/workflows/release.yml"
    installation.remember(installation.choices()._replace(identity=workflow))
    assert "has no signature" in product.cli("upgrade", status=1).stderr
    (new / "SHA256SUMS.sigstore.json").write_text("{}")
    assert "cosign is not on PATH" in product.cli("upgrade", status=1, env={"MENDCODE_REQUIRE_SIGNATURE": "1"}).stderr
    product.install("cosign", 'printf "%s\\n" "$@"; exit 1')
    asked = product.cli("upgrade", status=1).stderr.split()
    pattern = asked[asked.index("--certificate-identity-regexp") + 1]
    assert pattern == r"^https://forge\.invalid/o/r/\.github/workflows/release\.yml@refs/(tags/v[^/]+|heads/main)$"
    assert "--private-infrastructure" not in asked
    assert os.listdir(installation.versions) == ["v1.0.0"]


def test_a_rollback_that_could_not_open_the_sessions_is_refused(product):
    pretend_install(product, OWN, database_format=2)
    installation = pretend_install(product, "v9.0.0", database_format=4)
    product.cli("session", "list")
    assert "has format 6, and it reads up to 2" in product.cli("upgrade", "--rollback", status=1).stderr
    product.cli("privacy", "on")
    assert "--force" in product.cli("upgrade", "--rollback", status=1).stderr
    assert installation.current().tag == "v9.0.0"
    assert product.json("upgrade", "--rollback", "--force")["version"] == OWN
    assert installation.previous().tag == "v9.0.0"


GIT = {"url": "file:///repo", "vcs_info": {"vcs": "git", "requested_revision": "main", "commit_id": "1"}}
FOLDER = {"url": "file:///my%20copy", "dir_info": {}}


@pytest.mark.parametrize(
    ("receipt", "installer", "direct", "upgrade", "uninstall"),
    [
        ("", "pip", GIT, "python -m pip install --force-reinstall git+file:///repo@main", "-m pip uninstall mendcode"),
        ("", "pip", None, "--force-reinstall PATH-OF-THE-NEW-WHEEL", "-m pip uninstall mendcode"),
        ("", "uv", FOLDER, "--reinstall-package mendcode --compile-bytecode '/my copy'", "uv pip uninstall --python"),
        ("pipx_metadata.json", "pip", FOLDER, "pipx install --force '/my copy'", "pipx uninstall mendcode"),
        ("uv-receipt.toml", "uv", GIT, "uv tool install --reinstall", "uv tool uninstall mendcode"),
        ("", "pip", FOLDER | {"dir_info": {"editable": True}}, " pull", "-m pip uninstall mendcode"),
    ],
)
def test_another_tools_install_is_told_its_command(product, receipt, installer, direct, upgrade, uninstall):
    folder = product.home / "mendcode"
    (record := light_environment(folder) / "mendcode-0.1.0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: mendcode\n")
    (record / "INSTALLER").write_text(f"{installer}\n")
    direct and (record / "direct_url.json").write_text(json.dumps(direct))
    receipt and (folder / receipt).touch()
    product.program = [str(folder / "bin/mendcode")]
    assert upgrade in product.cli("upgrade", status=1).stderr
    assert uninstall in product.json("uninstall", "--yes")["command"]
    assert (folder / "bin/mendcode").exists()


@pytest.mark.interop
def test_the_footer_tells_of_a_release_and_asks_once_a_day(product, source):
    installation = pretend_install(product, "v1.0.0", source=source.url)
    source.lists("v1.2.0", "v1.3.0-beta.1")
    for _ in range(2):
        window = Window(product).shows(READY, "v1.2.0 is out: mendcode upgrade")
        assert "v1.2.0" in window.lines[-1] and source.requests == ["/index/releases.json"]
        window.send("/quit").ended()

    os.utime(installation.last_check, (0, 0))
    source.faults["releases.json"] = answer(503)
    window = Window(product).shows(READY, "v1.2.0 is out")
    assert len(source.requests) == 2 and "503" not in window.text
    window.send("/tier update_notice off").shows(READY, without="is out").send("/quit").ended()


def test_the_footer_of_a_replaced_version_asks_for_a_restart(product, source):
    old = pretend_install(product, "v1.0.0", source=source.url).current()
    pretend_install(product, "v1.2.0", source=source.url).last_check.write_text("v1.2.0")
    product.program = [str(old.program)]
    Window(product).shows(READY, "restart to use v1.2.0").send("/quit").ended()


def test_install_sh_hands_curl_no_plain_http_to_another_host(product):
    product.offer("mktemp")
    product.install("curl", 'echo "curl was run"; exit 1')
    script = (Path(__file__).parents[2] / "install.sh").read_text()
    for host, is_local in [("127.0.0.1:1", True), ("localhost.invalid", False), ("localhost:1@a.invalid", False)]:
        environment = product.environment | {"MENDCODE_RELEASE_URL": f"http://{host}/releases"}
        done = subprocess.run(["sh", "-s"], input=script, env=environment, capture_output=True, text=True)
        assert (done.returncode, "curl was run" in done.stdout) == (1, is_local)
        assert ("Plain http" in done.stderr) is not is_local
