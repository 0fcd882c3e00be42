"""The native engine against llama-server and a real model, which is too small to code but tests the wire."""

import shutil
import socket
import subprocess
from pathlib import Path

import httpx
import pytest

from support.product import eventually

pytestmark = pytest.mark.interop

APIS = ["chat", "responses", "messages"]
WINDOW = 2560  # no default of llama.cpp's or the model's, so it can only be learnt from the server
TOO_LONG = "many words " * WINDOW
HERE = Path(__file__).resolve().parent


class LlamaServer:
    """Started by the first test that needs it, and shared, since it keeps the prompt that it has read."""

    def __init__(self, folder):
        self.log = folder / "llama-server.log"
        self.url = self._process = None

    def start(self):
        # Imported here because the plain suite collects this file without the interop extra.
        from interop.small_model import gguf_file

        if self._process:
            return
        model = gguf_file(HERE.parents[1] / ".interop")
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        argv = [
            shutil.which("llama-server"),
            *("--model", model, "--alias", "smol", "--jinja", "--chat-template-file", HERE / "few_shot.jinja"),
            *("--host", "127.0.0.1", "--port", port, "--offline", "--no-ui"),
            *("--ctx-size", WINDOW, "--parallel", 1, "--cache-ram", 0),
            *("--temp", 0, "--seed", 1, "--threads", 1),
        ]
        self.url = f"http://127.0.0.1:{port}/v1"
        with self.log.open("w") as log:
            self._process = subprocess.Popen(
                list(map(str, argv)), env={"HOME": str(self.log.parent)}, stdout=log, stderr=subprocess.STDOUT
            )

    def is_ready(self):
        assert self._process.poll() is None, self.log.read_text(errors="replace")
        try:
            return httpx.get(f"{self.url}/health", trust_env=False).is_success
        except httpx.TransportError:
            return False

    def close(self):
        if self._process:
            self._process.kill()
            self._process.wait()


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    server = LlamaServer(tmp_path_factory.mktemp("llama"))
    yield server
    server.close()


@pytest.fixture(autouse=True)
def connected(product, llama, missing):
    if not shutil.which("llama-server"):
        missing("llama-server")
    llama.start()
    eventually(llama.is_ready, seconds=120)
    product.configure(
        providers={api: {"api": api, "baseUrl": llama.url} for api in APIS} | {"llamacpp": {"baseUrl": llama.url}},
        # The model never ends a turn by itself.
        maxSteps=2,
        modelProfiles={f"{provider}/smol": {"maxOutputTokens": 48} for provider in [*APIS, "llamacpp"]},
        # One core reads a prompt slowly.
        tier="minimalist",
        tierOverrides=dict.fromkeys(["find", "shell", "question", "todo", "webfetch"], False),
    )


def of_type(kind, events):
    return [event for event in events if event["type"] == kind]


def warnings(result):
    return [event["text"] for event in of_type("notice", result["events"]) if event["level"] == "warning"]


@pytest.mark.parametrize("provider", [*APIS, "llamacpp"])
def test_the_model_calls_a_tool_and_the_server_accepts_the_result(product, provider):
    product.write("notes.txt", "Read the file plans.txt\n")
    product.write("plans.txt", "Water the ferns.\n")
    result = product.run("Read the file notes.txt", "--model", f"{provider}/smol", status=1)

    assert result["status"] == "paused", result.get("error")
    assert not of_type("model.retrying", result["events"]) and not warnings(result)
    events = product.events(result["session"])
    first, second = of_type("assistant.message", events)
    [call] = [block for block in first["blocks"] if block["type"] == "call"]
    assert (call["name"], call["arguments"]) == ("read", {"path": "notes.txt"})
    finished = of_type("tool.finished", events)[0]
    assert (finished["call"], finished["text"]) == (call["id"], "1\tRead the file plans.txt")
    assert not finished.get("error")
    # Only the tool's result names this file, so the model has read it.
    assert [block["arguments"] for block in second["blocks"] if block["type"] == "call"] == [{"path": "plans.txt"}]

    before, after = first["usage"], second["usage"]
    assert "estimatedSteps" not in before | after
    assert after["inputTokens"] > before["inputTokens"] + before["outputTokens"]
    assert after["cacheReadTokens"] >= before["inputTokens"], "the second request did not extend the first"


@pytest.mark.parametrize("api", APIS)
def test_an_overflow_is_named_and_not_retried(product, api):
    result = product.run(TOO_LONG, "--model", f"{api}/smol", status=1)

    assert (result["status"], result["errorKind"]) == ("failed", "overflow")
    assert f"({WINDOW} tokens)" in result["error"] and "does not fit the model's context window" in result["error"]
    assert not of_type("model.retrying", result["events"])


@pytest.mark.parametrize("name", ["smol", "any-name"])
def test_the_preset_discovers_the_window_and_warns_when_it_is_exceeded(product, name):
    result = product.run(TOO_LONG, "--model", f"llamacpp/{name}", status=1)

    [warning] = warnings(result)
    assert f"the window of llamacpp/{name} is {WINDOW:,}" in warning and "-c for llama-server" in warning
    assert result["errorKind"] == "overflow"
