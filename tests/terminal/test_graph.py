import json

from support.exchange import call

CODE = {
    "days.py": "import os\n\n\ndef parse_day(text):\n    return text\n\n\ndef other(): ...\n",
    "cart.py": "import days\n\n\ndef due():\n    days.parse_day('a')\n",
}


def test_symbols_are_mentioned_looked_up_and_switched_off(product, server, window):
    for path, text in CODE.items():
        product.write(path, text)
    terminal = window()
    terminal.press("explain @parse_d").shows("parse_day", "days.py:4", "function")
    terminal.press("tab").shows("explain @days.py:4-5").press("enter")
    terminal.until(lambda: server.requests)
    sent = json.dumps(server.requests[0].body)
    assert "def parse_day(text):\\n    return text" in sent and "def other" not in sent

    terminal.send("/graph callers parse_day").shows("cart.py:5", "due")
    terminal.press("escape").shows(without="cart.py:5")
    server.script(call("edit", path="days.py", old_string="def parse_day", new_string="def read_day"))
    terminal.send("rename it").shows("parse_day is gone from days.py, but is still used at cart.py:5.")
    terminal.send("/graph off").shows("Indexing is off for this project")
    assert product.saved()["graph"] == {"projects": {str(product.project): "off"}}
    terminal.send("/graph find due").shows("/graph auto switches it on")
