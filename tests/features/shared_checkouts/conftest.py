import pytest

from support.puppets import Puppets


@pytest.fixture
def crew(product, server):
    product.configure(tierOverrides={"codegraph": False, "lsp": False, "undo": False, "orientation": False})
    yield (hired := Puppets(server))
    hired.close()
