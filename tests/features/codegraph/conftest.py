import pytest

SHOP = {
    "shop/__init__.py": "",
    "shop/config.py": 'def parse(text):\n    """Read the settings file."""\n    return text.strip()\n',
    "shop/dates.py": "# Turns text into a calendar day.\ndef parse(text):\n    return text\n\n\ndef unused(): ...\n",
    "shop/cart.py": (
        "from shop import config, dates\n\n\nclass Cart:\n    def load(self, text):\n"
        "        return config.parse(text)\n\n"
        "    def due(self, text):\n        return dates.parse(text)\n"
    ),
    "tests/test_cart.py": (
        "from shop.cart import Cart\n\n\ndef test_load():\n    Cart().load('a')\n\n\n"
        "def test_due():\n    Cart().due('a')\n"
    ),
}


@pytest.fixture
def shop(product):
    for path, text in SHOP.items():
        product.write(path, text)
    return product


@pytest.fixture
def ask(product, client):
    """The `path:line symbol` of each row of an answer."""

    def places(question, name="", **given):
        rows = client.call("graph.ask", **product.place, question=question, name=name, **given)["rows"]
        return [f"{row['path']}:{row['line']} {row['symbol']}" for row in rows]

    return places
