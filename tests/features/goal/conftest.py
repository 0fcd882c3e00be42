import pytest

from support.goals import Pursued


@pytest.fixture
def goal(product, client):
    return Pursued(product, client)
