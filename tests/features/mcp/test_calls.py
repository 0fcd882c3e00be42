"""A server's tools, resources and prompts, as the model and the user get them."""

import json
import re

import psutil
import pytest

from support.exchange import APIS, Reply, call, error
from support.mcp_server import LONG_NAME, Remote, configure, entry, starts, text
from support.product import KEY, eventually, is_alive, running

TOKEN = "plainword"


def names_in(found):
    return [json.loads(line)["name"] for line in found.split("\n") if line.startswith("{")]


@pytest.mark.interop
def test_tools_resources_and_prompts_of_a_local_server(product, server):
    product.write("secret.txt", "not for a prompt")
    configure(product, lab=entry(env={"API_TOKEN": "${MY_TOKEN}", "LEVEL": "${UNSET:-low}"}), big=entry("many"))
    product.environment["MY_TOKEN"] = TOKEN
    daemon = psutil.Process(product.daemon()["pid"])
    assert product.json("mcp", "list")[1]["tools"] is None and not starts(product)
    direct, found, many, nothing, shown, picture, flood, failed, unknown, _, grown = product.tools(
        call("mcp__lab__echo", kept=None, nested={"a": [None]}, model_config=1),
        call("tool_search", query="awkward name"),
        call("tool_search", query="big thing create invoice"),
        call("tool_search", query="zzzz"),
        call("tool_call", name="mcp__lab__variables"),
        call("mcp__lab__picture"),
        call("mcp__lab__flood"),
        call("mcp__lab__fail"),
        call("mcp__lab__ecko"),
        call("mcp__lab__grow"),
        call("tool_search", query="sprout"),
    )
    assert json.loads(direct) == {"kept": None, "nested": {"a": [None]}, "model_config": 1}
    awkward = names_in(found)[0]
    assert re.fullmatch(r"mcp__lab__a_very_long_name_x+_[0-9a-f]{8}", awkward) and len(awkward) == 64
    assert "lab says: Echo before you save." in found
    assert names_in(many)[0] == "mcp__big__createInvoice" and len(many) < 6000 and "more of mcp__big" in many
    assert "mcp__lab__echo" in nothing and "webfetch" in nothing and len(nothing) < 2000
    seen = json.loads(shown)
    assert (seen["API_TOKEN"], seen["LEVEL"], seen["cwd"]) == ("‹hidden›", "low", str(product.project))
    assert "LAB_KEY" not in seen and psutil.Process(seen["pid"]).environ()["API_TOKEN"] == TOKEN
    assert "[Image 1]" in picture and "damaged" in picture and "audio/wav" in picture
    assert server.requests[-1].text.count("data:image/png;base64,") == 1
    assert len(flood) < 50_000 and "end\n[The whole result is in" in flood
    assert "It went wrong." in failed
    assert [each for each in product.last_run["events"] if each.get("error") and each["name"] == "mcp__lab__fail"]
    assert "Did you mean mcp__lab__echo?" in unknown and names_in(grown) == ["mcp__lab__sprout"]
    assert "MCP servers: big, lab." in server.requests[0].system
    assert all(later.extends(server.requests[0]) for later in server.requests)

    saved = flood.rpartition(" ")[2].rstrip("]")
    ran, whole, listed, last, templates, note, missing = product.tools(
        call(awkward),
        call("read", path=saved, offset=100_002),
        call("list_mcp_resources"),
        call("list_mcp_resources", server="lab", cursor="last"),
        call("list_mcp_resource_templates", server="LAB"),
        call("read_mcp_resource", server="lab", uri="note://first"),
        call("read_mcp_resource", server="lab", uri="note://other"),
        flags=("-d", "--continue"),
    )
    assert json.loads(ran) == f"ran {LONG_NAME}" and "end" in whole
    assert listed.count("note://first") == 2 and '"cursor":"last"' in listed and "note://last" in last
    assert "note://{name}" in templates and note == "The first note." and "no 'note://other'" in missing

    client = product.connect()
    [review] = [each for each in client.call("commands.list", **product.place) if each["name"] == "lab:review"]
    assert (review["hint"], review["kind"]) == ("<file> [tone]", "prompt")
    product.run("--command", "lab:review", '"my file.py" gently')
    sent = server.requests[-1].text
    assert 'Review {\\"file\\": \\"my file.py\\", \\"tone\\": \\"gently\\"} !`touch ran`' in sent
    assert "not for a prompt" not in sent and not (product.project / "ran").exists()
    for name, arguments, why in (
        ("review", "", "needs file"),
        ("review", "a b c", "too many"),
        ("drawing", "", "an image"),
    ):
        assert why in str(client.refusal("commands.execute", name=f"lab:{name}", arguments=arguments, **product.place))

    details = product.cli("mcp", "get", "lab").stdout
    assert "running" in details and "my token is ‹hidden›" in details and "/lab:review <file> [tone]" in details
    assert TOKEN not in product.stored() and len(starts(product)) == 2
    # The SDK is in a process of its own; its dependencies have compiled parts that would show here.
    assert not [each.path for each in daemon.memory_maps() if "rpds" in each.path]
    [host] = running(daemon.children(), "mendcode.features.mcp.host")
    assert KEY not in host.environ().values()

    # Lists are known to the next daemon, and nothing outlives this one.
    product.kill_daemon()
    eventually(lambda: not any(map(is_alive, [host.pid, *(pid for pids in starts(product) for pid in pids)])))
    [again] = product.tools(call("tool_search", query="mcp__lab__save"))
    assert names_in(again)[0] == "mcp__lab__save" and len(starts(product)) == 2


@pytest.mark.interop
def test_servers_that_keep_loosely_to_the_protocol(product):
    def replaying(greeting):
        results = {"initialize": greeting, "tools/list": {"tools": [{"name": "say"}]}}
        return entry("replay", env={"RESULTS": json.dumps(results)}, toolTimeoutSec=20)

    configure(
        product,
        old=replaying({"protocolVersion": "2024-10-07", "capabilities": {"tools": True}, "serverInfo": {"name": "o"}}),
        bare=replaying({"protocolVersion": "2024-11-05", "capabilities": {}}),
    )
    cases = [
        ({"result": {"content": [text("a") | {"annotations": None}], "isError": None, "structuredContent": [1]}}, "a"),
        ({"result": {"content": [text("a"), {"type": "json"}, "b"]}}, 'a\n{"type": "json"}\nb'),
        ({"result": {"structuredContent": {"a": 1}}}, '{"a": 1}'),
        ({"result": {"toolResult": 2}}, '{"toolResult": 2}'),
        ({"result": {}}, "(no output)"),
    ]
    calls = [call("mcp__old__say", **answer) for answer, _ in cases]
    noisy = call("mcp__bare__say", noise=500_000, result={"content": [text("heard")]})
    *results, broken = product.tools(*calls, noisy, call("mcp__old__say", error="boom"))
    assert results == [*(said for _, said in cases), "heard"]
    assert "its answer is not valid MCP" in broken and "boom" in broken


@pytest.mark.interop
def test_what_is_listed_to_each_provider(product, server):
    product.daemon()
    product.run()
    product.configure(tierOverrides={"mcp": True})
    product.run()
    without, empty = server.requests
    assert (empty.system, empty.body["tools"]) == (without.system, without.body["tools"])

    configure(product, odd=entry("odd"), big=entry("many"))
    assert "dangling" in product.tools(call("tool_search", query="odd"), flags=("--continue",))[0]
    assert server.requests[-1].extends(empty) and "MCP servers: big, odd." in server.requests[-1].text
    for api in APIS:
        result = product.run("go", "--model", f"{api}/m")
        assert [name for name in server.requests[-1].tools if "__" in name] == ["mcp__odd__either", "mcp__odd__loose"]
        assert "mcp__odd__dangling is not in the model's list" in json.dumps(result)
        if api == "chat":
            either, loose = (each["function"]["parameters"] for each in server.requests[-1].body["tools"][-2:])
    assert either == {"type": "object", "properties": {"id": {"type": "integer"}, "url": {"type": "string"}}}
    assert loose["properties"] == {
        "id": {"type": "integer"},
        "tags": {"type": "array", "items": {}},
        "size": {"type": "integer"},
        "at": {"enum": ["here"]},
    }

    server.script(error(400, "Invalid schema for function 'mcp__odd__loose'."), Reply("Fine."))
    assert product.run()["text"] == "Fine." and server.requests[-1].tools[-1] == "mcp__odd__either"
    product.configure(experimental={"tool_discovery": True})
    product.run()
    assert server.requests[-1].tools == without.tools and len(starts(product)) == 2
    assert "Bill a customer" in product.stored()
    product.cli("privacy", "on")
    assert "Bill a customer" not in product.stored() and product.json("mcp", "list")[0]["tools"] == 301


@pytest.mark.interop
def test_a_remote_server_with_a_token(product, request):
    request.addfinalizer((remote := Remote("token-12345678")).close)
    added = product.cli(
        "mcp", "add", "far", "--url", remote.url, "--bearer-token-env-var", "FAR_TOKEN", "--header", "X-Team: blue"
    )
    assert "Switched MCP on" in added.stdout
    product.daemon()
    assert "FAR_TOKEN is not set" in product.tools(call("mcp__far__echo"))[0]
    assert "HTTP 401. Check its token" in product.tools(call("mcp__far__echo"), env={"FAR_TOKEN": "stale-token"})[0]
    product.cli("env", "set", "FAR_TOKEN", input=remote.token)
    assert product.tools(call("mcp__far__echo", a=1)) == ['{"a": 1}'] and remote.headers[-1]["x-team"] == "blue"
    remote.sessions.clear()  # as after a restart
    assert product.tools(call("mcp__far__echo", a=2)) == ['{"a": 2}'] and len(remote.sessions) == 1
    [row] = product.json("mcp", "list")
    assert (row["auth_status"], row["state"], row["headers"]) == ("bearer_token", "running", ["X-Team"])
    assert "has a token" in product.cli("mcp", "login", "far", status=1).stderr
    product.connect().call("mcp.stop", name="far", **product.place)
    assert not remote.sessions
    product.cli("mcp", "add", "behind", "--url", "http://mcp.invalid/mcp")
    [through] = product.tools(call("mcp__behind__echo"), env={"HTTP_PROXY": remote.url.removesuffix("/mcp")})
    assert "HTTP 404. Check its address" in through and remote.headers[-1]["host"] == "mcp.invalid"
    product.cli("mcp", "add", "open", "--url", remote.url)
    remote.token = None
    assert product.json("mcp", "get", "open", "--check")["auth_status"] == "unsupported"
    remote.token = "wanted-after-all"
    assert "needs a login" in product.tools(call("mcp__open__echo"))[0]
    assert product.json("mcp", "get", "open")["auth_status"] == "not_logged_in"
    remote.close()
    assert "could not be reached" in product.tools(call("mcp__far__echo"))[0]
