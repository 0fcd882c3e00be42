"""A language server that pushes diagnostics. A symbol's name chooses its fault. It shares no code with the product."""

import json
import os
import re
import sys
import time

documents = {}


def note(entry):
    with open(sys.argv[1], "a") as log:
        print(json.dumps(entry), file=log)


def receive():
    length = int(sys.stdin.buffer.readline().split(b":")[1])
    assert sys.stdin.buffer.readline() == b"\r\n"
    note(message := json.loads(sys.stdin.buffer.read(length)) | {"pid": os.getpid()})
    return message


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode()
    frame = b"content-length: %d\r\nContent-Type: application/vscode-jsonrpc; charset=utf-8\r\n\r\n" % len(body) + body
    for piece in (frame[:9], frame[9:-3], frame[-3:]):
        sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()
        os.write(2, b"chatter\n")


def span(line):
    return {"start": {"line": line, "character": 0}, "end": {"line": line, "character": 1}}


def publish(uri, version, text):
    def push(version, found):
        respelt = uri.replace(".toy", "%2Etoy")
        send(
            method="textDocument/publishDiagnostics", params={"uri": respelt, "version": version, "diagnostics": found}
        )

    documents[uri] = text
    push(version, [])
    lines = enumerate(text.split("\n"))
    push(
        version, [{"range": span(at), "message": f"é\x1b[31m {line}", "code": 7} for at, line in lines if "bad" in line]
    )
    push(version - 1, [{"range": span(0), "message": "stale"}])


def answer(number, method, params):
    uri, position = params["textDocument"]["uri"], params["position"]
    line = documents[uri].split("\n")[position["line"]].encode("utf-16-le")
    word = re.match(r"\w+", line[position["character"] * 2 :].decode("utf-16-le"))[0]
    if word == "crash":
        sys.exit("out of cheese")
    elif word == "hang":
        time.sleep(600)
    elif word == "babble":
        print("Usage: toy\r\n\r\n", flush=True)
    elif word == "refuse":
        send(id=number, error={"code": -32603, "message": "no such luck"})
    elif word == "shapeless":
        send(id=number, result=[{"uri": uri}])
    elif word == "racing" and documents.setdefault("raced", number) == number:
        send(id=number, error={"code": -32801, "message": "content modified"})
    elif word == "loading" and documents.setdefault("loaded", number) == number:
        send(method="$/progress", params={"token": 1, "value": {"kind": "begin", "title": "Indexing"}})
        send(id=number, result=None)
        time.sleep(0.3)
        send(method="$/progress", params={"token": 1, "value": {"kind": "end"}})
    elif word == "many":
        send(id=number, result=[{"uri": "jar:lib!/A.class", "range": span(at)} for at in range(150)])
    elif method == "textDocument/hover":
        send(id=number, result={"contents": [{"language": "toy", "value": f"let {word}"}, "Its story."]})
    else:
        send(id=number, result={"uri": uri, "range": span(position["line"])})


while (message := receive()).get("method") != "exit":
    method, params = message.get("method"), message.get("params")
    if method == "initialize":
        offered = {"textDocumentSync": 1, "definitionProvider": True, "hoverProvider": {}}
        send(id=message["id"], result={"capabilities": offered})
    elif method == "initialized":
        send(id=1, method="workspace/configuration", params={"items": [{}, {}]})
        send(id="odd", method="toy/unheardOf")
    elif method == "textDocument/didOpen":
        publish(*(params["textDocument"][key] for key in ("uri", "version", "text")))
    elif method == "textDocument/didChange":
        publish(params["textDocument"]["uri"], params["textDocument"]["version"], params["contentChanges"][0]["text"])
    elif method == "shutdown":
        send(id=message["id"], result=None)
    elif method and "id" in message:
        answer(message["id"], method, params)
