import contextlib
import os
import re
import subprocess
import sys
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from mendcode.features.webfetch.repository import locate
from mendcode.system.http import parse_url
from support.exchange import Raw, call
from support.pdf import make_pdf
from support.product import KEY

ON = {"webfetch_modes": True}
GIT = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
GIT |= {f"GIT_{who}_{what}": "a@example.invalid" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def git(folder, *words, given=None):
    done = subprocess.run(["git", *words], cwd=folder, env=GIT, input=given, text=True, capture_output=True, check=True)
    return done.stdout.strip()


@pytest.fixture
def host(tmp_path):
    """git's own http-backend, serving the repositories in a folder."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            http.seen.append((self.path, self.headers["authorization"]))
            path, _, query = self.path.partition("?")
            if path.startswith(("/private", "/moved")):
                self.send_response(401 if path.startswith("/private") else 301)
                self.send_header("www-authenticate", 'Basic realm="x"')
                self.send_header("location", f"/shop/info/refs?{query}")
                self.end_headers()
                return
            variables = {"GIT_PROJECT_ROOT": str(tmp_path), "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path}
            variables |= {"QUERY_STRING": query, "REQUEST_METHOD": self.command}
            variables |= {"CONTENT_TYPE": self.headers["content-type"] or ""}
            body = self.rfile.read(int(self.headers["content-length"] or 0))
            said = subprocess.run(["git", "http-backend"], env=GIT | variables, input=body, capture_output=True).stdout
            with contextlib.suppress(OSError):
                self.wfile.write(b"HTTP/1.0 %s\r\n%s" % (b"404 No" if b"Status: 404" in said[:40] else b"200 OK", said))

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        http.seen, http.url, http.shop = [], f"http://localhost:{http.server_port}", tmp_path / "shop"
        (http.shop / "src").mkdir(parents=True)
        git(http.shop, "init", "--initial-branch=main")
        (http.shop / "src/cart.py").write_text("old = 1\n")
        git(http.shop, "add", ".")
        git(http.shop, "commit", "-m", "first")
        git(http.shop, "tag", "v1")
        (http.shop / "src/cart.py").write_text("new = 2\n")
        (http.shop / "out").symlink_to(tmp_path)
        (http.shop / ".gitattributes").write_text("* filter=mine\n")
        git(http.shop, "add", ".")
        git(http.shop, "commit", "-m", "second")
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield http
        http.shutdown()


def folder_in(result):
    return Path(re.search(r" are in (.+)\. Use read", result)[1])


def test_the_modes_are_hidden_and_refused_until_they_are_switched_on(product, server):
    server.pages["/a.pdf"] = Raw(make_pdf("Hello"))
    url = f"{server.url}/a.pdf"
    product.configure(tierOverrides={"aux_tools": True})
    plain, asked = product.tools(call("webfetch", url=url), call("webfetch", url=url, mode="pdf"))
    assert plain.endswith("/tier webfetch_modes on") and asked.endswith("/tier webfetch_modes on")
    assert server.gets == ["/a.pdf"] and "git repository" not in str(server.requests[-1].body)
    product.configure(tierOverrides={"aux_tools": True} | ON)
    assert 'mode "pdf"' in product.tools(call("webfetch", url=url))[0]
    assert "git repository" in str(server.requests[-1].body)
    assert "plan mode" in product.tools(call("webfetch", url=url, mode="pdf"), flags=("--permission-mode", "plan"))[0]
    assert "needs the user's approval" in product.tools(call("webfetch", url=url, mode="pdf"), flags=())[0]


def test_a_pdf_comes_as_text_by_page(product, server):
    product.configure(tierOverrides=ON)
    server.pages |= {"/a": Raw(make_pdf("Café prices", f"key {KEY}")), "/long": Raw(make_pdf(*["word " * 15] * 500))}
    short, long, rest = product.tools(
        [call("webfetch", url=server.url + path, mode="pdf") for path in server.pages]
        + [call("webfetch", url=f"{server.url}/long", mode="pdf", offset=30_000)]
    )
    assert short.startswith("[Page 1 of 2]\nCafé prices\n\n[Page 2 of 2]\nkey ") and KEY not in short
    assert "Continue with offset 30000" in long and "[Page 500 of 500]" in rest


def test_a_pdf_that_cannot_be_read_says_why(product, server):
    product.configure(tierOverrides=ON)
    bodies = {
        "not a PDF": b"<p>Sign in",
        "cannot be read": b"%PDF-1.4\nrubbish",
        "may be a scan": make_pdf(""),
        "limit is 2,000": make_pdf(*"x" * 2001),
        "limit of 25 MiB": b"%PDF-" + bytes(26 << 20),
    }
    server.pages |= {f"/{number}": Raw(body) for number, body in enumerate(bodies.values())}
    results = product.tools([call("webfetch", url=server.url + path, mode="pdf") for path in server.pages])
    assert [words for words, result in zip(bodies, results, strict=True) if words not in result] == []


@pytest.mark.interop
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_small_pdf_cannot_fill_the_memory(product, server):
    stream = zlib.compress(bytes(150 << 20))
    server.pages["/a"] = Raw(
        b"%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj "
        b"3 0 obj<</Type/Page/Parent 2 0 R/Contents[%s]>>endobj 4 0 obj<</Filter/FlateDecode/Length %d>>stream\n"
        b"%s\nendstream endobj trailer<</Root 1 0 R>>" % (b"4 0 R " * 8, len(stream), stream)
    )
    product.configure(tierOverrides=ON)
    assert "too much memory" in product.tools(call("webfetch", url=f"{server.url}/a", mode="pdf"))[0]


def test_a_repository_arrives_as_plain_files_that_the_model_can_read_unasked(product, server, host):
    (product.home / ".gitconfig").write_text(f'[filter "mine"]\nsmudge = touch {product.home}/ran\n')
    product.configure(tierOverrides=ON, permissions={"allow": ["webfetch(domain:localhost)"]})
    url = f"{host.url}/shop"
    newest, tagged = product.tools(
        call("webfetch", url=url, mode="repo"), call("webfetch", url=url, mode="repo", ref="v1"), flags=()
    )
    assert newest.startswith(f"3 files of commit {git(host.shop, 'rev-parse', 'HEAD')[:12]} ")
    assert newest.split("\n")[1:] == [".gitattributes", "out", "src/"]
    folder = folder_in(newest)
    assert os.listdir(folder.parent) == ["shop"] and not (folder / "out").is_symlink()
    assert (folder_in(tagged) / "src/cart.py").read_text() == "old = 1\n" and not (product.home / "ran").exists()
    assert "new = 2" in product.tools(call("grep", pattern="new", path=str(folder)), flags=("--continue",))[0]


def test_a_clone_offers_no_login_follows_no_redirect_and_leaves_nothing_when_it_fails(product, host):
    (product.home / ".netrc").write_text("machine localhost login me password mine\n")
    (product.home / ".gitconfig").write_text('[credential]\nhelper = "!echo username=me; echo password=mine; :"\n')
    tree, entry = git(host.shop, "rev-parse", "HEAD:src"), "040000 tree {}\t{}\n"
    for _ in range(9):  # a billion paths in a few hundred bytes
        tree = git(host.shop, "mktree", given="".join(entry.format(tree, name) for name in range(10)))
    git(host.shop, "branch", "vast", git(host.shop, "commit-tree", "-m", "vast", tree))
    product.configure(tierOverrides=ON)
    wanted = [("private", ""), ("moved", ""), ("absent", ""), ("shop", "--upload-pack=x"), ("shop", "vast")]
    private, moved, absent, branch, vast = product.tools(
        *(call("webfetch", url=f"{host.url}/{name}", mode="repo", ref=ref) for name, ref in wanted)
    )
    assert "is not public" in private and "has moved" in moved and "not found" in absent
    assert "--upload-pack=x not found" in branch and "over the limit" in vast
    assert not any(login for _, login in host.seen) and not list(product.data.glob("scratch/*/*"))


def test_a_clone_refuses_an_endless_name_and_a_branch_that_cannot_be_one(product, host):
    blob = git(host.shop, "rev-parse", "HEAD:src/cart.py")
    tree = git(host.shop, "mktree", given=f"100644 blob {blob}\t{'n' * 1_000_000}\n")
    git(host.shop, "branch", "long", git(host.shop, "commit-tree", "-m", "long", tree))
    product.configure(tierOverrides=ON)
    long, odd = product.tools(*(call("webfetch", url=f"{host.url}/shop", mode="repo", ref=r) for r in ("long", "a\0")))
    assert "a path of over 4,096 bytes" in long and "ref" in odd and "unexpectedly" not in odd


def test_git_takes_the_route_that_was_checked(product, server, host):
    """curl has its own way of reading names and proxy variables."""
    product.configure(tierOverrides=ON)
    hidden = call("webfetch", url=f"{host.url}/shop".replace("localhost", "127.0.0.%31"), mode="repo")
    assert "not a valid" in product.tools(hidden)[0] and not host.seen
    product.environment["HTTP_PROXY"] = server.url
    product.tools(call("webfetch", url="http://code.invalid/shop", mode="repo"))
    assert [each.partition("?")[0] for each in server.gets] == ["http://code.invalid/shop/info/refs"]
    product.environment["http_proxy"] = server.url
    assert " are in " in product.tools(call("webfetch", url=f"{host.url}/shop", mode="repo"))[0]
    del product.environment["HTTP_PROXY"], product.environment["http_proxy"]
    unknown = call("webfetch", url=f"http://{'a' * 64}.invalid/shop", mode="repo")  # too long to be looked up
    assert product.tools(unknown)[0].endswith("its name was not found.")


def test_any_page_of_a_github_repository_names_it():
    for page, branch in [("", ""), ("/issues/7?x=1", ""), ("/tree/v2/src", "v2"), ("/blob/dev/a.py", "dev")]:
        assert locate(parse_url(f"https://www.github.com/o/r{page}")) == ("https://github.com/o/r", branch)
    assert locate(parse_url("https://github.com/o/r%3F/tree/a%2Fb")) == ("https://github.com/o/r%3F", "a/b")
    assert locate(parse_url("https://example.org/a/b/c.git")) == ("https://example.org/a/b/c.git", "")
