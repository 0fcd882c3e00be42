import pytest

from support.crew import Crew
from support.repository import Repository


@pytest.fixture
def crew(server):
    return Crew(server)


@pytest.fixture
def git(product):
    repository = Repository(product.project, product.home)
    repository.commit({"a.txt": "one\n"})
    return repository
