"""Where a token may go."""

import json
from contextlib import closing

import pytest

from mendcode.client.remote import messages
from mendcode.system.errors import UsageError
from mendcode.system.machines import address_of
from support.exchange import Raw, call
from support.remote import Impostor
from support.web import Web, certificate


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("127.0.0.1:5494", "http://127.0.0.1:5494"),
        (" LOCALHOST:80 ", "http://localhost"),
        ("[::1]:5494", "http://[::1]:5494"),
        ("ws://127.0.0.1:1/rpc", "http://127.0.0.1:1"),
        ("box.example:5494", "https://box.example:5494"),
        ("127.0.0.1.example:5494", "https://127.0.0.1.example:5494"),
        ("WSS://Box.example", "https://box.example"),
        ("https://box.example:443/", "https://box.example"),
    ],
)
def test_forms_of_an_address(written, url):
    assert address_of(written, allows_plain=False).url == url


@pytest.mark.parametrize(
    "written",
    [
        "",
        "box",
        "box:0",
        "box:99999",
        "ftp://box:1",
        "https://me:hunter2@box",
        "box:1/?t=hunter2",
        "box:1/#hunter2",
        "box:1/path",
        "[::1",
        "a..b:1",
        "a b:1",
        "$(x):1",
    ],
)
def test_a_bad_address_is_refused_without_being_repeated(written):
    with pytest.raises(UsageError, match="An address is") as refusal:
        address_of(written, allows_plain=True)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("written", ["http://box.example", "ws://192.0.2.1:5494", "http://localhost.example:1"])
def test_plain_text_beyond_loopback_needs_the_flag(written):
    with pytest.raises(UsageError, match="--insecure"):
        address_of(written, allows_plain=False)
    assert address_of(written, allows_plain=True).is_exposed


@pytest.mark.parametrize(
    "frame",
    [
        b"{}",
        "",
        "[]",
        "[" * 100000,
        '{"id": 1}',
        '{"id": [], "result": 1}',
        '{"method": "event"}',
        '{"id": 1, "error": "no"}',
        '{"id": 1, "result": 1, "error": 1}',
    ],
    ids=lambda frame: repr(frame[:40]),
)
def test_what_no_daemon_sends_is_not_passed_on(frame):
    assert messages.incoming(frame) is None


def test_a_frame_is_one_line():
    assert messages.incoming('{"id": 1,\n"result": "a\\nb"}')[1] == b'{"id": 1, "result": "a\\nb"}\n'


def test_what_cannot_work_remotely_is_refused_and_nothing_runs_here(laptop, server):
    there = ("--connect", server.url)
    for words in ("daemon stop", "trust", "env list", "tier full", "web", "token list", "session delete x", "console"):
        assert "does not work with --connect" in laptop.cli(*words.split(), *there, status=2).stderr
    for flags in (["--isolated"], ["--safe-mode"], ["--tier", "full"], ["--socket", "x"], ["--process", "daemon"]):
        assert "not for --connect" in laptop.cli("run", "go", *there, *flags, status=2).stderr
    assert "An address is" in laptop.cli("run", "go", "--connect", "", status=2).stderr
    assert "No sign-in has that name" in laptop.cli("session", "list", "--connect", "box", status=1).stderr
    assert "MENDCODE_TOKEN" in laptop.cli("session", "list", *there, status=2).stderr
    assert "Copy it again" in laptop.cli("run", "go", *there, env={"MENDCODE_TOKEN": "a\r\nb: c"}, status=2).stderr
    assert not server.gets and not laptop.has_run_a_daemon


def test_the_token_is_kept_from_the_agent_like_a_key(product):
    product.write("note", token := "opaque-value-of-the-variable")
    calls = call("shell", command='echo "[$MENDCODE_TOKEN]"'), call("read", path="note")
    echoed, read = product.tools(*calls, env={"MENDCODE_TOKEN": token})
    assert "[]" in echoed and "‹hidden›" in read and token not in read


@pytest.mark.interop
def test_a_redirect_is_not_followed(laptop, server):
    server.pages["/rpc"] = server.pages["/api/login"] = Raw({}, 307, {"location": "/elsewhere"})
    env = {"MENDCODE_TOKEN": "mend_1"}
    assert "redirects" in laptop.cli("session", "list", "--connect", server.url, env=env, status=1).stderr
    assert "redirects" in laptop.cli("console", "login", server.url, input="mend_1", status=1).stderr
    assert server.gets == ["/rpc", "/api/login"]


@pytest.mark.interop
def test_plain_text_is_sent_only_with_the_flag(product, laptop):
    web = Web(product, "--url", "http://127.1", "--insecure")
    url, env = f"http://127.1:{web.port}", {"MENDCODE_TOKEN": web.token()}  # loopback, in a spelling not taken for it
    assert "--insecure" in laptop.cli("session", "list", "--connect", url, env=env, status=2).stderr
    assert "--insecure" in laptop.cli("console", "login", url, input=web.password, status=2).stderr
    assert laptop.json("session", "list", "--connect", url, "--insecure", env=env) == []
    laptop.cli("console", "login", url, "--insecure", "--name", "box", input=web.password)
    for words in ("session list --connect box", "console open box", "console logout box"):
        assert "--insecure" in laptop.cli(*words.split(), status=2).stderr
        laptop.cli(*words.split(), "--insecure")


@pytest.mark.interop
def test_a_proxy_is_used_except_for_loopback(laptop, server, web):
    env = {"MENDCODE_TOKEN": web.token(), "HTTPS_PROXY": server.url, "HTTP_PROXY": server.url}
    assert laptop.json("session", "list", "--connect", web.url, env=env) == [] and not server.gets
    laptop.cli("session", "list", "--connect", f"https://127.1:{web.port}", env=env, status=1)
    assert server.gets == [f"127.1:{web.port}"]


@pytest.mark.interop
def test_a_certificate_is_verified(product, laptop):
    cert, key = certificate(product.root / "tls")
    web = Web(product, "--host", "localhost", "--cert", cert, "--key", key)
    env, roots = {"MENDCODE_TOKEN": web.token()}, {"SSL_CERT_FILE": str(cert)}

    def listing(url, *flags, **options):
        return laptop.cli("session", "list", "--connect", url, *flags, **options)

    assert "SSL_CERT_FILE" in listing(web.url, "--insecure", env=env, status=1).stderr
    assert "SSL_CERT_FILE" in laptop.cli("console", "login", web.url, input=web.password, status=1).stderr
    assert "not trusted" in listing(f"wss://127.0.0.1:{web.port}", env=env | roots, status=1).stderr
    assert "https://" in listing(f"localhost:{web.port}", env=env, status=1).stderr
    assert "No sessions" in listing(web.url, env=env | roots).stdout
    laptop.cli("console", "login", web.url, input=web.password, env=roots)
    assert "No sessions" in listing(f"localhost:{web.port}", env=roots).stdout


@pytest.mark.interop
def test_each_failure_to_connect_names_its_cause(product, laptop, web, server):
    def failure(url, token="mend_wrong"):
        return laptop.cli("session", "list", "--connect", url, env={"MENDCODE_TOKEN": token}, status=1).stderr

    assert "revoked, or is wrong" in failure(web.url)
    assert "did not answer with TLS" in failure(web.url.replace("http", "https"))
    assert "HTTP status 404" in failure(server.url)
    with closing(Impostor(web, lambda message: json.dumps([message]))) as impostor:
        assert "no mendcode daemon sends" in failure(impostor.address)
    product.cli("web", "stop")
    assert f"Nothing listens at {web.url}. Start `mendcode web`" in failure(web.url)


def test_advice_names_only_the_commands_that_are_on(product, laptop, web):
    def advice():
        failures = ({}, 2), ({"MENDCODE_TOKEN": "mend_wrong"}, 1)
        return [laptop.cli("session", "list", "--connect", web.url, env=env, status=n).stderr for env, n in failures]

    assert all(f"`mendcode console login {web.url}`" in each for each in advice())
    laptop.configure(tier="minimalist")
    no_token, refused = advice()
    assert "Set MENDCODE_TOKEN" in no_token and "Get a new one there." in refused and "`" not in no_token + refused
    product.cli("web", "stop")
    assert "Start mendcode's listener on that machine" in advice()[1]
