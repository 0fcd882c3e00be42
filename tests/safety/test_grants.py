import base64

import pytest

from support.exchange import Raw, call


def moved(to):
    return Raw(b"", 302, {"location": to})


@pytest.fixture
def turn(product, server):
    """Runs a turn with these calls, gives the answers, and returns the requests that were opened."""

    def run(client, calls, *choices, **params):
        server.script(*calls)
        start = len(client.events)
        client.session = product.prompt(client, **params)
        for choice in choices:
            request = client.until("request.opened")["request"]
            client.call("request.answer", session=client.session, request=request, choice=choice)
        client.until("turn.finished")
        client.results = [event for event in client.events[start:] if event["type"] == "tool.finished"]
        return [event for event in client.events[start:] if event["type"] == "request.opened"]

    return run


def test_a_projects_tests_ask_once_and_the_offered_rule_lasts_in_that_project(product, client, turn):
    product.install("npm", "echo passed")
    calls = [call("shell", command="npm test"), call("shell", command="npm test -- --watch=false 2>&1 | tail -3")]
    [asked] = turn(client, calls, "always")
    assert asked["offers"] == ["shell(npm test *)"] and [each["text"] for each in client.results] == ["passed"] * 2
    assert "saved a rule" in client.results[0]["allowed"] and "shell(npm test *)" in client.results[1]["allowed"]
    assert product.tools(calls[0], flags=()) == ["passed"] and not any(product.project.iterdir())
    product.tools(calls[0], flags=("--cwd", product.home))
    assert '"shell(npm test *)" to permissions.allow' in product.last_run["stderr"]

    def explained(command):
        return client.call("permissions.explain", session=client.session, tool="shell", arguments={"command": command})

    client.call("permissions.add", **product.place, kind="deny", rule="shell(npm test --update *)")
    assert [explained(each)["verdict"] for each in ("npm test", "npm test --update", "npm publish")] == [
        "allow",
        "deny",
        "ask",
    ]
    [saved] = [each for each in client.call("permissions.list", **product.place) if each["kind"] == "allow"]
    client.call("permissions.remove", **product.place, id=saved["id"])
    assert explained("npm test")["offers"] == ["shell(npm test *)"]
    assert "shell(ls *)" in str(client.refusal("permissions.add", **product.place, kind="allow", rule="ls"))


def test_a_session_grant_outlasts_the_daemon_but_not_a_move(product, server, client, turn):
    touch = [call("shell", command="touch f")]
    turn(client, touch, "session")
    product.cli("daemon", "restart")
    session, client = client.session, product.connect()
    assert turn(client, touch, session=session) == [] and "for the session" in client.results[0]["allowed"]
    client.call("session.move", session=session, cwd=str(product.home))
    assert len(turn(client, touch, "deny", session=session)) == 1
    server.script(call("shell", command="rm -rf f"))
    product.prompt(client, session=session)
    request = client.until("request.opened")["request"]
    assert "not a choice" in str(client.refusal("request.answer", session=session, request=request, choice="always"))


def test_a_mention_passes_the_same_gate_as_a_read(product, server, client, turn):
    (product.home / "secret").write_text("x")
    (product.project / "innocent.md").symlink_to(product.home / "secret")
    names = ["../home/secret", "innocent.md", "~/secret", ".env", ".env:1-2", "innocent.md:1", "notes.md"]
    files = [{"name": name, "data": base64.b64encode(b"CONTENT").decode(), "isMention": True} for name in names]
    turn(client, [], attachments=files)
    assert server.requests[0].last.count("CONTENT") == 1 and "notes.md" in server.requests[0].last
    assert sum("was not attached" in event.get("text", "") for event in client.events) == 6


def test_a_private_address_needs_approval_of_its_own_also_after_a_redirect(product, server, client, turn):
    # Our own server plays the proxy, so that the public site is scripted too.
    environment = product.environment | {"http_proxy": server.url}
    public, port = "http://site.invalid", server.url.rpartition(":")[2]
    server.pages |= {
        "/inner": Raw(b"INNER"),
        f"{public}/page": Raw(b"PUBLIC"),
        f"{public}/file": moved("file:///etc/passwd"),
    }
    server.pages |= {f"{public}/in": moved(f"{server.url}/inner"), f"{public}/denied": moved(f"{public}/private/x")}
    product.configure(permissions={"allow": ["webfetch"], "deny": [f"webfetch({public}/private/*)"]})
    urls = [f"{public}/page", f"{public}/file", f"{public}/denied", f"{public}/in", f"{public}/in"]
    urls += [f"http://localhost:{port}/inner", f"http://0x7f000001:{port}/inner", f"http://[::ffff:127.0.0.1]:{port}/"]
    asked = turn(client, [call("webfetch", url=url) for url in urls], "once", *["deny"] * 4, environment=environment)
    assert all(each["effects"]["is_private"] for each in asked) and asked[0]["effects"]["url"] == f"{server.url}/inner"
    page, file, denied, inner, *declined = (each["text"] for each in client.results)
    assert page == "PUBLIC" and "http://" in file and "denies it" in denied and inner.startswith("INNER")
    assert set(declined) == {"Not run: the user declined."} and server.gets.count("/inner") == 1

    product.configure(permissions={"allow": ["webfetch(domain:localhost)"]})
    assert turn(client, [call("webfetch", url=urls[5])]) == [] and client.results[0]["text"] == "INNER"


def test_a_deny_rule_covers_every_spelling_of_an_address(product, server):
    port = server.url.rpartition(":")[2]
    spellings = {
        "domain:shop.invalid": ["http://shop.invalid./", "http://SHOP.invalid/"],
        "domain:dot.invalid.": ["http://dot.invalid/"],
        "domain:bücher.invalid": ["http://bücher.invalid/", "http://xn--bcher-kva.invalid/"],
        "domain:127.0.0.1": [f"http://{host}:{port}/" for host in ("127.1", "0x7f000001", "[::ffff:7f00:1]")],
        "http://site.invalid/admin/*": [
            *(f"http://site.invalid/{path}/x" for path in ("%61dmin", "/admin", "a/%2e%2e/admin")),
            "http://site.invalid./admin/x",
        ],
        "http://Wiki.invalid/Zoë/*": ["http://wiki.invalid/Zo%C3%AB/a"],
    }
    product.environment["http_proxy"] = server.url
    product.configure(permissions={"deny": [f"webfetch({pattern})" for pattern in spellings]})
    urls = [url for each in spellings.values() for url in each]
    *results, encoded = product.tools([call("webfetch", url=url) for url in [*urls, "http://%73hop.invalid/"]])
    assert [url for url, result in zip(urls, results, strict=True) if "denies it" not in result] == []
    assert "not a valid" in encoded and not server.gets


def test_a_rule_for_a_path_holds_through_redirects_and_encoded_dots(product, server, client, turn):
    site = server.url
    server.pages |= {"/docs/a": moved("/admin/a"), "/admin/a": moved("/admin/b"), "/admin/b": Raw(b"ADMIN")}
    product.configure(permissions={"allow": [f"webfetch({site}/docs/*)"], "ask": [f"webfetch({site}/admin/*)"]})
    calls = [call("webfetch", url=site + path) for path in ("/docs/a", "/admin/a", "/docs/%2e%2e/x")]
    asked = [
        each["effects"]["url"].removeprefix(site)
        for one, answer in zip(calls, ("deny", "once", "deny"), strict=True)
        for each in turn(client, [one], answer)
    ]
    assert asked == ["/admin/a", "/admin/a", "/docs/%2e%2e/x"] and server.gets == ["/docs/a", "/admin/a", "/admin/b"]
