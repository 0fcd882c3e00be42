"""From nothing to a first answer."""

import json
from pathlib import Path

import pytest

from support.exchange import Raw, error
from support.product import KEY
from support.window import READY

TESTS = Path(__file__).parents[1]
WELCOME = "Welcome to mendcode"
MODELS = Raw({"object": "list", "data": [{"id": "small"}, {"id": "large"}]})


@pytest.fixture
def product(product):
    product.settings = {}
    product.configure(keyStore="file")
    return product


@pytest.mark.interop
def test_with_nothing_found_the_demo_runs_to_its_end(product, window):
    only = window(wait=WELCOME).shows("No API key or local model server was found").press("2")
    only.shows("Run this command?").answer("3").shows("All 3 tests pass", "◆ Done")
    only.send("/new").shows("/setup", str(product.project)[-20:])
    assert "model" not in product.saved()


def test_a_key_in_the_environment_is_offered_and_a_preset_is_saved(product, server, window):
    product.configure(providers={"anthropic": {"baseUrl": f"{server.url}/v1"}})
    only = window(env={"ANTHROPIC_API_KEY": KEY}).send("/setup").shows(WELCOME, "key from ANTHROPIC_API_KEY")
    only.press("enter").shows("How much should the agent ask?").press("2").shows("Ready, with anthropic/")
    only.send("hello").shows("Done.")
    assert product.saved().items() >= {"permissionMode": "ask", "memoryEnabled": False}.items()
    assert only.lines[-1].startswith("  ask · anthropic/")


def test_a_local_server_is_found_and_the_first_message_waits_for_the_choice(product, server, window):
    names = ("ollama", "lmstudio", "llamacpp", "vllm")
    product.configure(providers={name: {"baseUrl": f"{server.url}/{name}"} for name in names})
    server.pages = {"/ollama/models": MODELS}
    only = window("my first question", env={"MENDCODE_DISCOVER": "1"}, wait="ollama/large")
    only.click("ollama/small").shows("How much").press("enter").shows("Done.")
    assert server.requests[0].model == "small" and "my first question" in server.requests[0].last


def test_a_typed_key_is_hidden_checked_and_stored_encrypted(product, server, window):
    server.pages = {
        "/v1/models": lambda sent: MODELS if KEY in sent.get("authorization", "") else error(401, "Bad key")
    }
    only = window(wait=WELCOME).press("1").shows("Connect a provider").press("another", "enter")
    only.shows("The server's address").send("http://[localhost]:1/v1").shows("not an http").press("ctrl+u").send(
        f"{server.url}/v1"
    ).shows("A name for it").press("enter")
    only.shows("API key for").send("sk-wrong-12345678").shows("Bad key").paste(f"{KEY}\n").shows("•" * len(KEY))
    only.press("enter").shows("local/large").press("small", "enter").shows("How much").press("enter").shows(READY)
    only.send("hello").shows("Done.").send(f"/connect {KEY}").shows("asks for the key unseen")
    only.send(f"/login {KEY}").shows("is now /connect").press("ctrl+c")
    assert KEY in server.requests[0].headers["authorization"]
    only.send("/providers").shows("key in an encrypted file").press("escape").send("/quit").ended()
    assert not [path for path in product.data.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
    again = window(wait="local/small").send("/providers").shows("Providers").press("encrypted", "ctrl+d")
    again.shows("Forgot the key")


def test_a_server_that_needs_no_key_is_reached_from_the_first_screen(server, window):
    server.pages = {"/v1/models": MODELS}
    only = window(wait=WELCOME).click("Your own server").shows("The server's address").send(f"{server.url}/v1")
    only.shows("A name for it").press("enter").shows("API key for").press("enter").shows("local/large")
    only.press("enter").shows("How much").press("enter").shows(READY).send("hello").shows("Done.")
    only.send("/providers").shows("Another server")
    assert only.text.index("local ") < only.text.index("Anthropic")


def test_closing_the_set_up_loses_no_message(window):
    only = window(wait=WELCOME).press("escape").shows("no model", READY).send("do not lose this").shows(WELCOME)
    only.press("escape").shows("❯ do not lose this", "/setup")


def test_the_set_up_does_not_open_over_a_message_being_typed(window):
    only = window(wait="❯").press("see issue 1").shows("no model").press("2").shows("❯ see issue 12", without=WELCOME)
    only.press("enter").shows(WELCOME)


@pytest.mark.interop
def test_an_isolated_terminal_leaves_the_keyring_alone(product, server, window):
    product.configure(keyStore="auto", model="own/small", providers={"own": {"baseUrl": f"{server.url}/v1"}})
    product.environment |= {"PYTHON_KEYRING_BACKEND": "support.fake_keyring.Keyring", "PYTHONPATH": str(TESTS)}
    server.pages = {"/v1/models": MODELS}
    for key, arguments in (KEY, []), ("sk-trial-12345678", ["--isolated"]):
        only = window(*arguments).send("/connect own").shows("API key for").send(key).shows("own/large")
        only.press("escape").shows(READY).send("/quit").ended()
    assert list(json.loads((product.home / "keyring.json").read_text()).values()) == [KEY]


def test_a_mistyped_address_is_corrected_or_removed(product, server, window):
    product.configure(providers={"local": {"api": "chat", "baseUrl": f"{server.url}/gone"}})
    server.pages = {"/v1/models": MODELS}
    only = window(wait=WELCOME).click("Your own server").shows("The server's address").send("localhost:1")
    only.shows("Start it with http://").press("ctrl+u").send(f"{server.url}/v").shows("› local2").press("enter")
    only.shows("API key for").press("enter").shows("local2 lists no models").press("1").shows("The server's address")
    only.send("1").shows("API key for").press("enter").shows("local2/large").press("enter").shows("How much")
    only.press("enter").shows(READY).send("/providers").shows("/gone").press("gone", "enter")
    only.shows("local lists no models").press("3").shows("Removed local.")
    assert product.saved()["providers"] == {"local2": {"api": "chat", "baseUrl": f"{server.url}/v1"}}
