"""`mendcode usage`, and the page that it shares with /usage."""

import json
import re
import time

import pytest

from mendcode.api.ui.rows import text_of, width_of
from mendcode.features.usage import page
from mendcode.features.usage.figures import figures_of
from support.exchange import Reply, call
from support.past_usage import note_usage, request, result


def has(text, *words):
    """Whether one line has these, in this order."""
    return re.search(".*".join(map(re.escape, words)), text)


@pytest.fixture
def spent(product):
    (product.home / "shop/.git").mkdir(parents=True)
    cut = {"type": "context.compacted", "before": 90_000, "after": 10_000}
    note_usage(product, 3, product.home / "shop/src", request("lab/big", 100_000, 2000, 80_000, 1.5, 0.72), cut)
    note_usage(product, 5, product.home / "shop", request("lab/big", 50_000, 1000, 0, 0.5), result("shell", 400, 3600))
    note_usage(product, 10, "/srv/店\x1b[31m" + "long/" * 30, request("lab/local\x1b[2J", 50_000, 500, 20_000))
    note_usage(product, 100, "/srv/old", request("lab/old", 7, 7, 0, 100))
    return product


def test_real_turns_are_counted_and_an_unknown_price_is_not_zero(product, server):
    assert "No model was used" in product.cli("usage").stdout
    product.write("a.txt", "text")
    server.script(
        Reply(calls=call("read", path="a.txt").calls, usage=(1000, 50, 0)), Reply("Ok", usage=(3000, 50, 1000))
    )
    session = product.run()["session"]
    text = product.cli("usage").stdout
    assert has(text, "unknown", "4k", "100", "25%", "2") and has(text, "read", "1") and "$" not in text
    product.configure(modelProfiles={"chat/dear": {"price": {"input": 100, "output": 1000}}})
    server.script(Reply("Ok", usage=(10_000, 1000, 0)))
    product.run("go", "--model", "chat/dear")
    product.cli("session", "delete", session)
    text = product.cli("usage").stdout
    assert has(text, "chat/dear", "$2.00") and has(text, "chat/m", "unknown") and has(text, "(no session)", "4k")
    assert "≥$2.00" in text and "The price of 2 requests is unknown" in text
    [kept] = product.json("session", "list")
    assert product.json("usage", "--session", kept["id"])["total"]["inputTokens"] == 10_000


def test_days_models_projects_and_savings(spent):
    text = spent.cli("usage").stdout
    assert has(text, "≥$2.00", "200k", "3.5k", "50%", "3") and "Tokens a day" in text and "lab/old" not in text
    assert has(text, "~/shop", "150k", "53%", "$0.72", "$2.00") and "\x1b" not in text
    assert has(text, "Cache", "100k tokens reused, $0.72 saved") and has(text, "Filters", "900 tokens", "90%")
    assert "80k tokens freed by 1 compaction" in text
    week = json.loads(spent.cli("usage", "--days", 8, "--json").stdout)
    assert [day["costUsd"] for day in week["days"]] == [0.5, 1.5] and week["limits"] == []
    assert "between 1 and" in spent.cli("usage", "--days", 0, status=2).stderr
    plain = spent.cli("usage", env={"TERM": "dumb"}).stdout
    assert "lab/big: requests 2, in 150k, out 3k, cached 53%, saved $0.72, cost $2.00" in plain
    assert not re.search("[─-▟]", plain)


def test_the_page_fits_any_width_and_keeps_the_cost(spent):
    limits = [{"provider": "anthropic", "name": "7d", "used": 0.62, "resetsAt": (time.time() + 3.52 * 86400) * 1000}]
    for days in (30, 3660):
        report = spent.json("usage", "--days", days)
        figures = figures_of(report, report["total"], limits, str(spent.home))
        for width in (30, 36, 50, 76, 116, 160, 196):
            rows = page.drawn(figures, width)
            text = "\n".join(map(text_of, rows))
            assert max(map(width_of, rows)) <= width, text
            assert has(text, "lab/big", "━", "150k", "$2.00") and "62% used, resets in 3d 12h" in text
