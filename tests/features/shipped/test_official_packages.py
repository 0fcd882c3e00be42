"""The official packages, with the very lines that they give to the model and the user."""

import re
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import unquote_plus

import pytest

import mendcode
from support.exchange import call
from support.window import READY, Window

OFFICIAL = Path(mendcode.__file__).parent / "features/packages/official"
KEY = "dk_5c1f09b7e2a4d638"


def line_of(package, start):
    [skill] = OFFICIAL.glob(f"{package}/skills/*/SKILL.md")
    return re.search(rf"(?m)^{start}.*", skill.read_text())[0]


def test_they_hold_only_data():
    assert {path.suffix for path in OFFICIAL.rglob("*") if path.is_file()} == {".md", ".toml"}


@pytest.mark.interop
def test_the_focused_review_runs_in_a_child_that_cannot_write(product, server):
    product.cli("profile", "install", "focused-review")
    server.script(call("write", path="a.txt", content="a"), "Nothing survives.")
    assert product.run("--command", "focused-review", "error handling", "-d")["text"] == "Nothing survives."
    assert "the one concern" in server.requests[0].text and "error handling" in server.requests[0].text
    assert not (product.project / "a.txt").exists()


@pytest.mark.interop
def test_the_experiments_goal_ends_only_when_the_number_is_better_and_the_checks_pass(product, server):
    product.configure(tier="full", autoTitle=False)
    product.cli("profile", "install", "autoresearch")
    product.write("bench.py", "print('time:', open('metric').read())\n")
    product.write(
        "test_it.py", "import unittest\nclass T(unittest.TestCase):\n  def test(_): assert open('ok').read()\n"
    )
    trials = [("100", "y"), ("error", "y"), ("", "y"), ("50", ""), ("79.5", "y")]
    for at, (number, ok) in enumerate(trials):
        server.script(call("shell", command=f"printf '{number}' > metric; printf '{ok}' > ok"), f"Trial {at}.")
    with closing(Window(product, "-d", size=(120, 40))) as window:
        window.shows(READY).paste(line_of("autoresearch", "/goal "))
        window.press("enter").shows("Trial 4.", "complete")
    assert "metric-experiment" in server.requests[0].system
    assert len(server.requests) == 2 * len(trials)


@pytest.mark.interop
def test_a_web_route_gets_its_key_only_after_an_approval_and_the_model_never_does(product, server, missing):
    seen = []

    class Route(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.path, key := self.headers["Authorization"]))
            self.send_response(302 if "moved" in self.path else 200)
            self.send_header("Location", "/elsewhere")
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(f"found, for {key}".encode())

        def log_message(self, *_):
            pass

    product.offer("curl") or missing("curl")
    product.cli("profile", "install", "web-routing")
    product.cli("env", "set", "DOCS_SEARCH_KEY", "--global", input=KEY)
    with HTTPServer(("127.0.0.1", 0), Route) as route:
        threading.Thread(target=route.serve_forever, args=(0.01,), daemon=True).start()
        here = f"http://127.0.0.1:{route.server_port}"
        query = line_of("web-routing", "printf ").replace("https://search.example.com", here)
        fetch = call("webfetch", url=f"{here}/api?q=open")
        refused = product.tools(call("shell", command=query), fetch, flags=("--command", "explicit-web"))
        assert not seen and all("approv" in each for each in refused)
        assert "Explicit web routes" in server.requests[0].text

        quoted = query.replace("the query", r"it'\''s $HOME & more")
        answer, _ = product.tools(call("shell", command=quoted), call("shell", command=query.replace("/api", "/moved")))
        rule = re.search(r"webfetch\(.*?\)", line_of("web-routing", "`/permissions"))[0]
        product.configure(permissions={"allow": [rule.replace("https://search.example.com", here)]})
        product.tools(fetch, flags=())
        route.shutdown()
    assert answer == "found, for Bearer ‹env:DOCS_SEARCH_KEY›" and KEY not in server.requests[-1].text
    assert [(unquote_plus(path), key) for path, key in seen] == [
        ("/api?q=it's $HOME & more", f"Bearer {KEY}"),
        ("/moved?q=the query", f"Bearer {KEY}"),
        ("/api?q=open", None),
    ]
