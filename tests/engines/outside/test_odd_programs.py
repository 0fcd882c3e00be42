"""A program that is missing, fails or does as it likes, and the bridge's door."""

import http.client
import json

import pytest

from support.exchange import call
from support.outside import add_odd_agent, of_type
from support.product import eventually, is_alive
from support.repository import Repository

ODD = ("--engine", "acp:odd")


def test_noise_unknown_messages_and_a_long_line_are_taken_in_stride(product):
    heard = add_odd_agent(product)
    result = product.run("-", *ODD, input="y" * (3 << 20) + " be noisy")
    assert result["text"] == "x" * (5 << 20) + "\u2028end"
    assert next(each for each in heard() if each.get("id") == 0)["error"]["code"] == -32601
    assert product.run("hello", "--continue")["text"] == "Fine."  # not the history that it replays on loading
    assert [each["method"] for each in heard() if "method" in each][-2:] == ["session/load", "session/prompt"]


def test_a_crash_and_a_hang_fail_only_their_turn(product):
    add_odd_agent(product)
    product.configure(engines={"silenceSeconds": 0.5})
    product.cli("env", "set", "SHOP_PASSWORD", input="a-very-hidden-value")
    crashed = product.run("crash", *ODD, status=1)
    assert "exited with status 1" in crashed["stderr"] and "out of memory with ‹env:SHOP_PASSWORD›" in crashed["stderr"]
    assert of_type(crashed["events"], "assistant.message")[0]["blocks"][0]["text"] == "So far, "
    assert "said nothing for 0.5 s" in product.run("hang", "--continue", status=1)["stderr"]
    assert product.run("hello", "--continue")["text"] == "Fine."


@pytest.mark.parametrize(
    ("way", "said"),
    [("mute", "did not answer within 1 s"), ("v2", "version 2 of ACP"), ("logged-out", "Log in with its own command")],
)
def test_a_start_that_fails_says_why(product, way, said):
    add_odd_agent(product, way)
    product.configure(engines={"startSeconds": 1 if way == "mute" else 30})
    assert said in product.run("go", *ODD, status=1)["stderr"]


def test_one_that_ignores_an_interrupt_is_ended_with_its_commands(product, client):
    add_odd_agent(product)
    session = product.prompt(client, "ignore the interrupt", flags={"engine": "acp:odd"})
    sleeper = client.until("tool.started")["summary"]
    assert is_alive(sleeper)
    client.call("session.interrupt", session=session)
    assert client.until("turn.finished")["status"] == "interrupted" and not is_alive(sleeper)


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_command_that_has_detached_itself_ends_with_the_daemon(product, end):
    add_odd_agent(product)
    product.daemon()
    orphan = product.run("leave an orphan", *ODD)["text"]
    assert is_alive(orphan)
    product.kill_daemon() if end == "kill" else product.cli("daemon", "stop")
    eventually(lambda: not is_alive(orphan))


def test_what_it_does_unasked_can_be_undone_and_a_denied_call_ends_the_turn(product):
    add_odd_agent(product)
    product.write("a.txt", "old\n")
    product.configure(permissions={"deny": ["read(closed/**)"]})
    result = product.run("do not ask", *ODD, status=1)
    assert "ran read without asking, although the rule read(closed/**) denies it" in result["stderr"]
    assert "-old\n+new\n" in of_type(result["events"], "tool.finished")[0]["details"]["diff"]
    product.cli("session", "undo", result["session"])
    assert product.read("a.txt") == b"old\n"


def test_an_unknown_agent_waits_for_trust_where_a_project_has_hooks(product):
    add_odd_agent(product)
    product.write(".claude/settings.json", "{}")
    assert "until you trust this project" in product.run("go", *ODD, status=1)["stderr"]
    assert not (product.home / "heard.jsonl").exists()
    product.cli("trust", "--yes")
    assert product.run("go", *ODD)["text"] == "Fine."


def test_the_bridge_takes_only_its_token_only_in_a_turn_and_ends_with_the_process(product, client):
    heard = add_odd_agent(product)
    product.configure(threadMcp=["acp:odd"], engines={"idleSeconds": 1.5})
    session = product.prompt(client, "hello", flags={"engine": "acp:odd"})
    client.until("turn.finished")
    [server] = heard()[1]["params"]["mcpServers"]
    host, token = server["url"].split("/")[2], server["headers"][0]["value"]

    def post(body, **headers):
        connection = http.client.HTTPConnection(host)
        connection.request("POST", "/mcp", json.dumps(body), {"authorization": token, **headers})
        return (response := connection.getresponse()).status, response.read().decode()

    listing = {"id": 1, "method": "tools/list"}
    tools = {each["name"] for each in json.loads(post(listing)[1])["result"]["tools"]}
    assert {"graph_find", "memory", "threads", "task"} <= tools and not {"shell", "write"} & tools
    assert post(listing, authorization="Bearer other")[0] == 401
    assert post(listing, origin="https://example.test")[0] == post(listing, host="example.test")[0] == 403
    assert post([])[0] == 400
    calls = [{"id": 2, "method": "tools/call", "params": {"name": name}} for name in ("memory", "shell")]
    assert "No turn is running" in post(calls[0])[1] and "no such tool" in post(calls[1])[1]
    assert host.startswith("127.0.0.1:") and token.split()[1] not in product.stored()

    def is_closed():
        try:
            post(listing)
        except ConnectionError:
            return True

    eventually(is_closed)
    assert not of_type(product.events(session), "tool.finished")


def test_a_fan_out_across_engines(product):
    add_odd_agent(product)
    product.configure(tierOverrides={"fanout": True})
    Repository(product.project, product.home).commit({"a.txt": "old\n"})
    done = product.cli("fanout", "run", "acp:odd,chat/m", "do not ask")
    assert "acp:odd/default" in done.stdout and "1 file, +1" in done.stdout and product.read("a.txt") == b"old\n"


# They tell their windows only to a real account, so these answers follow their published schemas.
ACCOUNTS = """
import json, sys
for message in map(json.loads, sys.stdin):
    if "request" in message:
        window = {"utilization": 42, "resets_at": "2100-01-01T00:00:00Z"}
        told = {"models": [], "rate_limits": {"five_hour": window, "seven_day": None}}
        answer = {"type": "control_response", "response": {"request_id": message["request_id"], "response": told}}
    else:
        window = {"usedPercent": 42, "windowDurationMins": 300, "resetsAt": 4102444800}
        told = {"requiresOpenaiAuth": True, "account": {"type": "chatgpt"}, "rateLimits": {"primary": window}}
        answer = {"id": message.get("id"), "result": told}
    print(json.dumps(answer), flush=True)
"""


@pytest.mark.parametrize("engine", ["claude", "codex"])
def test_a_probe_reads_an_accounts_windows(product, client, engine):
    product.install(engine, f"exec python3 -S {product.write('account.py', ACCOUNTS)}")
    probes = [client.call("engines.probe", **product.place, engine=engine, everySeconds=60) for _ in range(2)]
    assert [(each["sent"], each["problem"]) for each in probes] == [(True, None), (False, None)]
    [window] = client.call("limits.list")
    assert [window[key] for key in ("provider", "name", "used", "resetsAt")] == [engine, "5h", 0.42, 4102444800000]


def test_mendcode_drives_itself_over_acp(product, server):
    (inner := product.root / "inner").mkdir()
    providers = {"chat": {"api": "chat", "baseUrl": f"{server.url}/v1"}}
    (inner / "mendcode.json").write_text(json.dumps({"model": "chat/m", "providers": providers}))
    product.configure(acp={"self": {"command": [*product.program, "acp", "--dir", str(inner)]}})
    product.configure(permissions={"deny": ["shell(python3 *)"]})
    server.script(call("write", path="a.txt", content="new\n"), call("shell", command="python3 -c pass"), "Refused.")
    result = product.run("go", "--engine", "acp:self")
    written, refused = of_type(result["events"], "tool.finished")
    assert "+new" in written["details"]["diff"] and "shell(python3 *)" in refused["refused"]["reason"]
    assert result["text"] == "Refused."
