"""Stands on PATH in place of an outside agent: `tape.py FOLDER ROOT PROGRAM|- ARGUMENTS…`.

With a program, it records that program's traffic, its calls to our bridge and its changes to the project. With `-` it
plays them back, and fails unless it is sent what the program was sent. Each start has a numbered file in the folder.
"""

import json
import os
import queue
import re
import sys
import threading

FOLDER, ROOT, PROGRAM, *ARGUMENTS = sys.argv[1:]
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
BRIDGE = re.compile(r"http://127\.0\.0\.1:\d+/mcp")
TOKEN = re.compile(r"Bearer [\w-]+")
# The vendors' own texts and lists, which we do not read.
UNREAD = {"commands", "agents", "slash_commands", "skills", "tools", "toolsAdded", "sections", "messages", "origins"}
UNREAD |= {"availableCommands", "partial", "plugins", "toolResults", "memory_paths"}
PROJECT = os.path.join(ROOT, "project")
RESET = os.environ.get("RESET_AT", "@RESET@")
bridge = {}


def shape(value):
    """Without what changes from run to run, or with our wording."""
    if isinstance(value, dict):
        return {key: shape(each) for key, each in value.items() if key != "version"}
    if isinstance(value, list):
        return [shape(each) for each in value]
    if isinstance(value, str):
        return "…" if re.search(r"\s|^/|^http|^.{80}", value) else UUID.sub("…", value)
    return value


def trimmed(value):
    if isinstance(value, dict):
        return {key: [] if key in UNREAD else trimmed(each) for key, each in value.items()}
    return [trimmed(each) for each in value] if isinstance(value, list) else value


def note_bridge(text):
    if found := BRIDGE.search(text):
        bridge.update(url=found[0], token=TOKEN.search(text)[0])


def post(body):
    import http.client

    connection = http.client.HTTPConnection(bridge["url"].split("/")[2])
    connection.request("POST", "/mcp", body, {"authorization": bridge["token"]})
    response = connection.getresponse()
    return response.status, response.read()


def record(path):
    import http.server
    import subprocess

    lock, files, tape = threading.RLock(), {}, open(path, "w", buffering=1)  # noqa: SIM115

    def write(**entry):
        text = TOKEN.sub("Bearer x", json.dumps(entry)).replace(RESET, "@RESET@")
        for spelling in (ROOT, ROOT[1:], re.sub(r"\W|_", "-", ROOT), ROOT.replace("/", "-")):
            text = text.replace(spelling, "@ROOT@" if spelling == ROOT else "root")
        text = re.sub(r"/[\w/]*pytest-of[\w/-]*", "/cut", text)  # the start of the root, in a stream's piece
        with lock:
            tape.write(text.replace(PROGRAM.partition("/node_modules")[0], "/engines") + "\n")

    def look():
        names = [name for name in os.listdir(PROJECT) if name.endswith(".txt")]
        now = {name: open(os.path.join(PROJECT, name)).read() for name in names}  # noqa: SIM115
        changed = {name: text for name, text in now.items() if files.get(name) != text}
        files.update(now)
        return changed

    class Proxy(http.server.BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_POST(self):
            message = json.loads(body := self.rfile.read(int(self.headers["content-length"])))
            if is_call := message.get("method") == "tools/call":
                write(post=message)
            status, answer = post(body)
            if is_call:
                write(got=json.loads(answer))
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

        def do_GET(self):
            self.send_error(405)

    proxy = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
    threading.Thread(target=proxy.serve_forever, daemon=True).start()

    def through_proxy(text):
        note_bridge(text)
        return BRIDGE.sub(f"http://127.0.0.1:{proxy.server_port}/mcp", text)

    look()
    environment = {name: through_proxy(value) for name, value in os.environ.items()}
    process = subprocess.Popen([PROGRAM, *ARGUMENTS], stdin=-1, stdout=-1, env=environment)

    def pass_in():
        for line in sys.stdin:
            with lock:
                look()  # what changed between turns was not its doing
                write(got=json.loads(line))
            process.stdin.write(through_proxy(line).encode())
            process.stdin.flush()
        write(end=True)
        process.stdin.close()

    threading.Thread(target=pass_in, daemon=True).start()
    for line in process.stdout:
        with lock:
            if changed := look():
                write(files=changed)
            write(say=trimmed(json.loads(line)))
        os.write(1, line)
    write(exit=process.wait())
    os._exit(process.returncode)


def replay(path):
    arrived, pool, names = queue.SimpleQueue(), [], {}
    heard = open(f"{path}.heard", "w", buffering=1)  # noqa: SIM115
    heard.write(json.dumps({"arguments": ARGUMENTS, "environment": dict(os.environ), "pid": os.getpid()}) + "\n")
    note_bridge(os.environ.get("MENDCODE_BRIDGE", ""))

    def take(line):
        note_bridge(line)
        heard.write(line.rstrip("\n") + "\n")
        arrived.put(json.loads(line))

    def listen():
        for line in sys.stdin:
            take(line)
        os._exit(0)

    def expect(wanted):
        while not (found := [each for each in pool if shape(each) == shape(wanted)]):
            try:
                pool.append(arrived.get(timeout=10))
            except queue.Empty:
                sys.exit(f"The recording expects {shape(wanted)}, and got {shape(pool)}. Record it again.")
        pool.remove(found[0])
        names.update(zip(UUID.findall(json.dumps(wanted)), UUID.findall(json.dumps(found[0])), strict=False))

    threading.Thread(target=listen, daemon=True).start()
    for line in open(path):  # noqa: SIM115
        line = line.replace("@ROOT@", ROOT).replace("@RESET@", RESET)
        match json.loads(UUID.sub(lambda found: names.get(found[0], found[0]), line)):
            case {"got": wanted}:
                expect(wanted)
                print('{"type": "of_the_future", "method": "of/the/future"}', flush=True)  # which must change nothing
            case {"say": message}:
                sys.stdout.write(json.dumps(message, ensure_ascii=False) + "\n")
                sys.stdout.flush()
            case {"post": message}:
                threading.Thread(target=lambda m=message: take(post(json.dumps(m))[1].decode()), daemon=True).start()
            case {"files": changed}:
                for name, text in changed.items():
                    with open(os.path.join(PROJECT, name), "w") as file:
                        file.write(text)
            case {"exit": status}:
                os._exit(status)
            case {"end": _}:
                break
    threading.Event().wait()


number = sum(name.endswith(".started") for name in os.listdir(FOLDER))
open(os.path.join(FOLDER, f"{number}.started"), "x").close()
(replay if PROGRAM == "-" else record)(os.path.join(FOLDER, f"{number}.jsonl"))
