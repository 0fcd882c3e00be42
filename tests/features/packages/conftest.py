import pytest

from support.packaging import Packages


@pytest.fixture
def packages(product, client):
    return Packages(product, client)
