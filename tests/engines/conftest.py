import pytest

from support.narrow import NarrowModel


@pytest.fixture
def narrow(product, server):
    """A model whose 8,000-token window the server enforces."""
    product.configure(modelProfiles={"*/m": {"contextWindow": 8000}})
    server.fallback = NarrowModel(8000)
    return server.fallback
