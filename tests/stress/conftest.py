"""`STRESS_SEED` chooses another sequence, and `STRESS_ROUNDS=10` makes every test ten times as long."""

import os
import random

import pytest


@pytest.fixture
def chance(request):
    return random.Random(f"{os.environ.get('STRESS_SEED', 0)} {request.node.name}")


@pytest.fixture
def rounds():
    return lambda usual: range(max(1, round(usual * float(os.environ.get("STRESS_ROUNDS", 1)))))


@pytest.fixture(scope="module")
def setting(tmp_path_factory):
    from support.parsers import Setting

    return Setting(tmp_path_factory.mktemp("parsers").resolve())
