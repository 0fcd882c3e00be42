import asyncio

import pytest

from mendcode.api.daemon import UserError
from mendcode.features.webfetch import daemon as webfetch
from mendcode.system import addresses
from mendcode.system.http import Http, parse_url
from support.exchange import Raw

PRIVATE = """127.0.0.1 127.1 2130706433 0177.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 ::1 ::
fe80::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: LOCALHOST. a.localhost printer.local intranet"""


def test_private_addresses_are_known_in_every_spelling():
    assert [host for host in PRIVATE.split() if not addresses.is_private(host)] == []
    assert not any(
        map(addresses.is_private, ["example.org", "8.8.8.8", "2606:4700::1111", "172.32.0.1", "1.example.org"])
    )


def test_a_public_name_for_a_private_address_asks_and_is_looked_up_only_once(server, monkeypatch):
    async def resolve(host):
        lookups.append(host)
        return ["127.0.0.1"]

    class Context:
        workspace, http = type("Workspace", (), {"environment": {}}), Http()

        def asking_rule(self, tool, effects):
            return None

        async def authorise(self, effects, is_approved):
            if not is_approved:
                asked.append(effects)
                if len(asked) == 1:
                    raise UserError("declined")

    async def fetch_twice():
        with pytest.raises(UserError, match="declined"):
            await webfetch._download(Context(), parse_url(url), 100)
        assert not server.gets
        return await webfetch._download(Context(), parse_url(url), 100)

    lookups, asked, url = [], [], server.url.replace("127.0.0.1", "site.invalid") + "/host"
    monkeypatch.setattr(addresses, "resolve", resolve)  # the name server is an outside service
    server.pages["/host"] = lambda headers: Raw(headers["host"].encode())
    assert asyncio.run(fetch_twice())[2].startswith(b"site.invalid:")
    assert [each.is_private for each in asked] == [True, True] and lookups == ["site.invalid"] * 2
