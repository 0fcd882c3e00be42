"""Servers that fail, hang, idle and are shared."""

import json

import psutil
import pytest

from support.exchange import call
from support.mcp_server import configure, entry, starts
from support.product import eventually, is_alive, running


def hosts(product):
    return running(psutil.Process(product.daemon_pid()).children(), "mendcode.features.mcp.host")


@pytest.mark.interop
def test_no_server_hangs_a_turn(product, server, client):
    broken = {"command": "sh", "args": ["-c", "echo no licence >&2; exit 7"]}
    configure(
        product,
        lab=entry(),
        hasty=entry(toolTimeoutSec=0.2),
        silent=entry("silent", startupTimeoutSec=0.2, env={"STUBBORN": "1"}),
        broken=broken,
        absent={"command": "no-such-server --flag"},
        greedy=entry(env={"KEY": "${LAB_KEY}"}),
    )
    found, crashed, revived, frozen = product.tools(
        call("tool_search", query="echo"),
        call("mcp__lab__crash"),
        call("mcp__lab__echo"),
        call("mcp__hasty__freeze"),
    )
    for problem in (
        "did not start in 0.2 s",
        "status 7 (its last words: no licence)",
        "arguments in `args`",
        "provider's key",
    ):
        assert problem in found
    assert "mcp__lab__echo" in found and "exited with status 3" in crashed and "out of luck" in crashed
    assert revived == "{}" and "did not answer in 0.2 s and had hung" in frozen
    states = {row["name"]: row["state"] for row in client.call("mcp.list", **product.place)["servers"]}
    assert states == dict.fromkeys(["absent", "broken", "greedy", "hasty", "silent"], "failed") | {"lab": "running"}

    server.script(call("mcp__lab__wait"))
    session = product.prompt(client, flags={"permissionMode": "full"})
    assert client.until("tool.output")["text"] == "still at it\n"
    client.call("session.interrupt", session=session)
    assert client.until("turn.finished")["status"] == "interrupted"
    eventually(lambda: json.loads(product.tools(call("mcp__lab__variables"))[0])["cancelled"] == 1)

    server.script(call("mcp__lab__wait"))
    product.prompt(client, session=session, flags={"permissionMode": "full"})
    client.until("tool.output")
    hosts(product)[0].kill()
    assert "helper process ended" in client.until("tool.finished")["text"]
    eventually(lambda: not any(is_alive(pid) for pids in starts(product) for pid in pids))


@pytest.mark.interop
def test_servers_are_shared_and_stop_when_idle_or_switched_off(product, client):
    configure(product, lab=entry(env={"STUBBORN": "1"}))
    assert not [each for each in client.call("commands.list", **product.place) if ":" in each["name"]]
    assert not starts(product) and not hosts(product)
    assert "lab:review" in [each["name"] for each in client.call("commands.discover", **product.place)]

    def pid(**variables):
        return json.loads(product.tools(call("mcp__lab__variables"), env=variables)[0])["pid"]

    first = starts(product)[0][0]
    assert pid(TMUX_PANE="%7", SHLVL="3") == first
    product.configure(mcp={"idleSeconds": 0.1})
    other = pid(AWS_PROFILE="other")
    eventually(lambda: not is_alive(other))
    assert other != first and is_alive(first)

    client.call("mcp.activate", name="lab", active=False, **product.place)
    assert not is_alive(first) and "is not active" in product.tools(call("mcp__lab__echo"))[0]
    eventually(lambda: not hosts(product))
    client.call("mcp.activate", name="lab", active=True, **product.place)
    product.configure(mcp={})
    last = pid()
    product.cli("tier", "mcp", "off")
    eventually(lambda: not is_alive(last) and not hosts(product))
    assert "is switched off" in product.tools(call("mcp__lab__echo"))[0]


@pytest.mark.interop
def test_a_server_stops_when_it_is_replaced_or_trust_is_revoked(product, client):
    product.configure(tier="full")
    for level in ("1", "2"):
        product.write(".mcp.json", json.dumps({"mcpServers": {"lab": entry(env={"LEVEL": level})}}))
        product.cli("trust")
        assert client.call("mcp.get", name="lab", check=True, **product.place)["state"] == "running"
    old, new = starts(product)
    assert not any(map(is_alive, old)) and all(map(is_alive, new))
    product.cli("trust", "revoke")
    eventually(lambda: not any(map(is_alive, new)))
