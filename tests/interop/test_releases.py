"""Real releases, served over https: both installers, upgrade, rollback and uninstall, with real pip and cosign."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import pytest

from mendcode import __version__
from support.exchange import Raw, Reply, call
from support.pdf import make_pdf
from support.product import eventually
from support.releases import ReleaseServer, answer, make_wheel, pretend_install

pytestmark = pytest.mark.interop

CHECKOUT = Path(__file__).resolve().parents[2]
OLD, NEW, NIGHTLY = "v1.0.0", "v1.1.0", "v1.2.0-nightly.20260131.7"
BUNDLE = "SHA256SUMS.sigstore.json"


def execute(*argv, status=0, **options):
    options = {"capture_output": True, "text": True, "timeout": 600, "input": "", **options}
    done = subprocess.run(list(map(str, argv)), **options)
    assert done.returncode == status and "Traceback" not in done.stderr, f"{argv}\n{done.stdout}\n{done.stderr}"
    return done.stdout + done.stderr


@pytest.fixture
def borrowing(tmp_path):
    """With these variables an install uses the tests' own dependencies, which spares it most of its time."""
    wheel = make_wheel(tmp_path, "borrowed", "1", {"borrowed.pth": sysconfig.get_path("purelib")})
    (tmp_path / "borrowed.txt").write_text(wheel.as_uri())
    return {"PIP_NO_DEPS": "1", "PIP_REQUIREMENT": str(tmp_path / "borrowed.txt")}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """Three signed releases, and their dependencies. Only this reaches the package index."""
    if absent := [name for name in ("cosign", "curl", "unshare") if not shutil.which(name)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{absent[0]} is needed; .ci/run installs it")
    folder = tmp_path_factory.mktemp("published")
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--wheel-dir", folder / "wheels"]
    execute(*pip, "--constraint", CHECKOUT / "constraints.txt", f"{CHECKOUT}[pdf]", "hatchling")
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder / "wheels"), "PIP_CONFIG_FILE": os.devnull}
    # With no network at all, so that a key is seen to need none.
    cosign = [shutil.which("unshare"), "-n" if os.getuid() == 0 else "-rn", shutil.which("cosign")]
    signing = {"cwd": folder, "env": {"HOME": str(folder), "COSIGN_PASSWORD": ""}}
    for name in ("ours", "theirs"):
        execute(*cosign, "generate-key-pair", "--output-key-prefix", name, **signing)

    def sign(tag, key, bundle):
        private = ["--key", f"{key}.key", "--use-signing-config=false", "--tlog-upload=false"]
        execute(*cosign, "sign-blob", "--yes", *private, "--bundle", bundle, f"served/{tag}/SHA256SUMS", **signing)

    source = ReleaseServer(folder / "served", is_like_github=True)
    for tag in (OLD, NEW, NIGHTLY):
        stamps = ["--out", source.folder, "--url", source.url, "--public-key", folder / "ours.pub"]
        execute(sys.executable, CHECKOUT / "scripts/release.py", "build", tag, *stamps, env=os.environ | offline)
        sign(tag, "ours", source.folder / tag / BUNDLE)
    sign(NEW, "theirs", folder / "foreign bundle")
    yield SimpleNamespace(folder=folder, source=source, offline=offline, cosign=shlex.join(cosign))
    source.close()


@pytest.fixture
def user(product, published):
    """A home with a space in its name, and nothing installed."""
    (home := product.root / "my home").mkdir()
    product.environment |= published.offline | published.source.trust | {"HOME": str(home)}
    product.environment |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    product.program = [str(home / ".local/bin/mendcode")]
    product.install("cosign", f'exec {published.cosign} "$@"')
    for name in ("curl", "mktemp", "dirname"):  # conda-forge's pwsh is a script
        product.offer(name)

    def run(*argv, env=None, **options):
        return execute(*argv, env=product.environment | (env or {}), **{"cwd": product.project, **options})

    def publish(*tags):
        execute(sys.executable, CHECKOUT / "scripts/release.py", "index", "--out", published.source.folder, *tags)

    published.source.faults = {}
    publish(OLD, NEW, NIGHTLY)
    versions = home / ".local/share/mendcode/versions"
    return SimpleNamespace(home=home, launcher=Path(product.program[0]), versions=versions, run=run, publish=publish)


def powershell(missing):
    return [os.path.realpath(shutil.which("pwsh") or missing("pwsh")), "-NoProfile"]


def version(product):
    return "v" + product.cli("--version").stdout.split()[1]


def test_from_install_to_uninstall(product, server, published, user, borrowing):
    source = published.source
    script = (source.folder / OLD / "install.sh").read_text()
    user.publish(OLD, NIGHTLY, "index")
    said = user.run("sh", "-s", "--", "--tier", "full", input=script, env={"MENDCODE_REQUIRE_SIGNATURE": "1"})
    assert "and the signature" in said and "is not on your PATH" in said and os.listdir(user.home) == [".local"]
    assert version(product) == OLD and product.saved() == product.settings | {"tier": "full"}
    for package in ("mendcode/cli", "textual"):
        assert list(user.versions.glob(f"{OLD}/lib/*/site-packages/{package}/__pycache__/*.pyc"))
    assert "keep their tier, full" in user.run("sh", "-s", "--", "--tier", "minimalist", input=script)
    assert os.listdir(user.versions) == [OLD]

    user.publish(OLD, NEW, NIGHTLY)
    assert product.json("upgrade", "--check")["latest"] == NEW
    for fault, words in [
        (answer(404), "has no signature"),
        (answer(body=(published.folder / "foreign bundle").read_bytes()), "cosign did not accept"),
        (answer(body=(source.folder / OLD / BUNDLE).read_bytes()), "cosign did not accept"),
    ]:
        source.faults = {BUNDLE: fault}
        assert words in product.cli("upgrade", status=1).stderr

    # Killed in the middle of a download, and then with half an environment made.
    gate, count = server.gate(), len(source.requests)
    source.faults = {".whl": answer(body=b"PK", content_length=9999, then=gate.wait)}
    for has_begun in (
        lambda: any(path.endswith(".whl") for path in source.requests[count:]),
        lambda: list(user.versions.glob(f"{NEW}/lib/*/site-packages/pip")),
    ):
        upgrading = product.start("upgrade")
        eventually(has_begun, 120)
        assert "Another install or upgrade" in product.cli("upgrade", status=1).stderr
        os.killpg(upgrading.pid, signal.SIGKILL)
        upgrading.communicate()
        source.faults = {}
        assert version(product) == OLD

    # A turn that waits on a command goes on through an upgrade, a switch of channel and a rollback.
    old_daemon = product.daemon()["pid"]
    waiting = call("shell", command="touch started; until [ -e go ]; do sleep 0.1; done", timeout=600)
    server.script(waiting, call("glob", pattern="go"), Reply("Finished."))
    turn = product.start("run", "wait", "-d")
    eventually((product.project / "started").exists)
    assert "The daemon is busy" in product.cli("upgrade").stdout and version(product) == NEW
    assert product.json("update", "--channel", "nightly", env=borrowing)["version"] == NIGHTLY == version(product)
    assert sorted(os.listdir(user.versions)) == [OLD, NEW, NIGHTLY]  # the first only because it runs
    assert f"Went back from {NIGHTLY} to {NEW}" in product.cli("upgrade", "--rollback").stdout
    product.write("go", "")
    assert turn.communicate(timeout=120)[0] == "Finished.\n" and server.requests[-1].results[-1] == "go"
    eventually(lambda: product.daemon_pid() not in (None, old_daemon))
    assert product.json("daemon", "status")["version"] == NEW[1:]

    assert "has made way" in product.json("upgrade")["daemon"]
    assert product.json("daemon", "status")["version"] == NIGHTLY[1:]
    assert product.json("upgrade", "--channel", "stable")["version"] == NEW
    assert sorted(os.listdir(user.versions)) == [NEW, NIGHTLY]
    assert product.run("and now?", "--continue")["text"] == "Done."

    product.cli("uninstall", input="y\n")
    assert not [path for path in user.home.rglob("*") if not path.is_dir()] and not product.data.exists()


@pytest.mark.parametrize("name", ["install.sh", "install.ps1"])
def test_an_installer_runs_nothing_that_it_could_not_verify(product, published, user, missing, name):
    shell = ["sh"] if name == "install.sh" else [*powershell(missing), "-File"]
    source = published.source
    stamped, bare = source.folder / OLD / name, shutil.copy(CHECKOUT / name, product.root)

    def refusal(script, **variables):
        return user.run(*shell, script, status=1, env=variables)

    assert "There is nothing to install from" in refusal(bare)
    assert "Python 3.11 or later" in refusal(stamped, PYTHON="false")
    assert "has no release v7.0.0" in refusal(stamped, MENDCODE_VERSION="v7.0.0")
    named = {"MENDCODE_RELEASE_URL": source.url}
    assert "needs cosign" in refusal(bare, MENDCODE_REQUIRE_SIGNATURE="1", **named)
    assert "is not valid" in refusal(bare, MENDCODE_PUBLIC_KEY=str(published.folder / "theirs.pub"), **named)
    user.launcher.parent.mkdir(parents=True)
    user.launcher.write_text("another program")
    assert "this installer did not make it" in refusal(bare, MENDCODE_RELEASE_URL=str(source.folder))
    # Built without --url, it takes the folder that it is in.
    (in_folder := stamped.with_name(f"local-{name}")).write_text(stamped.read_text().replace(source.url, ""))
    local = shutil.copytree(source.folder, product.root / "releases") / OLD
    assert "this installer did not make it" in refusal(shutil.move(in_folder, local / name))
    # As `sha256sum --binary` and an editor on Windows would leave it. The refusal comes from the wheel's own code.
    listing = (source.folder / NEW / "SHA256SUMS").read_bytes().strip().splitlines()[-1].replace(b"  ", b" *")
    for start, end in ((b"\xef\xbb\xbf", b"\r\n"), (b"", b"")):
        source.faults = {"SHA256SUMS": answer(body=start + listing[:64].upper() + listing[64:] + end)}
        assert "this installer did not make it" in refusal(bare, **named)
    with contextlib.closing(ReleaseServer(product.root / "plain")) as plain:
        source.faults = {".whl": answer(302, location=f"{plain.url}/mendcode.whl")}
        assert "Cannot download" in refusal(stamped) and not plain.requests
    source.faults = {".whl": answer(body=b"import os")}
    assert "does not match its SHA256" in refusal(stamped) and "does not match its SHA256" in refusal(bare, **named)
    assert user.launcher.read_text() == "another program" and not user.versions.exists()


def test_install_sh_is_portable_and_does_nothing_when_cut_short(product, published, user, missing):
    script = published.source.folder / OLD / "install.sh"
    execute(shutil.which("shellcheck") or missing("shellcheck"), "--shell=sh", script)
    text, count = script.read_text().rstrip(), len(published.source.requests)
    for end in [*range(0, len(text), 41), *range(len(text) - 16, len(text))]:
        subprocess.run(["/bin/sh"], input=text[:end].encode(), env=product.environment, capture_output=True)
    assert len(published.source.requests) == count and not os.listdir(user.home)


def test_install_ps1_installs(product, published, user, missing, borrowing):
    pwsh = powershell(missing)
    piped = f"irm {published.source.url}/{OLD}/install.ps1 | iex; 'still here'"
    said = user.run(*pwsh, "-Command", piped, env=borrowing | {"MENDCODE_CHANNEL": "nightly"})
    assert "and the signature" in said and "still here" in said and version(product) == NIGHTLY
    user.run(*pwsh, "-File", published.source.folder / OLD / "install.ps1", "-Tier", "minimalist")
    assert product.saved()["tier"] == "minimalist" and product.json("upgrade", "--check")["channel"] == "nightly"


def test_a_checkout_installs_itself(product, user):
    user.launcher.parent.mkdir(parents=True)
    user.launcher.write_text("another program")
    user.run("sh", "install.sh", "--force", cwd=CHECKOUT, env={"XDG_DATA_HOME": str(product.root / "my data")})
    assert [path.read_text() for path in user.launcher.parent.glob("mendcode.before-*")] == ["another program"]
    assert version(product) == f"v{__version__}" and user.launcher.resolve().is_relative_to(product.root / "my data")
    product.write("json.py", "raise SystemExit('imported from PYTHONPATH')")
    assert product.run(env={"PYTHONPATH": str(product.project)})["text"] == "Done."
    advice = json.loads(product.cli("upgrade", "--format", "json", status=1).stdout)
    assert advice["command"].endswith(shlex.quote(str(CHECKOUT / "install.sh")))


def test_an_extra_is_added_while_the_daemon_runs_and_outlasts_a_new_install(product, server, user):
    def installed():
        return [each["name"] for each in product.json("extra") if each["installed"]]

    server.pages["/a.pdf"] = Raw(make_pdf("Hello"))
    fetch = call("webfetch", url=f"{server.url}/a.pdf", mode="pdf")
    product.configure(tierOverrides={"webfetch_modes": True, "browser": True})
    user.run("sh", "install.sh", cwd=CHECKOUT)
    product.daemon()
    pdf, browser = product.tools(fetch, call("browser", action="open", url=server.url))
    assert pdf.endswith("mendcode extra add pdf") and browser.endswith("mendcode extra add browser") and not installed()
    assert "Could not install the extra browser" in product.cli("extra", "add", "browser", status=1).stderr  # no wheel
    product.cli("extra", "add", "PDF")
    assert product.tools(fetch) == ["[Page 1 of 1]\nHello"]
    user.run("sh", "install.sh", cwd=CHECKOUT)
    assert installed() == ["pdf"]
    assert "is removed" in product.cli("extra", "remove", "pdf").stdout
    assert "was not installed" in product.cli("extra", "remove", "pdf").stdout
    assert not installed() and json.loads((user.versions.parent / "install.json").read_text())["extras"] == ""


def test_a_release_that_does_not_start_never_becomes_current(product):
    files = {"mendcode/__main__.py": "raise SystemExit('this build is broken')"}
    with contextlib.closing(ReleaseServer(product.root / "broken")) as source:
        source.add_hollow("v2.0.0", make_wheel(product.root, "mendcode", "2.0.0", files).read_bytes())
        source.lists("v2.0.0")
        installation = pretend_install(product, OLD, source=source.url)
        complaint = product.cli("upgrade", status=1).stderr
    assert "this build is broken" in complaint and f"You still have {OLD}" in complaint
    assert os.listdir(installation.versions) == [OLD] and installation.current().tag == OLD
