import pytest

from support.window import READY, Window


@pytest.fixture
def window(product, request):
    """Opens a terminal and waits for its prompt, or for `wait`."""
    opened = []

    def open_one(*arguments, wait=READY, **options):
        may_fork = wait not in ("", "❯") and request.path.name != "test_tty.py"  # the others are about how it starts
        opened.append(Window(product, *arguments, may_fork=may_fork, **options))
        return opened[-1].shows(wait)

    yield open_one
    for each in opened:
        each.close()
    log = product.data / "logs" / "terminal.log"
    assert not log.exists(), log.read_text()


@pytest.fixture
def anyio_backend():
    return "asyncio"
