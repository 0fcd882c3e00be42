import gzip
import json

from support.exchange import Raw, call


def test_webfetch(product, server):
    html = {"content-type": "text/html; charset=iso-8859-1"}
    elsewhere = server.url.replace("127.0.0.1", "localhost")
    server.pages |= {
        "/page": Raw("<script>x()</script><h1>Café</h1><p>A <a href='/b'>link</a></p>".encode("latin-1"), headers=html),
        "/moved": Raw(b"", 302, {"location": "/page"}),
        "/away": Raw(b"", 302, {"location": f"{elsewhere}/page"}),
        "/loop": Raw(b"", 302, {"location": "/loop"}),
        "/long": Raw(b"x" * (6 << 20), headers={"content-type": "text/plain"}),
        "/zip": Raw(b"PK\0\0", headers={"content-type": "application/zip"}),
    }
    paths = ["moved", "away", "loop", "long", "zip", "absent"]
    calls = [call("webfetch", url=f"{server.url}/{path}") for path in paths]
    page, away, loop, long, binary, absent, local = product.tools(
        [*calls, call("webfetch", url=f"file://{product.home}")]
    )
    assert page == "# Café\n\nA [link](/b)"
    assert away == f"{page}\n[Redirected to {elsewhere}/page]"
    assert "redirects more than" in loop and "not text" in binary and "HTTP 404" in absent
    assert len(long) < 31_000 and "Continue with offset 30000" in long and "first 5 MiB" in long
    assert "not a valid http" in local


def test_webfetch_encodings(product, server):
    packed = gzip.compress(b"x" * (50 << 20), 1)
    server.pages |= {
        "/gzip": Raw(packed, headers={"content-encoding": "gzip"}),
        "/twice": Raw(gzip.compress(packed), headers={"content-encoding": "gzip, gzip"}),
        "/meta": Raw('<meta charset="windows-1251"><p>Привет'.encode("cp1251"), headers={"content-type": "text/html"}),
    }
    once, twice, meta = product.tools([call("webfetch", url=server.url + path) for path in server.pages])
    assert once.startswith("xxx") and "first 5 MiB" in once and "was not asked for" in twice and "Привет" in meta


def test_webfetch_asks_first_unless_a_rule_allows_the_site(product, server):
    server.pages["/"] = Raw(b"hello")
    fetch = call("webfetch", url=server.url)
    assert "needs the user's approval" in product.tools(fetch, flags=())[0] and not server.gets
    product.configure(permissions={"allow": [f"webfetch({server.url}/*)"]})
    assert product.tools(fetch, flags=()) == ["hello"]


def test_a_tool_outside_the_list_is_found_and_called_without_changing_the_list(product, server):
    items = [{"text": "first", "status": "done"}, {"text": "second"}]
    found, saved, unknown, invalid, nothing = product.tools(
        call("tool_search", query="keep a to-do list"),
        call("tool_call", name="todo", arguments=json.dumps({"items": items})),
        call("tool_call", name="tood"),
        call("tool_call", name="todo", arguments={"items": [{"text": "x", "status": "maybe"}]}),
        call("tool_search", query="zzzz"),
    )
    assert json.loads(found.split("\n")[1])["parameters"]["properties"]["items"]["items"]["required"] == ["text"]
    assert saved == "Saved: 1 of 2 done."
    assert "Did you mean todo?" in unknown and "items.0.status" in invalid and "webfetch" in nothing
    assert "todo" in server.requests[0].system and all("todo" not in request.tools for request in server.requests)
    assert product.tools(call("todo"), flags=("--continue",)) == ["[x] first\n[ ] second"]


def test_a_question_is_answered_by_a_client_and_declined_headless(product, server):
    ask = call("question", question="Which?", options=["a", "b"])
    assert "Nobody can answer" in product.tools(ask)[0]
    server.script(ask)
    product.daemon()
    client = product.connect()
    session = product.prompt(client)
    request = client.until("request.opened")
    assert (request["kind"], request["text"], request["options"]) == ("question", "Which?", ["a", "b"])
    client.call("request.answer", session=session, request=request["request"], text="b, please")
    client.until("turn.finished")
    assert server.requests[-1].results == ["The user answered: b, please"]
