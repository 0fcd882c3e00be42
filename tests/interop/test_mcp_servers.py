"""The protocol's reference servers, and its conformance suite for clients."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.exchange import call
from support.mcp_server import configure
from support.product import eventually

pytestmark = pytest.mark.interop
INSTALLED = Path(__file__).parents[2] / ".interop"
# Grants in which no person takes part. They are extensions of the protocol.
NOT_SUPPORTED = {"auth/client-credentials-basic", "auth/client-credentials-jwt", "auth/cross-app-access-complete-flow"}
TIMED = "client-sse-retry-timing"  # a busy machine would fail it


@pytest.fixture
def command_of(missing):
    def command(package):
        node, script = (
            INSTALLED / "node/bin/node",
            INSTALLED / f"npm/node_modules/@modelcontextprotocol/{package}/dist/index.js",
        )
        if not (node.exists() and script.exists()):
            missing(f"@modelcontextprotocol/{package}")
        return [str(node), "--require", str(Path(__file__).with_name("on_loopback.cjs")), str(script)]

    return command


@pytest.fixture
def start(product):
    started = []

    def start_one(argv, **variables):
        with open(product.root / "node.log", "a") as log:
            environment = {"PATH": os.defpath, "HOME": str(product.home), **variables}
            started.append(subprocess.Popen(argv, env=environment, cwd=product.root, stdout=log, stderr=log))
        return started[-1]

    yield start_one
    for process in started:
        process.kill()
        process.wait()


def is_listening(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


@pytest.mark.parametrize("transport", ["stdio", "streamableHttp", "sse"])
def test_everything(product, server, command_of, start, transport):
    argv = [*command_of("server-everything"), transport]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def serve():
        process = start(argv, PORT=str(port))
        eventually(lambda: is_listening(port))
        return process

    if transport == "stdio":
        product.cli("mcp", "add", "all", "--", *argv)
    else:
        process, kind, path = serve(), *(("sse", "sse") if transport == "sse" else ("http", "mcp"))
        product.cli("mcp", "add", "all", "--transport", kind, "--url", f"http://127.0.0.1:{port}/{path}")
    product.daemon()
    found, added, image, structured, invalid, slow, listed, templates, text, blob, links = product.tools(
        call("tool_search", query="sum of two numbers"),
        call("tool_call", name="mcp__all__get-sum", arguments={"a": 2, "b": 40}),
        call("mcp__all__get-tiny-image"),
        call("mcp__all__get-structured-content", location="Chicago"),
        call("mcp__all__get-sum", a="x"),
        call("mcp__all__trigger-long-running-operation", duration=0.2, steps=2),
        call("list_mcp_resources"),
        call("list_mcp_resource_templates"),
        call("read_mcp_resource", server="all", uri="demo://resource/dynamic/text/1"),
        call("read_mcp_resource", server="all", uri="demo://resource/dynamic/blob/1"),
        call("mcp__all__get-resource-links", count=1),
    )
    assert json.loads(found.split("\n")[1])["name"] == "mcp__all__get-sum" and "42" in added
    assert "[Image 1]" in image and "data:image/png;base64," in server.requests[-1].text
    assert "temperature" in structured and "Invalid" in invalid and "completed" in slow
    assert "demo://resource/static" in listed and "{resourceId}" in templates and "demo://resource" in links
    assert "plaintext resource" in text and "blob" in blob
    product.run("--command", "all:args-prompt", '"New York" NY')
    assert "New York, NY" in server.requests[-1].last and "mcp__all__echo" in server.requests[-1].tools
    assert "can only be text" in product.cli("run", "--command", "all:resource-prompt", "Text 1", status=1).stderr
    if transport == "streamableHttp":
        process.kill(), process.wait()
        serve()
        assert product.tools(call("mcp__all__echo", message="again")) == ["Echo: again"]


def test_filesystem(product, command_of):
    product.write("notes.txt", "old\n")
    product.cli("mcp", "add", "files", "--", *command_of("server-filesystem"), ".")
    product.daemon()
    product.configure(permissions={"allow": ["mcp__files"]})
    path = str(product.project / "notes.txt")
    read, write = (
        call("mcp__files__read_text_file", path=path),
        call("mcp__files__write_file", path=path, content="new"),
    )
    before, refused = product.tools(read, write, flags=("--permission-mode", "plan"))
    assert before == "old\n" and "plan mode" in refused
    assert product.tools(write, read, flags=())[1] == "new"
    product.cli("session", "undo", product.last_run["session"])
    assert product.read("notes.txt") == b"old\n"


NEWER_ONLY = """
import sys
from mcp.server.mcpserver import Context, MCPServer
server = MCPServer("newer")

@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: "green", "sprout")
    await context.notify_tools_changed()
    return context.protocol_version

# The older handshake is turned down before the SDK, which would take it, reads anything.
sys.stdin.buffer.raw.readline()
print('{"jsonrpc": "2.0", "id": 1, "error": {"code": -32601, "message": "Method not found"}}', flush=True)
server.run()
"""


def test_a_server_of_only_the_newer_protocol(product):
    product.cli("mcp", "add", "new", "--", sys.executable, "-c", NEWER_ONLY)
    product.daemon()
    assert product.tools(call("mcp__new__grow")) == ["2026-07-28"]
    eventually(lambda: product.tools(call("mcp__new__sprout")) == ["green"])


# The suite starts this for every scenario at once. It hands the scenario to the test, and waits to be let go.
HANDOVER = """
mkfifo "$JOBS/$$.end"
printf '%s\\n' "$MCP_CONFORMANCE_SCENARIO" "${MCP_CONFORMANCE_CONTEXT:-null}" "$1" >"$JOBS/$$.new"
mv "$JOBS/$$.new" "$JOBS/$$.job"
read -r _ <"$JOBS/$$.end" || :
"""


def play(product, server, client, scenario, context, url):
    """As a user would: try it, log in when told to, and have the model call its first tool."""
    from support.oauth_server import log_in

    oauth = {"clientId": context.get("client_id"), "clientSecret": context.get("client_secret")}
    if scenario == "auth/basic-cimd":
        oauth = {"clientId": "https://conformance-test.local/client-metadata.json"}
    configure(product, suite={"url": url, "oauth": oauth})
    for _ in range(3):
        row = client.call("mcp.get", name="suite", check=True, **product.place)
        said = row["problem"]
        if not said and row["toolList"]:
            server.script(call(row["toolList"][0]["name"], **({"a": 2, "b": 3} if scenario == "tools_call" else {})))
            session = product.prompt(client, flags={"permissionMode": "full"})
            if scenario.startswith("elicitation"):
                asked = client.until("request.opened")
                client.call("request.answer", session=session, request=asked["request"], text=asked["options"][1])
            said = client.until("tool.finished")["text"]
            client.until("turn.finished")
        command = re.search(r"`mendcode mcp login ([^`]+)`", said)
        if not command or "Logged in" not in (said := log_in(product, *command[1].split())):
            break
    return said


def test_conformance(product, server, client, command_of, start):
    (jobs := product.root / "jobs").mkdir()
    (script := product.root / "handover.sh").write_text(HANDOVER)
    listed = subprocess.run([*command_of("conformance"), "list", "--client"], capture_output=True, text=True).stdout
    scenarios = re.findall(r"(?m)^  - (\S+)", listed)
    options = ["--command", f"sh {shlex.quote(str(script))}", "--suite", "all", "--timeout", "600000", "-o", "results"]
    suite = start([*command_of("conformance"), "client", *options], JOBS=str(jobs))
    eventually(lambda: len(list(jobs.glob("*.job"))) == len(scenarios), 60)
    said = {}
    try:
        for job in jobs.glob("*.job"):
            scenario, context, url = job.read_text().splitlines()
            if scenario not in NOT_SUPPORTED:
                said[scenario] = play(product, server, client, scenario, json.loads(context) or {}, url)
                client.call("mcp.stop", name="suite", **product.place)
    finally:
        for end in jobs.glob("*.end"):
            end.write_text("\n")
    suite.wait(120)

    faults = {}
    for scenario in said:
        [results] = (product.root / "results").glob(f"{scenario}-2*/checks.json")
        checks = json.loads(results.read_text())
        wrong = [each["id"] for each in checks if each["status"] == "FAILURE" and each["id"] != TIMED]
        if wrong or not any(each["status"] == "SUCCESS" for each in checks):
            faults[scenario] = wrong, said[scenario]
    assert not faults and set(said) == set(scenarios) - NOT_SUPPORTED and len(said) == 23
