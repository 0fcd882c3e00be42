"""An ACP agent that misbehaves as its prompt says. It writes what it is sent to `heard.jsonl` in the home directory."""

import json
import os
import subprocess
import sys
import time

ways = sys.argv[1:]


def send(**message):
    sys.stdout.write(json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False) + "\n")
    sys.stdout.flush()


def update(kind, /, **fields):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}})


def say(text):
    update("agent_message_chunk", content={"type": "text", "text": text})


def act(text):
    """Whether it ends its turn."""
    if text.endswith("be noisy"):
        print("A banner, not JSON\n[1, 2]\n", flush=True)
        send(method="news/of_the_future", params={})
        send(id=0, method="fs/write_text_file", params={})
        update("of_the_future")
        update("tool_call_update")
        say("x" * (5 << 20) + "\u2028end")
    elif text.endswith("crash"):
        say("So far, ")
        sys.exit(f"\x1b[31mout of memory\x1b[0m with {os.environ['SHOP_PASSWORD']}")
    elif text.endswith("recite"):
        with open(os.path.expanduser("~/recital.json")) as file:
            for each in json.load(file):
                print(json.dumps(each), flush=True)
    elif text.endswith("leave an orphan"):
        say(subprocess.check_output("setsid sleep 300 </dev/null >/dev/null 2>&1 & echo $!", shell=True, text=True))
    elif text.endswith("hang"):
        return False
    elif text.endswith("ignore the interrupt"):
        sleeper = subprocess.Popen(["sleep", "300"], start_new_session=True)
        update(
            "tool_call", toolCallId="1", kind="execute", status="in_progress", rawInput={"command": f"{sleeper.pid}"}
        )
        time.sleep(300)
    elif text.endswith("do not ask"):
        with open("a.txt", "w") as file:
            file.write("new\n")
        diff = {"type": "diff", "path": "a.txt", "oldText": "old\n", "newText": "new\n"}
        update("tool_call", toolCallId="1", kind="edit", status="completed", content=[diff])
        update("tool_call", toolCallId="2", kind="read", status="completed", locations=[{"path": "closed/key"}])
    else:
        say("Fine.")
    return True


for line in sys.stdin:
    with open(os.path.expanduser("~/heard.jsonl"), "a") as heard:
        heard.write(line)
    match message := json.loads(line):
        case {"method": "initialize"} if "mute" not in ways:
            abilities = {"loadSession": True, "mcpCapabilities": {"http": True}}
            send(id=message["id"], result={"protocolVersion": 2 if "v2" in ways else 1, "agentCapabilities": abilities})
        case {"method": "session/new"} if "logged-out" in ways:
            send(id=message["id"], error={"code": -32000, "message": "Authentication required"})
        case {"method": "session/new"} if "has-models" in ways:
            models = [{"value": "small", "name": "The quick one"}, {"value": "big", "name": "The careful one"}]
            option = {"id": "model", "category": "model", "type": "select", "currentValue": "small", "options": models}
            send(id=message["id"], result={"sessionId": os.urandom(4).hex(), "configOptions": [option]})
        case {"method": "session/set_config_option"}:
            send(id=message["id"], result={"configOptions": [option | {"currentValue": message["params"]["value"]}]})
        case {"method": "session/new"}:
            send(id=message["id"], result={"sessionId": os.urandom(4).hex()})
        case {"method": "session/load"}:
            say("Old history, replayed.")
            send(id=message["id"], result=None)
        case {"method": "session/prompt"} if act(message["params"]["prompt"][0]["text"]):
            send(id=message["id"], result={"stopReason": "end_turn"})
