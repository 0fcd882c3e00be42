import shutil

import pytest

from support.workflows import Workflows


@pytest.fixture
def flows(product, missing):
    if not shutil.which("bwrap"):
        missing("bwrap")
    return Workflows(product)
