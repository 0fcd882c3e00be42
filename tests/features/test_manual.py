import re
from contextlib import closing
from pathlib import Path

import pytest

from mendcode.features.manual import pages, search
from mendcode.features.manual.daemon import PIECE_CHARACTERS
from mendcode.system.errors import UserError
from support.exchange import call
from support.window import READY, Window

DOCS = Path(__file__).parents[2] / "docs"


def test_the_command_lists_reads_and_searches_even_with_broken_settings(product):
    (product.data / "mendcode.json").write_text("{ broken")
    topics = product.json("docs")
    assert [each["topic"] for each in topics] == sorted(path.stem for path in DOCS.glob("*.md"))
    assert all(each["summary"] and "](" not in each["summary"] for each in topics)
    assert product.cli("docs", "SETTINGS").stdout == (DOCS / "settings.md").read_text()
    section = product.json("docs", "Appearance.md#Colours")
    assert section["text"].startswith("## Colours\n") and section["sections"][0]["anchor"] == "colours"
    assert "appearance#colours" in product.cli("docs", "theme", "of", "your", "own").stdout
    assert "Did you mean settings?" in product.cli("docs", "setings", status=1).stderr


def test_every_page_is_whole():
    for page in pages.all_pages():
        assert page.text == (DOCS / f"{page.topic}.md").read_text().rstrip()
    assert pages.page_at("Code Mode").topic == "code-mode"


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("../README", "no topic"),
        ("/etc/passwd", "no topic"),
        ("a\0b", "no topic"),
        ("#", "no topic"),
        ("keys#comands", "Did you mean commands?"),
        ("typewriterish zzzzz", "none of the words"),
        ("(( [[", "none of the words"),
        ("phosphorescent" * 30, "up to 300 characters"),
    ],
)
def test_what_names_nothing_is_refused(written, said):
    with pytest.raises(UserError, match=re.escape(said)):
        search.look_up(written)


def test_the_model_reads_it_in_pieces_without_an_approval(product):
    whole = (DOCS / "protocol.md").read_text().rstrip()
    end = whole.rfind("\n", 0, PIECE_CHARACTERS) + 1
    asked = [{}, {"topic": "protocol"}, {"topic": "protocol", "offset": end}, {"search": "table style"}]
    asked += [{"topic": "keys", "offset": 10**6}]
    listing, first, second, hits, past = product.tools(
        [call("mendcode_docs", **each) for each in asked], flags=("--permission-mode", "plan")
    )
    assert "\nsettings: Settings\n" in listing
    assert first.startswith(f"{whole[:end]}[Read on with offset {end}, ")
    assert second.startswith(whole[end : end + 1000])
    assert "\nmarkdown" in hits
    assert "The text has only" in past


@pytest.mark.interop
def test_the_terminal_picks_and_draws_a_page(product):
    with closing(Window(product, size=(120, 40))) as window:
        window.shows(READY).send("/docs ").shows("appearance")
        window.press("ctrl+c").shows(READY).send("/docs theme of your own").shows("The manual", "appearance#colours")
        window.press("escape").shows(READY).send("/docs appearance#colours")
        window.shows("/docs appearance", "nearest of 256", without="## Colours")
    with closing(Window(product, "--plain", size=(200, 50))) as window:
        window.shows("Type a message").write("/docs appearance#colours\n")
        window.shows("nearest of 256")
