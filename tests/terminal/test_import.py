"""/import."""

from support.claude_history import ClaudeHistory


def test_a_history_is_picked_opened_and_continued(product, server, window):
    ants = ClaudeHistory(product.home, product.project, "ants").turn("About ants", "Six legs.")
    ants.add("user", "Summary:\nLegs.", isCompactSummary=True).save()
    ClaudeHistory(product.home, product.project, "bees").turn("About bees", "Four wings.").save()
    ClaudeHistory(product.home, product.home, "cats").turn("About cats", "One tail.").save()
    only = window()
    only.send("/import")
    only.shows("About ants", "About bees", "Import all 2", without="About cats").press("enter")
    only.shows("Imported from Claude Code.", "Six legs.", "Compacted")

    ants.turn("And spiders?", "Eight legs.").save()
    only.send("/import")
    only.shows("has grown").write("Import all")
    only.shows(without="About bees").press("enter")
    only.shows("1 imported, 1 updated.", "Eight legs.")
    server.script("None.")
    only.send("And worms?")
    only.shows("None.")
    assert server.requests[-1].history[-2]["content"] == "Eight legs."


def test_a_session_whose_directory_is_gone_is_moved_with_cd(product, server, window):
    ClaudeHistory(product.home, product.root / "gone").turn("About ants", "Six legs.").save()
    only = window("--session", product.json("session", "import")[0]["id"], wait="Six legs.")
    only.send(f"/cd {product.project}")
    only.shows("Moved to")
    server.script("Eight.")
    only.send("And spiders?")
    only.shows("Eight.")
    assert "Six legs." in server.requests[-1].text
