"""Logging in to a server that is built on the SDK."""

import json
import re
import socket

import httpx
import pytest

from support.exchange import call
from support.mcp_server import configure
from support.window import READY, Window

pytestmark = pytest.mark.interop
WHOAMI = call("mcp__safe__whoami")


@pytest.fixture
def oauth():
    from support import oauth_server  # only these tests pay for importing the SDK

    return oauth_server


def status(product):
    return product.json("mcp", "list")[0]["auth_status"]


def test_login_refresh_and_logout(product, server, oauth, request):
    request.addfinalizer((guarded := oauth.OAuthServer()).close)
    provider = guarded.provider
    product.install("xdg-open", 'echo "$1" >> ~/opened')
    product.environment["DISPLAY"] = ":none"
    product.cli("mcp", "add", "safe", "--url", guarded.url)
    assert "mendcode mcp login safe" in product.tools(call("tool_search", query="who"))[0]
    assert status(product) == "not_logged_in" and not (product.home / "opened").exists()
    assert "Logged in to safe" in oauth.log_in(product, "safe", "--scopes", "read,write")
    assert status(product) == "oauth" and "code_challenge_method=S256" in (product.home / "opened").read_text()

    product.cli("mcp", "add", "twin", "--url", guarded.url)
    product.daemon()
    assert product.tools(WHOAMI, call("mcp__twin__whoami")) == ["read write with ‹hidden›"] * 2
    provider.access.clear()
    assert product.tools([WHOAMI, call("mcp__twin__whoami")] * 3) == ["read write with ‹hidden›"] * 6
    assert (provider.refreshes, provider.reuses) == (1, 0)
    provider.access.clear()
    assert "needs a login" in product.tools(WHOAMI, flags=("-d", "--isolated"))[0]
    product.kill_daemon()
    product.daemon()
    assert product.tools(WHOAMI) == ["read write with ‹hidden›"] and (provider.refreshes, provider.reuses) == (2, 0)
    seen = product.stored() + "".join(each.text for each in server.requests)
    assert not [token for token in provider.issued if token in seen]

    provider.access.clear(), provider.refresh.clear()
    assert "needs a login" in product.tools(WHOAMI)[0] and status(product) == "not_logged_in"
    provider.is_refusing = True
    assert "access was not granted" in oauth.log_in(product, "safe")
    provider.is_refusing = False
    assert "Logged in" in oauth.log_in(product, "safe", pastes=True) and product.tools(WHOAMI) == ["read with ‹hidden›"]
    assert product.json("mcp", "logout", "safe") == {"removed": True, "revoked": True} and not provider.access
    assert status(product) == "not_logged_in" and "needs a login" in product.tools(WHOAMI)[0]


def test_a_registered_client_the_keyring_and_the_page(product, oauth, request):
    from mcp.shared.auth import OAuthClientInformationFull

    request.addfinalizer((guarded := oauth.OAuthServer(registers=False)).close)
    product.environment |= {
        "PYTHON_KEYRING_BACKEND": "support.fake_keyring.Keyring",
        "PYTHONPATH": str(request.config.rootpath / "tests"),
    }
    product.environment["SAFE_SECRET"] = "the-clients-secret"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    guarded.provider.clients["mine"] = OAuthClientInformationFull(
        client_id="mine",
        client_secret="the-clients-secret",
        token_endpoint_auth_method="client_secret_post",
        redirect_uris=[f"http://localhost:{port}/callback"],
        scope="read",
    )
    product.configure(mcp={"credentialsStore": "keyring", "callbackPort": port})
    configure(product, safe={"type": "http", "url": guarded.url})
    product.start("daemon", "start", "--foreground").stdout.readline()
    (product.home / "locked").touch()
    assert "No keyring works here" in oauth.log_in(product, "safe")
    (product.home / "locked").unlink()
    assert "--client-id" in oauth.log_in(product, "safe")

    configure(product, safe={"url": guarded.url, "oauth": {"clientId": "mine", "clientSecret": "${SAFE_SECRET}"}})
    assert "needs a login" in product.cli("mcp", "get", "safe", "--check", status=1).stdout
    request.addfinalizer((only := Window(product, size=(400, 30))).close)
    only.shows(READY).send("/mcps safe").shows("needs a login", "1 Log in").press("1")
    only.shows("Log in to safe", "paste the address").send("nonsense").shows("not the address")
    address = re.search(r"http://\S+/authorize\S+", only.shows("/authorize").text)[0]
    assert "You can close this tab" in httpx.get(address, follow_redirects=True, trust_env=False).text
    only.shows("safe · running", "Log out")
    guarded.provider.access.clear()
    assert product.tools(WHOAMI) == ["read with ‹hidden›"] and guarded.provider.refreshes == 1
    [kept] = json.loads((product.home / "keyring.json").read_text()).values()
    assert guarded.provider.issued[-1] in kept and "the-clients-secret" not in kept
    assert "Logged out" in product.cli("mcp", "remove", "safe").stdout
    assert json.loads((product.home / "keyring.json").read_text()) == {}
