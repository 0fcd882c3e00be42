"""/engine, and engines in /setup, /model and /env."""

from support.limits import HOUR, limited
from support.outside import add_odd_agent


def test_a_limit_offers_another_engine_and_the_way_back_keeps_the_model(product, server, window):
    heard = add_odd_agent(product)
    server.script(limited(2 * HOUR))
    screen = window("--model", "messages/m", size=(160, 40)).send("the-request").shows("■ Paused", "/engine")
    screen.send("/engine codex").shows("Codex is not installed")
    screen.press("ctrl+u").send("/engine").shows("acp:odd", "built in", "not installed")
    screen.press("down", "enter").shows("Go on now").press("enter").shows("Fine.", "acp:odd/default")
    assert "the-request" in heard()[-1]["params"]["prompt"][0]["text"]
    screen.send("/env").shows("Its own tools do not mask").press("escape").shows("Fine.", without="Hidden values")
    screen.send("/model").shows("As odd is set up", "chat/m").press("escape").shows("Fine.", without="As odd")
    screen.send("/model acp:odd/typo").shows("does not list").press("enter").shows("Fine.", without="Use it anyway")
    screen.press("ctrl+u").send("/engine native").shows("Using messages/m").send("and now?").shows(
        "From here on: messages/m", "Done."
    )
    assert "Fine." in server.requests[-1].text and product.saved()["model"] == "chat/m"


def test_the_first_launch_offers_an_installed_engine(product, window):
    product.settings = {}
    add_odd_agent(product)
    screen = window(wait="Welcome to mendcode").shows("installed; uses its own login")
    screen.press("enter").shows("How much should the agent ask?").press("enter").shows("Ready, with acp:odd/default")
    screen.send("hello").shows("Fine.")
    assert product.saved()["engine"] == "acp:odd"


def test_choosing_an_engine_adds_it_from_the_registry_or_switches_it_on(product, window):
    add_odd_agent(product)
    product.install("gemini", f"exec {' '.join(product.settings['acp']['odd']['command'])}")
    product.install("pi", "exit 1")
    product.configure(tierOverrides={"acp_registry": True})
    screen = window(size=(120, 40)).send("/engine gemini").shows("Using acp:gemini/default")
    screen.send("hello").shows("Fine.").send("/engine pi").shows("Using pi/default")
    assert product.saved()["acp"]["gemini"] == {"command": ["gemini", "--acp"]}
    assert product.saved()["tierOverrides"]["pi"] is True
