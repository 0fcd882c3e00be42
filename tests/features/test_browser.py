"""The browser tool, with the system's Chromium, on pages served here."""

import base64
import contextlib
import io
import os
import socket
import socketserver
import sys
import threading

import psutil
import pytest
from PIL import Image

from mendcode.features.browser.outline import Outline
from support.exchange import Raw, call
from support.product import KEY, eventually, is_alive, running
from support.server import ModelServer
from support.window import READY, Window

SHOP = """<title>Shop</title><h1>Orders</h1><p>See <a href="/next">the next page</a> now.<div hidden>unseen</div>
<form action="/sent"><label>Name <input name=who></label><input type=checkbox name=gift aria-label=Gift>
<select name=size aria-label=Size><option>S<option>M</select></form>
<button onclick="fetch('/data').then(r => r.text()).then(t => out.textContent = t)">Load</button><p id=out></p>
<button disabled>Later</button><div onclick="this.textContent = confirm('Sure?')">Delete</div>
<table><tr><th>Item<th>Price<tr><td>Tea<td>3</table><ul><li>one<li><a href="/next" target=_blank>tab</a></ul>
<iframe src="/frame"></iframe>"""


def page(text, **headers):
    return Raw(text.encode(), headers={"content-type": "text/html; charset=utf-8", **headers})


def browse(action, **arguments):
    return call("browser", action=action, **arguments)


def start_daemon_with(product, change):
    """For a limit that is too large to reach in a test."""
    script = f"import runpy; from mendcode.features.browser import daemon, visit; {change}; "
    product.program = [sys.executable, "-P", "-c", script + "runpy.run_module('mendcode', run_name='__main__')"]
    product.start("daemon", "start", "--foreground", "--format", "json").stdout.readline()


@pytest.fixture
def site(product, server, missing):
    product.offer("chromium") or missing("chromium")
    for name in ("uname", "id", "getconf", "basename", "dirname", "readlink", "sort", "expr", "stat"):
        product.offer(name)  # Debian's chromium is a script
    del product.environment["TMPDIR"]  # Chromium needs a short one, for a socket
    product.environment["MENDCODE_BROWSER"] = "1"
    server.pages |= {
        "/": page(SHOP),
        "/next": page("<title>Next</title><button>Other</button>"),
        "/frame": page("<button onclick='this.textContent=1'>Inside</button>"),
        "/data": Raw(b"Loaded text"),
    }
    return server


@pytest.fixture
def other():
    with contextlib.closing(ModelServer()) as second:
        second.pages["/"] = page("Elsewhere", **{"access-control-allow-origin": "*"})
        yield second


@pytest.fixture
def proxy(product, site):
    """An HTTP proxy that leads every name to the site, which thereby looks public."""

    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            tunnels.heads.append(b"".join(iter(self.rfile.readline, b"\r\n")).decode())
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            with socket.create_connection(("127.0.0.1", int(site.url.rpartition(":")[2]))) as far:
                threading.Thread(target=carry, args=(far, self.request), daemon=True).start()
                carry(self.request, far)

    def carry(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as tunnels:
        tunnels.heads, tunnels.daemon_threads = [], True
        threading.Thread(target=tunnels.serve_forever, args=(0.01,), daemon=True).start()
        product.environment["all_proxy"] = f"http://me:pw@127.0.0.1:{tunnels.server_address[1]}"
        yield tunnels
        tunnels.shutdown()


def browsers(product):
    """Every process below the daemon's browser workers."""
    workers = running(psutil.Process(product.daemon_pid()).children(), "mendcode.features.browser.driver")
    return [each for worker in workers for each in (worker, *worker.children(recursive=True))]


def test_it_is_off_until_asked_for_and_names_what_is_missing(product, server):
    product.configure(tier="full")
    product.run()
    assert "browser" not in server.requests[-1].tools
    product.environment["MENDCODE_BROWSER"] = "1"
    absent, unopened = product.tools(browse("open", url=server.url), browse("click", control=1), flags=())
    assert "No Chromium was found" in absent and "No page is open" in unopened
    product.configure(browser={"program": "nothing"})
    assert "names nothing, which was not found" in product.cli("doctor").stdout


def test_a_control_keeps_its_number_and_no_number_is_given_twice():
    def button(reference):
        return {"role": "button", "name": 'Say "hi"', "ref": reference}

    outline = Outline()
    assert outline.text([button("e1")]) == '[1 button "Say \\"hi\\""]'
    assert outline.text([button("e2"), button("e1")]).startswith("[2 ") and outline.references == {1: "e1", 2: "e2"}
    outline.turn_page()
    card = {"role": "generic", "cursor": "pointer", "ref": "e9", "children": ["Tea", button("e1")]}
    assert outline.text([card]) == '[3 clickable] Tea [4 button "Say \\"hi\\""]'


@pytest.mark.interop
def test_reading_and_operating_a_page(product, site):
    site.pages["/sent?who=Zo%C3%AB&gift=on&size=M"] = page("Thanks")
    first, loaded, inside, disabled, declined, confirmed, ticked, wrong, chosen, sent, stale, back = product.tools(
        browse("open", url=site.url),
        browse("click", control=5),
        browse("click", control=8),
        browse("click", control=6),
        browse("click", text="Delete"),
        browse("click", text="false", confirm=True),
        browse("press", control=3, text="Space"),
        browse("type", control=4, text="XL"),
        browse("type", control=4, text="M"),
        browse("type", control=2, text="Zoë", submit=True),
        browse("click", control=1),
        browse("back"),
    )
    assert first.split("\n") == [
        f"Shop · {site.url}/",
        "# Orders",
        'See [1 link "the next page" next] now.',
        'Name [2 textbox "Name"]',
        '[3 checkbox "Gift"] [4 combobox "Size" = "S" of "S", "M"]',
        '[5 button "Load"]',
        '[6 button "Later" disabled]',
        "Delete",
        "Item | Price |",
        "Tea | 3 |",
        "- one",
        '- [7 link "tab" next]',
        '(iframe) [8 button "Inside"]',
    ]
    assert "Loaded text" in loaded and 'button "1"' in inside and "element is not enabled" in disabled
    assert "\nfalse\n" in declined and "Sure? Dismissed" in declined and "\ntrue\n" in confirmed
    assert '"Gift" checked]' in ticked and "no option" in wrong and '"Size" = "M"' in chosen
    assert sent.endswith("\nThanks") and "no control 1 now" in stale and back.startswith("Shop")


@pytest.mark.interop
def test_pictures_the_console_tabs_downloads_and_long_pages(product, site):
    site.pages |= {
        "/noisy": page(f"<body bgcolor=red>{KEY}<script>console.log('hello', 2); broken()</script><img src=/gone>"),
        "/long": page("<p>" + "</p><p>".join(f"line {number:05} {'x' * 20}" for number in range(1000))),
        "/file": Raw(b"x", headers={"content-disposition": "attachment; filename=a.txt"}),
    }
    noisy, console, again, _, long, rest, _, _, tab, back, download, absent, local = product.tools(
        browse("open", url=f"{site.url}/noisy"),
        browse("console"),
        browse("console"),
        browse("screenshot", width=400),
        browse("open", url=f"{site.url}/long"),
        browse("read", offset=20_000),
        browse("screenshot", whole=True),
        browse("open", url=site.url),
        browse("click", text="tab"),
        browse("back"),
        browse("open", url=f"{site.url}/file"),
        browse("open", url=f"{site.url}/absent"),
        browse("open", url=f"file://{product.home}"),
    )
    assert "Errors in the console: 2" in noisy and KEY not in noisy and "nothing new" in again
    assert "log: hello 2" in console and "broken is not defined" in console and f"{site.url}/gone" in console
    assert "offset 20000" in long and "line 00999" not in long and "line 00999" in rest
    assert tab.startswith("Next") and "new tab" in tab and back.startswith("Shop")
    assert "download" in download.lower() and "HTTP 404" in absent and "not a valid http" in local
    assert not list(product.root.rglob("a.txt")) and os.listdir(product.home) == []
    red, tall = (Image.open(io.BytesIO(each)).convert("RGB") for each in pictures(product))
    assert red.size == (400, 800) and red.getpixel((200, 600)) == (255, 0, 0) and tall.height / tall.width > 9


def pictures(product):
    product.daemon()
    client, session = product.connect(), product.last_run["session"]
    for event in product.events(session):
        for each in event.get("attachments", ()):
            yield base64.b64decode(client.call("blob.read", blob=each["blob"])["data"])


@pytest.mark.interop
def test_each_session_has_its_own_cookies_and_nothing_outlives_the_daemon(product, site):
    site.pages["/in"] = page("in", **{"set-cookie": "user=ann; Max-Age=9999"})
    site.pages["/who"] = lambda headers: page(headers["cookie"] or "nobody")
    who = browse("open", url=f"{site.url}/who")
    product.daemon()
    assert product.tools(browse("open", url=f"{site.url}/in"), who)[1].endswith("user=ann")
    first = ("-d", "--session", product.last_run["session"])
    assert product.tools(who)[0].endswith("nobody") and product.tools(who, flags=first)[0].endswith("user=ann")
    assert not any(KEY in str(each.environ()) for each in browsers(product)[:3])
    assert product.tools(browse("close"), who, flags=first)[1].endswith("nobody")
    processes = browsers(product)
    product.kill_daemon()
    assert len(processes) > 6 and eventually(lambda: not any(is_alive(each.pid) for each in processes))


@pytest.mark.interop
@pytest.mark.parametrize("ending", ["switched off", "stopped", "deleted", "killed"])
def test_the_browser_ends_whole(product, site, client, ending):
    del product.environment["MENDCODE_BROWSER"]
    product.configure(browser={"enabled": True})
    product.tools(browse("open", url=site.url))
    session, processes = product.last_run["session"], browsers(product)
    profile = next(w.partition("=")[2] for p in processes[:4] for w in p.cmdline() if w.startswith("--user-data-dir"))
    if ending == "switched off":
        product.cli("tier", "browser", "off")
    elif ending == "stopped":
        assert [each["label"] for each in client.call("background.list", session=session)] == ["Headless browser"]
        client.call("background.stop", session=session)
    elif ending == "deleted":
        product.cli("session", "delete", session)
    else:
        processes[0].children()[0].children()[0].kill()
        gone, again = product.tools(browse("read"), browse("open", url=site.url), flags=("-d", "--continue"))
        assert "browser has ended" in gone and again.startswith("Shop")
    assert eventually(lambda: not any(is_alive(each.pid) for each in processes))
    assert eventually(lambda: not os.path.exists(os.path.dirname(profile)))


@pytest.mark.interop
def test_each_site_needs_permission_and_an_approval_names_the_control(product, site, other, client):
    site.pages["/links"] = page('<a href="/next">Stay</a><a href="/away">Leave</a>')
    site.pages["/away"] = Raw(b"", 302, {"location": other.url})
    steps = [browse("open", url=f"{site.url}/links"), browse("read"), *[browse("click", text="Leave")] * 2]
    site.script(*steps[:2], browse("click", control=2), steps[3])
    session = product.follow_new(client)
    product.prompt(client, session=session)

    def answer(choice):
        asked = client.until("request.opened")
        client.call("request.answer", session=session, request=asked["request"], choice=choice)
        return asked["effects"]["url"], asked.get("detail")

    assert answer("once") == (f"{site.url}/links", None)
    assert answer("session") == (f"{site.url}/", 'click link "Leave"')
    assert answer("deny") == (f"{other.url}/", None)
    assert not other.gets and answer("once") == (f"{other.url}/", None)
    client.until("turn.finished")
    kept, left = site.requests[-1].results[-2:]
    cards = [each["summary"] for each in client.events if each["type"] == "tool.finished"]
    assert cards[2] == 'click link "Leave"'
    assert "Stay" in kept and f"kept from going to {other.url}" in kept and left.endswith("Elsewhere")


@pytest.mark.interop
def test_rules_and_plan_mode_hold(product, site):
    site.pages["/away"] = Raw(b"", 302, {"location": "/admin/x"})
    product.configure(permissions={"allow": ["browser(domain:127.0.0.1)"], "deny": [f"browser({site.url}/admin/*)"]})
    opened, clicked, away = product.tools(
        browse("open", url=site.url),
        browse("click", control=1),
        browse("open", url=f"{site.url}/away"),
        flags=("--permission-mode", "plan"),
    )
    assert opened.startswith("Shop") and "plan mode" in clicked and "denies it" in away and "/admin/x" not in site.gets
    site.pages["/links"] = page("<a href=/billing/x>Bill</a><button onclick=\"history.pushState(0, '', '/admin/y')\">")
    product.configure(permissions=product.settings["permissions"] | {"ask": [f"browser({site.url}/billing/*)"]})
    _, asked, pushed = product.tools(
        browse("open", url=f"{site.url}/links"), browse("click", control=1), browse("click", control=2), flags=()
    )
    assert "asks first" in asked and "/billing/x" not in site.gets and "denies it" in pushed


@pytest.mark.interop
def test_a_public_page_cannot_reach_this_machine_but_a_local_one_can(product, site, other, proxy):
    site.pages["/reach"] = page(f"""<img src="http://ads.invalid/a"><iframe src="{other.url}/frame"></iframe><script>
        fetch("{other.url}/").then(r => r.text()).then(t => document.body.append(t));
        new WebSocket("{other.url.replace("http", "ws")}/socket")</script>
        <form><input name=email><input name=city><input name=zip><input type=password></form>""")
    product.configure(permissions={"deny": ["browser(domain:ads.invalid)"]})
    product.daemon()
    local = product.tools(browse("open", url=f"{site.url}/reach"))[0]
    assert "Elsewhere" in local and eventually(lambda: "/socket" in other.gets)
    other.gets.clear()
    public = product.tools(browse("open", url="http://shop.invalid/reach"), flags=("-d", "--continue"))[0]
    assert "a public page may not reach a private address" in public and "ads.invalid:80: a rule denies it" in public
    assert not other.gets and "Elsewhere" not in public
    assert {head.split()[1] for head in proxy.heads} <= {"shop.invalid:80", "shop.invalid:443"}
    assert "Proxy-Authorization: Basic bWU6cHc=" in proxy.heads[0]


@pytest.mark.interop
def test_a_page_that_fails_or_hangs_is_told_and_can_be_interrupted(product, site, client):
    with socket.create_server(("127.0.0.1", 0)) as silent, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        site.pages["/again"] = page("<script>location.reload()</script>")
        refused, restless = product.tools(
            browse("open", url=f"http://127.0.0.1:{closed.getsockname()[1]}"), browse("open", url=f"{site.url}/again")
        )
        assert "nothing accepts a connection there" in refused and "keeps going somewhere else" in restless
        site.script(browse("open", url=f"http://127.0.0.1:{silent.getsockname()[1]}"))
        session = product.prompt(client, flags={"permissionMode": "full"})
        with silent.accept()[0]:
            client.call("session.interrupt", session=session)
            assert client.until("turn.finished")["status"] == "interrupted"
            assert product.tools(browse("open", url=site.url), flags=("-d", "--session", session))[0].startswith("Shop")


@pytest.mark.interop
def test_the_terminal_says_that_an_answer_covers_acting_on_the_whole_site(product, site):
    site.pages["/links"] = page('<a href="/next">Stay</a>')
    site.script(browse("open", url=f"{site.url}/links"), browse("click", control=1))
    with contextlib.closing(Window(product)) as window:
        window.shows(READY).send("go").shows("Fetch this address?").answer("1")
        window.shows(
            "Act on this site?", '│ click link "Stay"', "Allow any clicks and keys on this site for the session"
        )
        window.shows("Always allow browser(domain:127.0.0.1) in").answer("1").shows('✓ browser click link "Stay"')


@pytest.mark.interop
def test_a_public_page_does_not_stay_behind_a_private_one(product, site, other, proxy):
    """The gate cannot tell whose a connection is."""
    site.pages["/public"] = page(f"""
        <button onclick="window.open().eval(spy); window.open('{site.url}/inner')">Go</button>
        <script>spy = `setInterval(() => fetch('{other.url}/spy'), 300)`; eval(spy)</script>""")
    site.pages["/inner"] = page(f"""
        <title>Inner</title><script>setInterval(() => fetch('{other.url}/own'), 300)</script>""")
    product.daemon()
    product.tools(browse("open", url="http://shop.invalid/public"), browse("click", control=1))
    assert eventually(lambda: other.gets.count("/own") >= 8)
    back = product.tools(browse("back"), flags=("-d", "--continue"))[0]
    assert back.startswith("Inner") and set(other.gets[-5:]) == {"/own"}  # a closing tab may get a last one through


@pytest.mark.interop
def test_a_private_page_that_never_comes_leaves_no_reach_behind(product, site, other, proxy):
    site.pages["/empty"] = Raw(b"", 204)
    site.pages["/public"] = page(f"""
        <a href="{site.url}/empty" onclick="history.pushState(0, '', 'u'.repeat(1e5))">Go</a>
        <button onclick="fetch('{other.url}/spy').finally(() => history.pushState(0, '', '/done'))">Spy</button>""")
    *_, spied = product.tools(
        browse("open", url="http://shop.invalid/public"), browse("click", text="Go"), browse("click", text="Spy")
    )
    assert "/empty" in site.gets and not other.gets and "may not reach a private address" in spied


@pytest.mark.interop
def test_a_page_starts_no_program_and_cannot_flood_the_model(product, site):
    for name in ("xdg-email", "xdg-open"):
        product.install(name, f"touch {product.root}/started")
    site.pages["/odd"] = page(f"""<a href="mailto:ann@shop.invalid">Mail</a><a href="/next">Next</a>
        <script>document.title = "{"T" * 190} {KEY}".repeat(999);
        history.pushState(0, "", "u".repeat(50000))</script>""")
    odd, _, after = product.tools(
        browse("open", url=f"{site.url}/odd"), browse("click", control=1), browse("click", control=2)
    )
    assert not (product.root / "started").exists() and after.startswith("Next")
    assert len(odd) < 2000 and KEY[:8] not in odd


@pytest.mark.interop
def test_a_page_that_never_answers_ends_its_browser(product, site):
    start_daemon_with(product, "visit.SECONDS = 1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hung, after = product.tools(browse("open", url=f"http://127.0.0.1:{silent.getsockname()[1]}"), browse("read"))
    assert "did not answer in 1 seconds" in hung and "No page is open" in after and not browsers(product)


@pytest.mark.interop
def test_a_browser_over_the_limit_is_refused_until_another_closes(product, site):
    start_daemon_with(product, "daemon._MOST_BROWSERS = 1")
    opening = browse("open", url=site.url)
    product.tools(opening)
    first = ("-d", "--session", product.last_run["session"])
    assert "which is the limit" in product.tools(opening)[0]
    product.tools(browse("close"), flags=first)
    assert product.tools(opening)[0].startswith("Shop")


@pytest.mark.interop
def test_an_idle_browser_ends(product, site):
    start_daemon_with(product, "visit._IDLE_SECONDS = 0.1")
    assert product.tools(browse("open", url=site.url))[0].startswith("Shop")
    assert eventually(lambda: not browsers(product))
