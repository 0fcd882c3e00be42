from contextlib import closing

import pytest

from support.voice import Endpoint, Recorder
from support.window import READY, Window


@pytest.fixture
def endpoint(product):
    """Voice is on, and goes to a provider that is not the chat's."""
    with closing(Endpoint()) as running:
        product.environment["EARS_KEY"] = "sk-ears-5b8e1f07c3d9"
        product.settings["providers"]["ears"] = {"baseUrl": running.url, "apiKeyEnv": "EARS_KEY"}
        product.configure(voice={"enabled": True, "model": "ears/listener"})
        yield running


@pytest.fixture
def recorder(product):
    return Recorder(product)


@pytest.fixture
def window(product):
    opened = []

    def open_one(*arguments, wait=READY, **options):
        opened.append(Window(product, *arguments, size=(200, 30), **options))
        return opened[-1].shows(wait)

    yield open_one
    for each in opened:
        each.close()
    assert not (log := product.data / "logs" / "terminal.log").exists(), log.read_text()
