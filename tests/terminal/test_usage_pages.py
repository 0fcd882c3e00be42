"""/usage, /context, /model roles and /fast."""

import re

from support.exchange import Reply, call, error
from support.window import READY


def test_usage_has_this_session_apart_and_is_listed_in_minimalist(product, server, window):
    product.configure(tier="minimalist", modelProfiles={"chat/m": {"price": {"input": 10, "output": 100}}})
    server.script(Reply("One", usage=(50_000, 1000, 0)), Reply("Two", usage=(20_000, 1000, 0)))
    only = window(size=(80, 40)).press("/usa").shows("Show tokens, cost").press("ctrl+c")
    only.send("/stats").shows("No model was used").press("escape").shows(READY)
    only.send("go").shows("◆ Done").send("/new").shows(READY, without="One").send("go").shows("Two", "◆ Done")
    only.send("/usage 7").shows("Last 7 days", "$0.90", "$0.30, 20k in (0% cached), 1k out, 1 request")
    only.press("escape").shows(READY).send("/usage week").shows("a number of days")


def test_context_measures_a_new_chat_without_keeping_it_and_then_the_conversation(product, server, window):
    product.configure(modelProfiles={"chat/big": {"contextWindow": 40_000}}, compactAtTokens=30_000)
    product.write("AGENTS.md", "Be brief. " * 400)
    product.write("long.txt", "some words in a line\n" * 1000)
    only = window("--model", "chat/big", size=(80, 40)).send("/ctx")
    only.shows("of 40k tokens", "chat/big", "It compacts at 30k", "■ Instructions", "· Free", without="Tool results")
    assert re.search(r"╱ Kept in reserve +10k +25%", only.text) and product.json("session", "list") == []
    server.script(call("read", path="long.txt"))
    only.press("escape").shows(READY).send("go").shows("◆ Done").send("/context").shows("■ Tool results")
    assert re.search(r"Largest.*\n +read long.txt +━+", only.text)
    only.resize(40, 50)
    only.until(lambda: re.search(r"^  ■ Tool results +[\d.]+k +\d+%$", only.text, re.MULTILINE))


def test_the_pages_are_sentences_in_plain_mode_and_an_unknown_window_is_named(server, window):
    server.script(Reply("Hi", usage=(2000, 10, 1000)))
    only = window("--plain", size=(200, 60), wait="Type a message")
    for line, answer in {
        "go": "2,000 tokens in (1,000 cached, 50%)",
        "/usage": "chat/m: requests 1, in 2k, out 10, cached 50%, saved unknown, cost unknown",
        "/context": "This model's window is unknown",
    }.items():
        only.write(f"{line}\n")
        only.shows(answer)
    only.shows("Your messages: ", "Largest")
    assert not re.search("[\x1b─-◿]", only.output.decode())


def test_roles_are_picked_typed_and_cleared(product, window):
    only = window().send("/model roles").shows("Model roles", "Review").press("8").shows("Model for: Title")
    only.press("messages/small").shows("as typed").press("enter").shows("Model roles", "messages/small")
    assert product.saved()["modelRoles"] == {"title": "messages/small"} and product.saved()["model"] == "chat/m"
    only.press("ctrl+d").until(lambda: not product.saved()["modelRoles"])
    only.shows("Model roles", "Title           the session's model").press("escape").shows(READY)
    only.send("/model roles Sub-agent chat/cheap").shows("Sub-agent: chat/cheap")
    only.send("/model roles review nowhere/x").shows("nowhere", "✗").send("/model roles cook").shows("no role 'cook'")
    assert product.saved()["modelRoles"] == {"subagent": "chat/cheap"}


def test_fast_shows_in_the_footer_and_goes_on_to_a_new_chat(product, window):
    only = window().send("/fast").shows("faster, dearer tier", "chat/m · fast").send("one").shows("◆ Done")
    only.send("/new").shows("Recent here", "chat/m · fast").send("two").shows("◆ Done")
    assert [session["fast"] for session in product.json("session", "list")] == [True, True]
    window("--continue").shows("chat/m · fast")
    only.send("/fast off").shows("Fast is off", without="· fast").send("/fast maybe").shows("Say /fast")
    assert [session["fast"] for session in product.json("session", "list")] == [False, True]


def test_a_number_in_settings_is_checked_and_saved_as_a_number(product, window):
    only = window().send("/settings percent").shows("Compact at (percent)").press("enter").shows("› 80")
    only.press("0", "enter").shows("must be at most 95").press("ctrl+u", "most", "enter").shows("a whole number")
    assert "compactAtPercent" not in product.saved()
    only.press("ctrl+u", "60%", "enter").until(lambda: product.saved().get("compactAtPercent") == 60)


def test_during_a_fallback_the_meter_and_the_map_are_the_stand_ins(product, server, window):
    windows = {"chat/m": {"contextWindow": 200_000}, "messages/b": {"contextWindow": 20_000}}
    product.configure(fallbackModels=["messages/b"], modelProfiles=windows, retries=0)
    server.script(error(500, "down"), Reply("Here", usage=(4990, 10, 0)))
    only = window(size=(100, 40)).send("go").shows("using messages/b", "5k of 20k (25%)", READY)
    only.send("/context").shows("of 20k tokens (25%)  messages/b")
