"""Finding models and storing keys. Every address that is contacted is this test's own server."""

import json
import socket
import stat
from pathlib import Path

import pytest

import support
from support.exchange import APIS, Raw, call, error

STORED = "sk-stored-93b1e07c55d24a68"
LISTS = {
    "chat": ("/v1/models", "authorization", {"object": "list", "data": [{"id": "one", "context_length": 9000}]}),
    "responses": ("/v1/models", "authorization", {"data": [{"id": "one", "max_model_len": 9000}, {"id": "tts-1"}]}),
    "messages": ("/v1/models?limit=1000", "x-api-key", {"data": [{"id": "one", "max_input_tokens": 9000}]}),
    "gemini": (
        "/v1/models?pageSize=1000",
        "x-goog-api-key",
        {
            "models": [
                {"name": "models/one", "inputTokenLimit": 9000, "supportedGenerationMethods": ["generateContent"]},
                {"name": "models/aqa", "supportedGenerationMethods": ["generateAnswer"]},
            ]
        },
    ),
}


@pytest.fixture
def product(product):
    del product.environment["LAB_KEY"]
    product.configure(keyStore="file")
    return product


@pytest.fixture
def closed_port():
    with socket.socket() as ours:  # bound, so that nothing else can have it, but not listening
        ours.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{ours.getsockname()[1]}/v1"


def connect(product, client, provider="chat", **params):
    return client.call(
        "models.connect", **product.place | {"provider": provider, "key": STORED, "verify": False} | params
    )


def providers(product, client, **variables):
    rows = client.call("models.providers", cwd=str(product.project), environment=product.environment | variables)
    return {row["id"]: row for row in rows}


def test_providers_say_what_is_ready_without_the_network_or_any_secret(product, server, client):
    product.configure(providers={"own": {"baseUrl": "https://me:hunter22@lab.invalid/v1?key=abc"}, "broken": {}})
    rows = providers(product, client, GEMINI_API_KEY="g-0123456789")
    assert "demo" not in rows and "g-0123456789" not in str(rows) and not server.gets
    assert rows["own"]["baseUrl"] == "https://lab.invalid/v1" and not rows["own"]["isBuiltIn"]
    assert (rows["google"]["keyVariable"], rows["google"]["keySource"]) == ("GEMINI_API_KEY", "environment")
    assert [rows[name]["isReady"] for name in ("google", "openai", "lmstudio", "broken")] == [True, False, True, False]
    assert rows["lmstudio"]["isLocal"] and not rows["google"]["isLocal"]


def test_discovery_lists_model_servers_and_ignores_whatever_else_is_there(product, server, client, closed_port):
    moved = {name: {"baseUrl": f"{server.url}/{name}"} for name in ("ollama", "llamacpp", "vllm", "idle", "api")}
    product.configure(providers=moved | {"lmstudio": {"baseUrl": closed_port}}, model="ollama/mine")
    server.pages = {
        "/ollama/models": Raw({"object": "list", "data": [{"id": "qwen:8b"}, {"id": "nomic-embed-text"}, {"id": 5}]}),
        "/llamacpp/models": Raw(b"<html>My app</html>"),
        "/vllm/models": Raw({"data": [{"id": "sedan"}]}),
        "/idle/models": Raw({"object": "list", "data": None}),
        "/api/models": error(401, "Log in"),
    }
    known = {row["model"]: row for row in client.call("models.list", **product.place)["models"]}
    assert not server.gets and known["ollama/mine"]["isReady"]
    assert known["xai/grok-4.7"] == {
        "model": "xai/grok-4.7",
        "provider": "xai",
        "contextWindow": 500_000,
        "price": {"input": 2, "output": 6},
        "isReady": False,
    }
    found = client.call(
        "models.list", **product.place | {"environment": product.environment | {"MENDCODE_DISCOVER": "1"}}
    )
    assert [row["model"] for row in found["models"] if row["model"] not in known] == ["ollama/qwen:8b"]
    assert list(found["problems"]) == ["idle"]
    assert "Cannot reach" in client.call("models.list", provider="lmstudio", **product.place)["problems"]["lmstudio"]


def test_each_api_tries_a_key_and_lists_its_models(product, server, client):
    for api in APIS:
        path, header, listing = LISTS[api]
        server.pages = {
            path: lambda sent, h=header, ok=listing: Raw(ok) if STORED in sent[h] else error(401, f"Bad key {sent[h]}")
        }
        assert "needs a key" in client.call("models.list", provider=api, **product.place)["problems"][api]
        refused = client.refusal("models.connect", provider=api, key="sk-wrong-12345678", **product.place)
        assert (
            refused.kind == "auth" and "sk-wrong" not in str(refused) and not providers(product, client)[api]["isReady"]
        )
        result = connect(product, client, api, key=f" {STORED}\n", verify=True, clientRequestId=api)
        assert result == {"stored": "file", "overriddenBy": None, "unverified": None}
        rows = client.call("models.list", provider=api, **product.place)["models"]
        listed = [(row["model"], row["contextWindow"]) for row in rows if row["provider"] == api]
        assert [each for each in listed if each[0] != "chat/m"] == [(f"{api}/one", 9000)]
    for key in ("", "two words", "ключ"):
        assert client.refusal("models.connect", provider="chat", key=key, **product.place).kind == "usage"


def test_a_stored_key_serves_turns_and_is_never_seen(product, server, client, closed_port):
    product.configure(providers=product.settings["providers"] | {"own": {"baseUrl": closed_port}})
    assert "Cannot reach" in connect(product, client, "own", verify=True)["unverified"]
    assert connect(product, client, environment={"LAB_KEY": "x"}, clientRequestId="r")["overriddenBy"] == "LAB_KEY"
    assert providers(product, client)["own"]["keySource"] == "file"
    product.cli("daemon", "stop")
    assert STORED not in product.tools(call("shell", command="env"))[0]
    assert server.requests[-1].headers["authorization"] == f"Bearer {STORED}"
    server.script(error(401, f"Wrong: {STORED}"))
    failed = product.run("go", "--print-logs", status=1)
    assert "/connect" in failed["error"] and STORED not in str(failed)
    product.run(env={"LAB_KEY": "from-the-environment"})
    assert server.requests[-1].headers["authorization"] == "Bearer from-the-environment"
    assert "key from the encrypted file" in product.cli("doctor").stdout
    assert not any(STORED.encode() in path.read_bytes() for path in product.data.rglob("*") if path.is_file())
    paths = ("credentials.json", "keys", "keys/credentials.key")
    assert [stat.S_IMODE((product.data / path).stat().st_mode) for path in paths] == [0o600, 0o700, 0o600]


def test_a_stored_key_goes_only_to_the_address_that_it_was_stored_for(product, server, client):
    entry = {"baseUrl": f"{server.url}/v1", "baseUrlEnv": "LAB_URL", "apiKeyEnv": "LAB_KEY", "defaultModel": "m"}
    product.configure(providers={"lab": entry}, model=None)
    moved = product.environment | {"LAB_URL": f"{server.url}/elsewhere"}

    def key_sent(environment):
        product.prompt(client, environment=environment, flags={"model": "lab/m"})
        client.until("turn.finished")
        return server.requests[-1].headers.get("authorization")

    connect(product, client, "lab")
    assert client.call("workspace.describe", **product.place)["model"] == "lab/m"
    assert key_sent(moved) is None
    connect(product, client, "lab", key="for-elsewhere", environment=moved)
    assert (key_sent(moved), key_sent(product.environment)) == ("Bearer for-elsewhere", f"Bearer {STORED}")
    assert [client.call("models.disconnect", provider="lab", **product.place)["removed"] for _ in "12"] == [True, False]
    assert "/setup" in client.call("workspace.describe", **product.place)["problem"]


def test_damaged_key_files_are_named_and_left_alone(product, server, client):
    def failure(**params):
        product.prompt(client, **params)
        return client.until("turn.finished").get("error")

    connect(product, client)
    index, master = product.data / "credentials.json", product.data / "keys/credentials.key"
    listed, secret = index.read_bytes(), master.read_bytes()
    master.unlink()
    assert "credentials.key is missing" in failure() and "is missing" in product.cli("doctor", status=1).stdout
    refused = client.refusal("models.connect", provider="gemini", key=STORED, verify=False, **product.place)
    assert "is missing" in str(refused) and index.read_bytes() == listed and not master.exists()
    master.write_bytes(bytes(32))
    assert "is damaged" in failure()
    master.write_bytes(secret), index.write_bytes(listed[:20])
    for method, params in (("models.connect", {"key": STORED, "verify": False}), ("models.disconnect", {})):
        assert "credentials.json is damaged" in str(client.refusal(method, provider="chat", **params, **product.place))
    assert index.read_bytes() == listed[:20] and "is damaged" in providers(product, client)["chat"]["problem"]
    assert failure(environment={"LAB_KEY": "still-works"}) is None
    index.write_bytes(listed)
    assert failure() is None


def test_a_working_keyring_holds_the_key_and_a_locked_one_does_not(product, server):
    product.configure(keyStore="auto")
    product.environment |= {
        "PYTHON_KEYRING_BACKEND": "support.fake_keyring.Keyring",
        "PYTHONPATH": str(Path(support.__file__).parents[1]),
    }
    product.start("daemon", "start", "--foreground").stdout.readline()
    client, ring, lock = product.connect(), product.home / "keyring.json", product.home / "locked"
    assert connect(product, client, key="replaced-later")["stored"] == connect(product, client)["stored"] == "keyring"
    assert list(json.loads(ring.read_text()).values()) == [STORED] and not (product.data / "keys").exists()
    lock.touch()
    assert "locked" in product.run(status=1)["error"] and connect(product, client, "gemini")["stored"] == "file"
    lock.unlink()
    product.run()
    assert server.requests[-1].headers["authorization"] == f"Bearer {STORED}"
    client.call("models.disconnect", provider="chat", **product.place)
    assert json.loads(ring.read_text()) == {}
