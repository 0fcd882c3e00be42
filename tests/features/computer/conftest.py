import shutil

import pytest

from support.desktop import PROGRAMS, Desktop


@pytest.fixture
def new_desktop(product, missing):
    """The product's DISPLAY is that of the last one made."""
    for name in PROGRAMS:
        if not shutil.which(name):
            missing(name)
    made = []

    def make(**options):
        made.append(Desktop(product.root / f"desktop{len(made)}", **options))
        product.environment["DISPLAY"] = made[-1].display
        return made[-1]

    product.configure(tierOverrides={"computer": True})
    yield make
    for each in made:
        each.close()


@pytest.fixture
def desktop(new_desktop):
    return new_desktop()
