import pytest

from support.crew import Crew


@pytest.fixture
def crew(product, server):
    product.configure(tierOverrides={"codegraph": False, "lsp": False, "undo": False, "orientation": False})
    yield (hired := Crew(server))
    hired.close()
