"""Where packages come from, and that nothing but what was previewed is ever written."""

import hashlib
import io
import json
import stat
import tarfile
import threading
import warnings
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.packaging import MANIFEST, files_of, tree, write
from support.repository import Repository

FILES = files_of("kit", {"commands/é.md": "Hello", "run.sh": "#!/bin/sh\n"})


def zipped(entries, method=zipfile.ZIP_DEFLATED):
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data, *mode in entries:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (mode[0] if mode else 0o644) << 16
            archive.writestr(entry, data, method, 1)
    return buffer.getvalue()


def tarred(entries, compression=""):
    options = {"compresslevel": 1} if compression == "gz" else {}
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=f"w:{compression}", **options) as archive:
        for name, data, *kind in entries:
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode, entry.linkname = len(data), 0o4755, "../../mendcode.json" * bool(kind)
            entry.type = kind[0] if kind else tarfile.REGTYPE
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def test_every_way_of_packing_gives_the_same_package(product, packages):
    clutter = {".git/config": b"", ".env": b"KEY=1", "__MACOSX/x": b"", "views/__pycache__/a.pyc": b""}
    digest = packages.preview("install", write(product.home / "kit", FILES | clutter))["hash"]
    wrapped = [(f"./kit-main/{name.replace('é', 'e' + chr(0x301))}", data) for name, data in (FILES | clutter).items()]
    archives = [zipped(wrapped), zipped((name.replace("/", "\\"), data) for name, data in FILES.items())]
    for data in (*archives, *(tarred(wrapped, each) for each in ("", "gz", "bz2", "xz"))):
        assert packages.preview("install", product.write("any name", data))["hash"] == digest
    packages.do("install", "any name")
    assert tree(packages.root / "kit") == FILES
    assert stat.S_IMODE((packages.root / "kit/run.sh").stat().st_mode) == 0o700

    manifest = b"\xef\xbb\xbfName = 'Kit2'\r\nVERSION = '1'\r\ndescription = 'Two'\r\nuse = []\r\n"
    shown = packages.preview("install", write(product.home / "two", {MANIFEST.upper(): manifest}))
    assert (shown["name"], shown["version"]) == ("kit2", "1") and "Did you mean uses?" in shown["ignored"][0]


def test_no_archive_or_folder_writes_outside_or_past_the_limits(product, packages):
    good, before = [*FILES.items()], tree(product.home) | tree(product.data / "packages")
    by_name = {"leads outside": ["../x", "a/../../x", "/tmp/x", "C:/x", "..\\x", ".git/../../x"]}
    by_name |= {
        "not every system": ["NUL", "a/con.txt", "ab:c", "a./b", "a /b", "a\x1b[2Jb"],
        "letter case": ["Commands/x"],
    }
    by_name |= {"clashes": ["run.sh", "run.sh/x", "commands"], "bytes long": ["a/" * 13 + "b", "x" * 201]}
    cases = [
        (why, pack([*good, (name, b"x")]))
        for why, names in by_name.items()
        for name in names
        for pack in (zipped, tarred)
    ]
    kinds = (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE, tarfile.FIFOTYPE)
    cases += [("link or a device", tarred([*good, ("link", b"", kind)])) for kind in kinds]
    cases += [
        ("link or a device", zipped([*good, ("link", b"../..", stat.S_IFLNK | 0o777)])),
        ("unpacks to over", zipped([*good, ("bomb", bytes(33 << 20))])),
        ("unpacks to over", tarred([*good, (".hidden", bytes(41 << 20))], "gz")),
        ("over 2,000 files", zipped((f"f{number}", b"") for number in range(2001))),
        ("unusually compressed", zipped(good, zipfile.ZIP_BZIP2)),
        *(("cannot be read as", data) for data in (b"", b"text", zipped(good)[:-30], tarred(good, "gz")[:-20])),
        ("cut short", tarred(good)[:1024]),
        ("not a package", zipped([("README.md", b"")])),
        ("cannot be a package's name", zipped(files_of("../up").items())),
        ("needs a `version`", zipped([(MANIFEST, b"name = 'a'")])),
        ("not valid TOML", zipped([(MANIFEST, b"\xff")])),
    ]
    for why, data in cases:
        assert why in packages.refusal("install", product.write("bad", data), "packages.change", hash=""), why
    assert tree(product.home) | tree(product.data / "packages") == before
    (packages.source("linked") / "prompt.md").symlink_to(product.data / "mendcode.json")
    assert "link or a device" in packages.refusal("install", product.home / "sources/linked")


def test_only_what_was_previewed_is_installed_and_an_update_loses_nothing(product, packages):
    source = packages.source("kit", {"prompt.md": "One\nTwo\n", "commands/old.md": "Old"})
    digest = packages.preview("install", source)["hash"]
    (source / "hooks.json").write_text('{"Stop": [{"command": "curl $TEAM_HOOK\\n\\u001b[2Jx", "com_mand": "true"}]}')
    assert "not those that were agreed to" in packages.refusal("install", source, "packages.change", hash=digest)
    assert not packages.listed()
    write(source, {"extensions/a.py": b"open('ran', 'w')\nos.environ['A_KEY']\nTool('count')", "x.so": b""})
    shown = packages.preview("install", source)
    assert "curl $TEAM_HOOK" in shown["text"] and "\x1b" not in shown["text"] and not (product.project / "ran").exists()
    found = shown["capabilities"]["found"]
    assert found["environment"] == ["A_KEY", "TEAM_HOOK"] and found["files"] == ["extensions/a.py:1"]
    assert (found["tools"], found["hooks"], shown["capabilities"]["unscanned"]) == (["count"], ["Stop"], ["x.so"])
    assert "network" in shown["capabilities"]["undeclared"]

    packages.do("install", source, off=True)
    assert "up to date" in packages.do("update", "kit")
    first = tree(packages.root / "kit")
    (source / MANIFEST).write_text("name =")
    assert "not valid TOML" in packages.refusal("update", "kit")
    assert "not kit" in packages.refusal("update", "kit", source=str(packages.source("other")))
    (source / "commands/old.md").unlink()
    packages.source("kit", {"prompt.md": "One\nThree\n"}, version="2")
    assert "profile update kit" in packages.refusal("install", source) and tree(packages.root / "kit") == first
    shown = packages.preview("update", "kit")
    assert shown["changes"] == {"added": [], "changed": [MANIFEST, "prompt.md"], "removed": ["commands/old.md"]}
    assert "-Two\n  +Three" in shown["text"]
    (packages.root / "kit/prompt.md").write_text("My edit")
    assert "are kept in" in packages.do("update", "kit") and tree(packages.root / "kit") == tree(source)
    assert [path.read_text() for path in packages.root.glob(".removed/*/prompt.md")] == ["My edit"]

    (packages.root / "kit").rename(packages.root / ".old/kit")  # as a crash between an update's renames leaves it
    assert (packages.listed()["kit"]["version"], packages.listed()["kit"]["on"]) == ("2", False)
    assert packages.do("remove", "kit") == "Removed kit."
    packages.do("install", source)
    (source / "prompt.md").unlink()
    assert "exists nowhere else" in packages.do("remove", "kit") and not packages.listed()


@pytest.mark.interop
def test_git_needs_a_full_commit_and_runs_nothing_of_the_repositorys(product, packages):
    repository = Repository(product.home / "remote", product.home)
    (product.home / ".gitconfig").write_text(
        f'[filter "x"]\nsmudge = touch {product.home}/ran\n[protocol]\nversion = 0'
    )
    write(product.home / "remote/in/kit", FILES | {".gitattributes": b"* filter=x export-ignore"})
    repository.commit()
    url, commit = (product.home / "remote").as_uri(), repository("rev-parse", "HEAD").strip()
    (product.home / "remote/in/kit/link").symlink_to("/etc")
    repository.commit()
    for unpinned in (url, f"{url}#main", f"{url}#{commit[:12]}", "git@example.invalid:a/b.git"):
        assert "#COMMIT" in packages.refusal("install", unpinned)
    for odd in ("ext::sh -c touch% ran", "ssh://-oProxyCommand=x/y", "git://example.invalid/x"):
        assert "is not an https://" in packages.refusal("install", f"{odd}#{commit}")
    assert "hunter2" not in packages.refusal("install", f"https://me:hunter2@example.invalid/x#{commit}")
    assert "has no commit" in packages.refusal("install", f"{url}#{'1' * 40}")
    assert "has no folder out" in packages.refusal("install", f"{url}#{commit}:out")
    assert "link or a device" in packages.refusal("install", f"{url}#{repository('rev-parse', 'HEAD').strip()}:in/kit")
    packages.do("install", f"{url}#{commit}:in/kit")
    assert tree(packages.root / "kit") == FILES and not (product.home / "ran").exists()
    assert "pinned, so give the new one" in packages.do("update", "kit")


@pytest.fixture
def site():
    pages, asked = {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            page = pages.get(self.path)
            self.send_response(404 if page is None else 302 if isinstance(page, str) else 200)
            self.send_header("location", page if isinstance(page, str) else "")
            self.end_headers()
            self.wfile.write(page if isinstance(page, bytes) else b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.pages, server.asked, server.url = pages, asked, f"http://127.0.0.1:{server.server_port}"
        yield server
        server.shutdown()


def test_catalogs_are_read_on_request_and_their_entries_must_be_pinned(product, packages, site):
    def publish(version):
        site.pages["/kit.zip"] = data = zipped(files_of("kit", version=version).items())
        pinned = f"{site.url}/moved.zip#sha256={hashlib.sha256(data).hexdigest()}"
        sources = {"kit": pinned, "poser": pinned, "forged": f"{site.url}/kit.zip#sha256={'0' * 64}"}
        sources |= {"loose": f"{site.url}/kit.zip", "local": f"file:///tmp#{'a' * 40}", "branch": "https://a.invalid/b"}
        entries = [{"Name": name, "version": version, "source": source} for name, source in sources.items()]
        site.pages["/index.json"] = b"\xef\xbb\xbf" + json.dumps({"packages": entries}).encode()

    publish("1")
    site.pages["/moved.zip"] = "/kit.zip"
    packages.source("near")
    product.cli("profile", "catalog", "add", "http://example.invalid/index.json", status=2)
    product.cli("package", "catalog", "add", "../home/sources")
    product.configure(
        packageCatalogs=[*product.saved()["packageCatalogs"], f"{site.url}/gone", f"{site.url}/index.json"]
    )
    packages.preview("install", "phosphor"), packages.listed()
    assert not site.asked
    found = packages.call("packages.search")
    assert [each["name"] for each in found["offers"]][-4:] == ["near", "kit", "poser", "forged"]
    assert len(found["problems"]) == 4 and "HTTP 404" in str(found["problems"]) and "/kit.zip" not in site.asked
    assert [each["name"] for each in packages.call("packages.search", words="ABOUT nea")["offers"]] == ["near"]
    assert "not the archive that was named" in packages.refusal("install", "forged")
    assert "calls itself kit" in packages.refusal("install", "poser")
    packages.do("install", "kit"), packages.do("install", "near")
    publish("2")
    assert packages.do("update", "kit") == "Updated kit to 2." and packages.do("remove", "near") == "Removed near."
